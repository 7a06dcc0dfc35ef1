#include "providers/sim/nvos/switch_os.hpp"

#include "providers/sim/nvos/switch_api.hpp"
#include "providers/sim/nvos/switch_shell.hpp"

namespace rackform::sim {

SwitchOs makeSwitchOs(Machine& machine, const std::filesystem::path& folder) {
  const auto system = std::make_shared<SwitchSystem>(machine, folder);
  return {makeSwitchApi(system), makeSwitchShell(system)};
}

}  // namespace rackform::sim
