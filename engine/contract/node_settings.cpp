#include "engine/contract/node_settings.hpp"

namespace rackform {

BootSettings bootSettingsOf(const Site& /*site*/, const Device& /*device*/) {
  return {};
}

}  // namespace rackform
