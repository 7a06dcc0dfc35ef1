#include "engine/contract/node_rails.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/digest.hpp"
#include "engine/base/embedded.hpp"
#include "engine/base/json.hpp"
#include "engine/base/text.hpp"
#include "engine/contract/fabric.hpp"
#include "engine/contract/fabric_ethernet.hpp"

namespace rackform::on_host {
namespace {

constexpr int kRailsVersion = 1;
constexpr const char* kRailsConfig = "/etc/rackform/rails.json";
constexpr const char* kRailsProgram = "/usr/local/lib/rackform/rails.py";
constexpr int kVxlanBytes = 50;
constexpr int kLargestHostMtu = 9000;

/// RDMA looks up its route on the port that it sends from, so each port needs one to every rail of
/// its plane. The metrics keep those apart.
json::object describeRail(const EthernetIntent::Rail& rail, const fabric::Design& design) {
  json::array routes;
  for (const int length : {design.railPrefixLength, design.planePrefixLength}) {
    const auto to =
        fmt::format("{}/{}", ipv4Text(subnetAround(rail.address, length).first), length);
    routes.push_back(json::object{{"to", to}, {"metric", 100 + rail.rail}});
  }
  return {{"interface", rail.interface},
          {"address", ipv4Text(rail.address) + "/31"},
          {"gateway", ipv4Text(rail.address + 1)},
          {"routes", routes}};
}

/// A driver may name its interfaces late in a boot, so the unit tries again.
std::string railsUnitText() {
  return fmt::format(
      "# Written by rackform, which undoes any edit.\n"
      "[Unit]\nDescription=Addresses, routes and QoS of the rail ports\n"
      "After=network.target openibd.service\nBefore=network-online.target\n\n"
      "[Service]\nType=oneshot\nRemainAfterExit=yes\nRestart=on-failure\nRestartSec=15\n"
      "TimeoutStartSec=120\nExecStart=/usr/bin/{}\n\n"
      "[Install]\nWantedBy=multi-user.target\n",
      joined(railsCommand("apply"), " "));
}

}  // namespace

std::vector<NodeSettings::File> Rails::files() const {
  const auto program = std::ranges::find(embeddedFiles(), "programs/rails.py", &EmbeddedFile::path);
  return {{.path = kRailsConfig, .content = config},
          {.path = kRailsProgram, .content = std::string(program->text)},
          {.path = std::string("/etc/systemd/system/") + kRailsUnit, .content = railsUnitText()}};
}

std::optional<Rails> railsOf(const Site& site, const Device& device) {
  const Fabric* fabric = scaleOutFabricOf(site);
  if (fabric == nullptr || !fabric->ethernet) return std::nullopt;
  const auto found = fabric->ethernet->hosts.find(device.name);
  if (found == fabric->ethernet->hosts.end()) return std::nullopt;
  const auto& own = found->second;
  json::array ports;
  for (const auto& rail : own) ports.push_back(describeRail(rail, fabric->design));
  Rails rails{
      .config = prettyJson(
          json::object{{"version", kRailsVersion},
                       {"mtu", std::min(kLargestHostMtu, fabric->ethernet->mtu - kVxlanBytes)},
                       {"ports", ports}}),
      .summary = fmt::format("an address, routes and QoS on {}", counted(own.size(), "port"))};
  rails.digest = sha256(rails.config);
  return rails;
}

Arguments railsCommand(const char* mode) {
  return {"python3", "-IS", kRailsProgram, mode};
}

}  // namespace rackform::on_host
