#include "cli/commands.hpp"

namespace rackform::cli {

int runReport(const Options& /*options*/) {
  return kExitError;
}

}  // namespace rackform::cli
