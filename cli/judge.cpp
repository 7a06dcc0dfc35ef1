#include "cli/commands.hpp"

namespace rackform::cli {

int runJudge(const Options& /*options*/) {
  return kExitError;
}

}  // namespace rackform::cli
