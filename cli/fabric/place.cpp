#include "cli/fabric/commands.hpp"
#include "engine/base/error.hpp"

namespace rackform::cli {

int runPlace(const Options& /*options*/) {
  throw Error("not built");
}

}  // namespace rackform::cli
