#include "providers/sim/fabric/wiring.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "engine/base/error.hpp"
#include "engine/base/names.hpp"
#include "engine/base/text.hpp"

namespace rackform::sim {
namespace {

/// A link that trains badly comes up one generation slower.
constexpr double kSlowLinkShare = 0.5;

PlantPort cableTargetOf(const Fault& fault) {
  const auto slash = fault.device.find('/');
  if (slash == std::string::npos) return {fault.device, ""};
  if (slash + 1 == fault.device.size()) throw Error("a port's name must follow the '/'");
  return {fault.device.substr(0, slash), fault.device.substr(slash + 1)};
}

Wiring& wiringWith(std::vector<Wiring>& wirings, const PlantPort& target) {
  Wiring* found = nullptr;
  std::vector<std::string> ports;
  for (Wiring& wiring : wirings) {
    const auto own = wiring.portsOf(target.node);
    ports.insert(ports.end(), own.begin(), own.end());
    const bool has = target.port.empty() ? !own.empty() : wiring.cableIn(target) != nullptr;
    if (has && (found == nullptr || wiring.design().scaleOut)) found = &wiring;
  }
  if (found != nullptr) return *found;
  if (ports.empty()) throw Error(fmt::format("'{}' has no cable in any Fabric", target.node));
  throw Error(fmt::format("{} has no cable in a port '{}'; it has them in {}", target.node,
                          target.port, joined(foldNames(std::move(ports)), ", ")));
}

}  // namespace

Wiring::Wiring(const FabricDescription& design) : design_(&design) {
  for (const auto& one : design.switches) isLeaf_[one.name] = one.leaf;
  cables_.reserve(design.cables.size());
  for (const auto& cable : design.cables) {
    cablesOf_[cable.lower].push_back(cables_.size());
    cablesOf_[cable.upper].push_back(cables_.size());
    cables_.push_back({{cable.lower, cable.lowerPort},
                       {cable.upper, cable.upperPort},
                       static_cast<double>(cable.gbps)});
  }
}

std::span<const std::size_t> Wiring::cablesOf(const std::string& node) const {
  const auto found = cablesOf_.find(node);
  if (found == cablesOf_.end()) return {};
  return found->second;
}

std::vector<std::string> Wiring::portsOf(const std::string& node) const {
  std::vector<std::string> ports;
  for (const std::size_t at : cablesOf(node)) {
    const CableDescription& cable = design_->cables[at];
    ports.push_back(cable.lower == node ? cable.lowerPort : cable.upperPort);
  }
  return ports;
}

const PlantLink* Wiring::cableIn(const PlantPort& port) const {
  for (const std::size_t at : cablesOf(port.node)) {
    if (cables_[at].lower == port || cables_[at].upper == port) return &cables_[at];
  }
  return nullptr;
}

void Wiring::strike(Trap trap, const PlantPort& target) {
  const std::size_t at = cableMeantBy(target);
  PlantLink& cable = cables_[at];
  if (trap == Trap::SwappedCable) {
    swapAt(target.node, at);
  } else if (trap == Trap::SlowLink) {
    cable.gbps = std::min(cable.gbps, design_->cables[at].gbps * kSlowLinkShare);
  } else if (trap == Trap::DeadLink) {
    cable.gbps = 0;
  } else if (!isSwitch(target.node)) {
    killLeaf(cable.upper.node);
  } else if (target.port.empty()) {
    killLeaf(target.node);
  } else {
    throw Error("it strikes the whole of " + target.node + ", so leave out the port");
  }
}

std::size_t Wiring::cableMeantBy(const PlantPort& target) const {
  const auto own = cablesOf(target.node);
  if (!target.port.empty() || own.empty()) {
    const PlantLink* cable = cableIn(target);
    if (cable == nullptr) throw Error(target.node + " has no such cable");
    return static_cast<std::size_t>(cable - cables_.data());
  }
  // By its port, so that it is the same after a swap.
  const auto uplink = std::ranges::find_if(
      own, [&](std::size_t at) { return cables_[at].lower.node == target.node; });
  const auto nth = uplink == own.end() ? 0 : static_cast<std::size_t>(uplink - own.begin());
  const std::string port = portsOf(target.node)[nth];
  return port.empty() ? own[nth] : cableMeantBy({target.node, port});
}

/// Its partner is the node's next cable that runs the same way, to another node if any does.
void Wiring::swapAt(const std::string& node, std::size_t cable) {
  const bool up = cables_[cable].lower.node == node;
  const auto nearEnd = up ? &PlantLink::lower : &PlantLink::upper;
  const auto farEnd = up ? &PlantLink::upper : &PlantLink::lower;
  std::vector<std::size_t> others;
  for (const std::size_t at : cablesOf(node)) {
    if (at != cable && (cables_[at].*nearEnd).node == node) others.push_back(at);
  }
  if (others.empty() && !isSwitch(node) && isSwitch((cables_[cable].*farEnd).node)) {
    swapAt((cables_[cable].*farEnd).node, cable);
    return;
  }
  if (others.empty()) throw Error(node + " has no other cable to swap that one with");
  const std::size_t partner = std::ranges::min(others, {}, [&](std::size_t at) {
    return std::tuple((cables_[at].*farEnd).node == (cables_[cable].*farEnd).node, at < cable, at);
  });
  std::swap((cables_[cable].*nearEnd).port, (cables_[partner].*nearEnd).port);
}

void Wiring::killLeaf(const std::string& leaf) {
  if (!isSwitch(leaf) || !isLeaf_.at(leaf)) throw Error(leaf + " is not a leaf");
  dead_.insert(leaf);
  for (const std::size_t at : cablesOf(leaf)) cables_[at].gbps = 0;
}

std::vector<Wiring> layCables(const Description& site) {
  std::vector<Wiring> wirings(site.fabrics.begin(), site.fabrics.end());
  // Swaps come first, so that the others strike what is really in a port. Each counts once.
  std::map<std::pair<Trap, std::string>, const Fault*> faults;
  for (const auto& fault : site.faults) {
    const Trap trap = trapNamed(fault.name);
    if (strikesCable(trap)) faults[{trap, fault.device}] = &fault;
  }
  for (const auto& [key, fault] : faults) {
    try {
      const PlantPort target = cableTargetOf(*fault);
      wiringWith(wirings, target).strike(key.first, target);
    } catch (const Error& error) {
      throw Error(fmt::format("fault {}: {}", fault->name, error.what()));
    }
  }
  return wirings;
}

}  // namespace rackform::sim
