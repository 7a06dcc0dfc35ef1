#include "cli/commands.hpp"

namespace rackform::cli {

int runServe(const Options& /*options*/) {
  return kExitError;
}

}  // namespace rackform::cli
