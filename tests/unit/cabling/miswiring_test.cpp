// Miswirings are made without the comparison's help, and each records what must be reported of it.

#include <doctest/doctest.h>

#include <algorithm>
#include <random>

#include "engine/base/text.hpp"
#include "tests/unit/cabling/laid_fabric.hpp"

namespace rackform::testing {
namespace {

using cabling::NamedPort;
using FaultKind = cabling::Problem::Kind;

std::string faultText(FaultKind kind, std::vector<NamedPort> ports) {
  std::ranges::sort(ports);
  std::string text(nameOf(kind));
  for (const auto& [node, port] : ports) text += " " + node + ":" + port;
  return text;
}

/// No cable and no host has two faults, since those could add up to another.
class Miswirer {
 public:
  Miswirer(const fabric::Design& design, std::mt19937& random)
      : laid(design), design_(design), random_(random) {}

  LaidFabric laid;
  std::multiset<std::string> made;

  /// A switch that is off comes first, before any of its cables can be taken.
  void strike(bool first) {
    const std::size_t at = pick(design_.cables.size());
    if (!isFree(at)) return;
    const LaidFabric::Link link = laid.links[at];
    switch (pick(8)) {
      case 0:
        laid.links[at].gbps = 0;
        return note(FaultKind::Missing, {link.lower, link.upper}, {at});
      case 1:
        laid.links[at].gbps = pick(2) == 0 ? 200 : 100;
        return note(FaultKind::Slow, {link.lower, link.upper}, {at});
      case 2:
        return swapWithAnother(at, true);
      case 3:
        return swapWithAnother(at, false);
      case 4:
        return moveToFreePort(at);
      case 5: {
        const LaidFabric::Link extra{freePortOn(link.upper.node), freePortOn(anySwitch()), 400};
        if (!isRunning(extra.upper.node)) return;
        laid.links.push_back(extra);
        return note(FaultKind::Unexpected, {extra.lower, extra.upper}, {});
      }
      default:
        if (first) switchOff(pick(2) == 0 ? link.lower.node : link.upper.node);
    }
  }

 private:
  std::size_t pick(std::size_t count) { return random_() % count; }
  const fabric::Node& lowerOf(std::size_t at) const {
    return design_.nodeAt(design_.cables[at].lower);
  }
  const fabric::Node& upperOf(std::size_t at) const {
    return design_.nodeAt(design_.cables[at].upper);
  }
  const std::string& anySwitch() { return upperOf(pick(design_.cables.size())).name; }

  bool isRunning(const std::string& name) const {
    const auto node = std::ranges::find(design_.nodes, name, &fabric::Node::name);
    return name != off_ && node->presence == fabric::Presence::Expected;
  }

  bool isFree(std::size_t at) const {
    return laid.links[at].gbps > 0 && !cables_.contains(at) && !hosts_.contains(lowerOf(at).name);
  }

  NamedPort freePortOn(const std::string& node) { return {node, std::to_string(++freePorts_)}; }

  void note(FaultKind kind, std::vector<NamedPort> ports, const std::vector<std::size_t>& cables) {
    made.insert(faultText(kind, std::move(ports)));
    for (const auto at : cables) {
      cables_.insert(at);
      if (!lowerOf(at).isSwitch()) hosts_.insert(lowerOf(at).name);
    }
  }

  bool leavesItsRail(std::size_t at, const fabric::Node& reached) const {
    const auto& cable = design_.cables[at];
    return !lowerOf(at).isSwitch() && reached.tier == fabric::Tier::Leaf &&
           (reached.rail != cable.rail || reached.plane != cable.plane);
  }

  void swapWithAnother(std::size_t at, bool onOneDevice) {
    std::vector<std::size_t> others;
    for (std::size_t other = 0; other < design_.cables.size(); ++other) {
      const bool near = &upperOf(other) == &upperOf(at) || &lowerOf(other) == &lowerOf(at);
      if (other != at && near == onOneDevice && isFree(other)) others.push_back(other);
    }
    if (others.empty()) return;
    const std::size_t other = others[pick(others.size())];
    auto& one = laid.links[at];
    auto& two = laid.links[other];
    const bool crossed = leavesItsRail(at, upperOf(other)) || leavesItsRail(other, upperOf(at));
    note(crossed ? FaultKind::WrongRail : FaultKind::Swapped,
         {one.lower, one.upper, two.lower, two.upper}, {at, other});
    std::swap(one.upper, two.upper);
  }

  void moveToFreePort(std::size_t at) {
    const fabric::Node& to = pick(2) == 0 ? upperOf(at) : upperOf(pick(design_.cables.size()));
    if (!isRunning(to.name)) return;
    auto& link = laid.links[at];
    const NamedPort port = freePortOn(to.name);
    note(leavesItsRail(at, to) ? FaultKind::WrongRail : FaultKind::Miswired,
         {link.lower, link.upper, port}, {at});
    link.upper = port;
  }

  void switchOff(const std::string& node) {
    off_ = node;
    laid.powerOff(node);
    note(laid.switches.contains(node) ? FaultKind::AbsentSwitch : FaultKind::Missing, {{node, ""}},
         {});
  }

  const fabric::Design& design_;
  std::mt19937& random_;
  std::set<std::size_t> cables_;
  std::set<std::string> hosts_;
  std::string off_;
  int freePorts_ = 100;
};

TEST_CASE("compare: of 1,000 miswirings, all are found and nothing else is reported") {
  std::vector<fabric::Design> designs;
  for (const auto medium : {fabric::Medium::InfiniBand, fabric::Medium::Ethernet}) {
    for (const FabricSize& size : std::vector<FabricSize>{
             {.medium = medium, .racks = 2, .hosts = 6, .rails = 4, .radix = 16},
             {.medium = medium, .racks = 4, .hosts = 4, .plannedRacks = 1, .radix = 16},
             {.medium = medium, .racks = 2, .hosts = 4, .planes = 2, .radix = 12},
             {.medium = medium, .racks = 5, .hosts = 4, .tiers = 3, .radix = 8}}) {
      designs.push_back(generatedFabric(size));
    }
  }
  std::map<std::string, int> kinds;
  for (unsigned seed = 0; seed < 1000; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const auto& design = designs[seed % designs.size()];
    Miswirer miswirer(design, random);
    for (const auto faults = 1 + random() % 5; miswirer.made.size() < faults;) {
      miswirer.strike(miswirer.made.empty());
    }
    // In half of the InfiniBand runs, hosts have no names and are known by their GUIDs.
    cabling::Identities known;
    if (design.medium == fabric::Medium::InfiniBand && random() % 2 == 0) {
      known = miswirer.laid.identities();
      for (const auto& entry : known.byGuid) miswirer.laid.aliases[entry.second.node] = "";
    }
    auto seen = miswirer.laid.seen();
    std::ranges::shuffle(seen.links, random);
    for (auto& link : seen.links) {
      if (random() % 2 == 0) std::swap(link.one, link.other);
    }

    std::multiset<std::string> reported;
    for (const auto& problem : cabling::compare(design, seen, known).problems) {
      reported.insert(faultText(problem.kind, problem.ports));
      ++kinds[std::string(nameOf(problem.kind))];
    }
    REQUIRE(joined({reported.begin(), reported.end()}, "\n") ==
            joined({miswirer.made.begin(), miswirer.made.end()}, "\n"));
  }
  CHECK(kinds.size() == 7);
  for (const auto& entry : kinds) CHECK_MESSAGE(entry.second > 100, entry.first);
}

}  // namespace
}  // namespace rackform::testing
