#include "engine/domain/cabling/dump.hpp"

#include "engine/base/error.hpp"

namespace rackform::cabling {

Seen readDump(std::string_view /*text*/, const std::string& /*source*/) {
  throw Error("not built");
}

Seen readNvueNeighbours(std::string_view /*text*/, const std::string& /*switchName*/) {
  throw Error("not built");
}

Seen merged(std::vector<Seen> /*parts*/) {
  throw Error("not built");
}

}  // namespace rackform::cabling
