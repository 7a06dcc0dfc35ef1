#include <algorithm>

#include "engine/kinds/fabric/fabric_lowering.hpp"

namespace rackform::kinds {
namespace {

using Type = Fabric::Type;

std::optional<Type> fabricTypeOf(const Node& node) {
  for (const auto type : {Type::InfiniBand, Type::SpectrumX, Type::Ethernet, Type::Nvlink}) {
    if (node.isScalar() && node.text == nameOf(type)) return type;
  }
  return std::nullopt;
}

bool appliesTo(std::string_view key, Type type) {
  const bool ethernet = type == Type::SpectrumX || type == Type::Ethernet;
  if (key == "type" || key == "racks") return true;
  if (key == "infiniband") return type == Type::InfiniBand;
  if (key == "ethernet" || key == "loopbacks" || key == "firstAsn") return ethernet;
  if (key == "firstOctet") return type == Type::SpectrumX;
  return (key == "nvlink") == (type == Type::Nvlink);
}

void checkKeysFitType(const FabricLowering& from) {
  for (const auto& entry : from.spec().entries) {
    if (appliesTo(entry.key->text, from.fabric.type)) continue;
    from.errors().add(*entry.key, config::inQuotes(entry.key->text) +
                                      " does not apply to a fabric of type " +
                                      std::string(nameOf(from.fabric.type)));
  }
}

bool isOnlyOneOfItsSort(const FabricLowering& from) {
  const Site& site = from.lowering.site;
  const bool nvlink = from.fabric.type == Type::Nvlink;
  if (!nvlink && !from.fabric.isScaleOut()) return true;
  const Fabric* other = nvlink ? nvlinkFabricOf(site) : scaleOutFabricOf(site);
  if (other == nullptr) return true;
  from.errors().add(from.spec()["type"], std::string("a site has at most one fabric of type ") +
                                             (nvlink ? "nvlink" : "infiniband or spectrum-x") +
                                             "; the other is at " + other->origin.text());
  return false;
}

/// A switch is known by its name alone, in dumps and in faults.
void checkSwitchNames(const FabricLowering& from) {
  for (const auto& node : from.fabric.design.nodes) {
    if (!node.isSwitch()) continue;
    const auto [first, fresh] = from.lowering.fabricSwitches.emplace(node.name, from.fabric.name);
    if (fresh) continue;
    from.errors().add(from.document.name(), "the fabric " + config::inQuotes(first->second) +
                                                " also has a switch named " +
                                                config::inQuotes(node.name) +
                                                "; give one of them another 'prefix'");
    return;
  }
}

}  // namespace

void lowerSwitchModel(const Document& document, Lowering& lowering) {
  const Node& spec = document.spec();
  fabric::SwitchModel model{.name = textOf(document.name()),
                            .medium = textOf(spec["medium"]) == "ethernet"
                                          ? fabric::Medium::Ethernet
                                          : fabric::Medium::InfiniBand,
                            .cages = integerOf(spec["cages"]).value_or(0),
                            .cageGbps = integerOf(spec["cageGbps"]).value_or(0),
                            .twoTierRacks = integerOf(spec["twoTierRacks"]).value_or(0)};
  constexpr int kMostPortsPerCage = 8;
  for (const auto& item : spec["portGbps"].items) {
    const auto gbps = integerOf(*item);
    if (!gbps || model.cageGbps == 0) continue;
    if (model.cageGbps % *gbps == 0 && model.portsPerCage(*gbps) <= kMostPortsPerCage) {
      model.portGbps.push_back(*gbps);
    } else {
      lowering.errors.add(*item, "a port's speed must be 'cageGbps' divided by 1 to 8");
    }
  }
  lowering.switchModels[model.name] = std::move(model);
}

void lowerFabric(const Document& document, Lowering& lowering) {
  const auto type = fabricTypeOf(document.spec()["type"]);
  if (!type || !document.name().isScalar() || lowering.fleet.full()) return;
  if (!lowering.beforeFabrics) lowering.beforeFabrics = lowering.fleet.inventory();
  auto fabric = std::make_shared<Fabric>(Fabric{
      .name = document.name().text, .type = *type, .origin = document.name().place.position()});
  FabricLowering from{document, lowering, *lowering.beforeFabrics, *fabric};
  checkKeysFitType(from);
  if (!isOnlyOneOfItsSort(from) || !lowerDesign(from)) return;
  checkSwitchNames(from);
  if (*type == Type::InfiniBand) {
    lowerInfiniBand(from);
  } else if (*type == Type::Nvlink) {
    lowerNvlink(from);
  } else {
    lowerEthernet(from);
  }
  lowering.site.fabrics.emplace(document.name().text, std::move(fabric));
}

}  // namespace rackform::kinds
