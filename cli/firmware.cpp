#include "cli/commands.hpp"

namespace rackform::cli {

int runFirmware(const Options& /*options*/) {
  return kExitError;
}

}  // namespace rackform::cli
