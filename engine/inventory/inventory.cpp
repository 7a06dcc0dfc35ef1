#include "engine/inventory/inventory.hpp"

#include <algorithm>
#include <array>

#include "engine/base/names.hpp"
#include "engine/base/text.hpp"

namespace rackform {

std::string_view nameOf(Role role) {
  constexpr std::array kNames{"compute", "switch",  "power-shelf", "server",
                              "dpu",     "cooling", "service",     "fabric-switch"};
  return kNames.at(static_cast<std::size_t>(role));
}

std::string_view nameOf(Lifecycle lifecycle) {
  constexpr std::array kNames{"active", "planned", "rma"};
  return kNames.at(static_cast<std::size_t>(lifecycle));
}

std::string Endpoint::origin() const {
  const bool ipv6 = host.find(':') != std::string::npos;
  return (tls ? "https://" : "http://") + (ipv6 ? "[" + host + "]" : host) + ":" +
         std::to_string(port);
}

bool Endpoint::isLoopback() const {
  const bool numeric = host.find_first_not_of("0123456789.") == std::string::npos;
  return host == "localhost" || host == "::1" || (numeric && host.starts_with("127."));
}

Inventory::Inventory(std::vector<Rack> racks, std::vector<Device> devices)
    : racks_(std::move(racks)), devices_(std::move(devices)) {
  std::ranges::sort(racks_, naturalLess, &Rack::name);
  if (!std::ranges::is_sorted(devices_, naturalLess, &Device::name)) {
    std::ranges::sort(devices_, naturalLess, &Device::name);
  }
  for (std::size_t at = 0; at < devices_.size(); ++at) {
    if (!devices_[at].rack.empty()) members_[devices_[at].rack].push_back(at);
  }
}

const Rack* Inventory::findRack(std::string_view name) const {
  const auto found = std::ranges::lower_bound(racks_, name, naturalLess, &Rack::name);
  return found != racks_.end() && found->name == name ? &*found : nullptr;
}

std::vector<const Device*> Inventory::devicesIn(const std::string& rack, Role role) const {
  std::vector<const Device*> found;
  const auto members = members_.find(rack);
  if (members == members_.end()) return found;
  for (const auto at : members->second) {
    if (devices_[at].role == role) found.push_back(&devices_[at]);
  }
  return found;
}

const Device* Inventory::find(std::string_view name) const {
  const auto found = std::ranges::lower_bound(devices_, name, naturalLess, &Device::name);
  return found != devices_.end() && found->name == name ? &*found : nullptr;
}

const Device& Inventory::at(std::string_view name) const {
  if (const auto* device = find(name)) return *device;
  const std::string shown = "'" + printable(name, 80) + "'";
  std::vector<std::string> names;
  for (const auto& device : devices_) {
    if (!name.empty() && device.rack == name) {
      throw Error(shown + " is a rack; name one of its devices, such as '" + device.name + "'");
    }
    names.push_back(device.name);
  }
  const auto guess = nearest(name, names);
  throw Error("no device is named " + shown + (guess ? "; did you mean '" + *guess + "'?" : ""));
}

}  // namespace rackform
