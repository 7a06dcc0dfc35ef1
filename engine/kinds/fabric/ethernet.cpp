#include "engine/kinds/fabric/ethernet.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "engine/base/names.hpp"
#include "engine/base/text.hpp"

namespace rackform::kinds {
namespace {

using namespace std::chrono_literals;

bool configures(const Node& section, const char* what) {
  const Node& listed = section["configure"];
  return listed.isAbsent() || std::ranges::count(textsOf(listed), what) != 0;
}

void lowerAdaptiveRouting(const FabricLowering& from, EthernetIntent& intent) {
  const Node& asked = from.spec()["ethernet"]["adaptiveRouting"];
  const auto& design = from.fabric.design;
  const auto unfit = std::ranges::find_if(design.cables, [&](const fabric::Cable& cable) {
    return design.nodeAt(cable.lower).isSwitch() && cable.gbps != 200 && cable.gbps != 400;
  });
  const bool possible = unfit == design.cables.end();
  if (asked.isScalar()) intent.adaptiveRouting = isTrue(asked);
  if (asked.isAbsent() && intent.rails && possible) intent.adaptiveRouting = true;
  if (possible || !intent.configuresSwitches) return;
  const auto limit = fmt::format(
      "adaptive routing works only at 200 and 400 Gb/s, and {} of {} {}",
      printable(unfit->lower.port), printable(design.nodeAt(unfit->lower).name),
      unfit->gbps == 0 ? "has no speed in the plan" : fmt::format("has {}", unfit->gbps));
  if (intent.adaptiveRouting == true) {
    from.errors().add(asked, limit);
  } else if (asked.isAbsent() && intent.rails) {
    from.lowering.warnings.add(
        from.spec()["portGbps"].isAbsent() ? from.document.name() : from.spec()["portGbps"],
        limit + "; set 'adaptiveRouting: false' to do without it");
  }
}

void lowerRollback(const FabricLowering& from, EthernetIntent& intent) {
  const Node& time = from.spec()["ethernet"]["rollout"]["rollback"];
  intent.rollback = durationOf(time).value_or(intent.rollback);
  if (intent.rollback < 2min || intent.rollback > 1h) {
    from.errors().add(time, "'rollback' must be from 2m to 1h");
  }
}

void lowerHostRails(const FabricLowering& from, EthernetIntent& intent) {
  const Node& origin = *from.spec().find("ethernet")->key;
  const auto& design = from.fabric.design;
  std::set<std::string> unreached;
  for (const auto& cable : design.cables) {
    if (cable.hostAddress == 0) continue;
    const Device* host = from.inventory.find(design.nodeAt(cable.lower).name);
    if (host == nullptr) continue;
    if (from.lowering.fleet.sourceOf(*host).hostSource != nullptr) {
      intent.hosts[host->name].push_back({cable.lower.port, cable.hostAddress, cable.rail});
    } else if (host->lifecycle == Lifecycle::Active) {
      unreached.insert(host->name);
    }
  }
  for (const auto& [host, rails] : intent.hosts) {
    for (const auto& rail : rails) {
      from.addSetting(host, "rails." + rail.interface, ipv4Text(rail.address) + "/31", origin);
    }
    from.addSetting(host, "rails.switchMtu", std::to_string(intent.mtu), origin);
  }
  if (unreached.empty()) return;
  from.lowering.warnings.add(
      origin,
      fmt::format("there is no 'host' for {}, so their rail ports are not configured",
                  printable(joined(foldNames({unreached.begin(), unreached.end()}), ","), 120)));
}

}  // namespace

void lowerEthernet(FabricLowering& from) {
  const Node& section = from.spec()["ethernet"];
  if (!section.isMap()) return;
  EthernetIntent intent{.rails = from.fabric.type == Fabric::Type::SpectrumX,
                        .configuresSwitches = configures(section, "switches")};
  intent.mtu = integerOf(section["mtu"]).value_or(intent.mtu);
  const bool hosts = configures(section, "hosts");
  if (!intent.rails && hosts && !section["configure"].isAbsent()) {
    from.errors().add(section["configure"],
                      "only spectrum-x configures hosts; on this fabric they get their addresses "
                      "by DHCP or from NodeSettings");
  }
  if (intent.rails && !from.fabric.demand && (hosts || intent.configuresSwitches)) {
    from.errors().add(*from.spec().find("ethernet")->key,
                      "a plan under 'cabling' does not say how rails are routed, so they cannot be "
                      "configured; set 'configure: []' to only read the switches, or let "
                      "rackform design the fabric");
    return;
  }
  lowerAdaptiveRouting(from, intent);
  lowerRollback(from, intent);
  lowerEthernetSwitches(from, lowerEthernetNetworks(from, intent), intent);
  if (intent.rails && hosts) lowerHostRails(from, intent);
  from.fabric.ethernet = std::make_shared<const EthernetIntent>(std::move(intent));
}

}  // namespace rackform::kinds
