#include "providers/sim/nvos/switch_os.hpp"

namespace rackform::sim {

SwitchOs makeSwitchOs(Machine&, const std::filesystem::path&) {
  return {};
}

}  // namespace rackform::sim
