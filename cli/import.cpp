#include "cli/commands.hpp"

namespace rackform::cli {

int runImport(const Options& /*options*/) {
  return kExitError;
}

}  // namespace rackform::cli
