#include "providers/sim/nvos/switch_os.hpp"

#include "providers/sim/nvos/nvlink_domain.hpp"
#include "providers/sim/nvos/switch_api.hpp"
#include "providers/sim/nvos/switch_shell.hpp"

namespace rackform::sim {

SwitchOs makeSwitchOs(Machine& machine, const std::filesystem::path& folder, NvlinkDomain* domain) {
  const auto system = std::make_shared<SwitchSystem>(machine, folder, domain);
  if (domain != nullptr) domain->addSwitch(*system);
  return {makeSwitchApi(system), makeSwitchShell(system)};
}

}  // namespace rackform::sim
