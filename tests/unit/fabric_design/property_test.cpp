#include <doctest/doctest.h>

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <random>
#include <set>

#include "engine/base/error.hpp"
#include "engine/domain/fabric/excerpt.hpp"
#include "tests/unit/fabric_design/requests.hpp"

namespace rackform::testing {
namespace {

using fabric::Cable;
using fabric::Design;

class RandomFabrics {
 public:
  /// Small switches reach three tiers with few cables.
  fabric::Request next() {
    const bool ethernet = upTo(2) == 1;
    const int perCage = 1 << (upTo(3) - 1);
    const fabric::SwitchModel model{
        "toy",
        ethernet ? fabric::Medium::Ethernet : fabric::Medium::InfiniBand,
        (6 + upTo(26)) / perCage + 1,
        800,
        {800 / perCage}};
    auto request = requestFor({.model = model,
                               .racks = upTo(24),
                               .hostsPerRack = upTo(7),
                               .rails = upTo(4),
                               .planes = upTo(2),
                               .oversubscription = upTo(2) == 1 ? 1 : 1 + upTo(8) / 4.0,
                               .tiers = upTo(4) == 1 ? 3 : 0});
    std::vector<int> positions(std::size_t(request.demand.racks));
    std::iota(positions.begin(), positions.end(), 0);
    std::ranges::shuffle(positions, random_);
    positions.resize(std::size_t(upTo(request.demand.racks)));
    for (const int at : positions) request.racks.push_back(rackAt(at, request.demand.hostsPerRack));
    return request;
  }

 private:
  int upTo(int most) { return 1 + static_cast<int>(random_() % unsigned(most)); }

  std::mt19937 random_{5};  // NOLINT(cert-*): a failure must be repeatable.
};

void forManyFabrics(const std::function<void(fabric::Request&, const Design&)>& check) {
  RandomFabrics fabrics;
  std::map<int, int> byTiers;
  for (int trial = 0; trial < 200; ++trial) {
    CAPTURE(trial);
    auto request = fabrics.next();
    std::optional<Design> design;
    try {
      design = fabric::generate(request);
    } catch (const Error& error) {
      CHECK(std::string_view(error.what()).find("short") != std::string_view::npos);
      continue;
    }
    ++byTiers[design->tiers];
    check(request, *design);
  }
  CHECK(byTiers[2] > 40);
  CHECK(byTiers[3] > 40);
}

int portNumber(const std::string& port, int perCage) {
  if (!port.starts_with("swp")) return std::stoi(port);
  const auto part = port.find('s', 1);
  return (std::stoi(port.substr(3)) - 1) * perCage + 1 +
         (part == std::string::npos ? 0 : std::stoi(port.substr(part + 1)));
}

TEST_CASE("no port, name or address is used twice, and every port exists") {
  forManyFabrics([](const fabric::Request& request, const Design& design) {
    const auto& demand = request.demand;
    std::set<std::pair<int, std::string>> ports;
    std::set<Ipv4> addresses;
    std::set<std::string> names;
    int faults = 0;
    for (const auto& node : design.nodes) {
      faults += int(!names.insert(node.name).second);
      faults += int(node.loopback != 0 && !addresses.insert(node.loopback).second);
    }
    for (const Cable& cable : design.cables) {
      faults += int(cable.hostAddress != 0 && !addresses.insert(cable.hostAddress).second);
      faults += int(cable.hostAddress % 2 != 0);
      for (const auto& end : {cable.lower, cable.upper}) {
        faults += int(!ports.emplace(end.node, end.port).second);
        if (!design.nodeAt(end).isSwitch()) continue;
        const int number = portNumber(end.port, demand.model.portsPerCage(demand.portGbps));
        faults += int(number < 1 || number > demand.model.ports(demand.portGbps));
      }
    }
    CHECK(faults == 0);
  });
}

TEST_CASE("every host is on every rail, and any two leaves of a plane meet above") {
  forManyFabrics([](const fabric::Request& request, const Design& design) {
    const auto& demand = request.demand;
    std::map<int, std::set<std::pair<int, int>>> railsOfHost;
    std::map<int, std::set<int>> above;
    std::map<int, std::pair<int, int>> downAndUp;
    for (const Cable& cable : design.cables) {
      if (design.presenceOf(cable) != fabric::Presence::Expected) continue;
      const auto& upper = design.nodeAt(cable.upper);
      if (design.nodeAt(cable.lower).isSwitch()) {
        above[cable.lower.node].insert(cable.upper.node);
        ++downAndUp[cable.lower.node].second;
      } else {
        railsOfHost[cable.lower.node].emplace(upper.plane, upper.rail);
        ++downAndUp[cable.upper.node].first;
      }
    }
    CHECK(std::ssize(railsOfHost) == std::ssize(request.racks) * demand.hostsPerRack);
    CHECK(std::ranges::all_of(railsOfHost, [&](const auto& host) {
      return std::ssize(host.second) == demand.rails * demand.planes;
    }));
    std::map<int, std::set<std::set<int>>> topsByPlane;
    for (const auto& [leaf, ports] : downAndUp) {
      if (ports.first == 0) continue;
      CHECK(ports.first <= ports.second * demand.oversubscription);
      std::set<int> tops = design.tiers == 2 ? above[leaf] : std::set<int>();
      for (const int spine : above[leaf]) tops.insert(above[spine].begin(), above[spine].end());
      REQUIRE_FALSE(tops.empty());
      topsByPlane[design.nodes[std::size_t(leaf)].plane].insert(tops);
    }
    CHECK(std::ssize(topsByPlane) == demand.planes);
    for (const auto& [plane, tops] : topsByPlane) CHECK(tops.size() == 1);
  });
}

std::set<std::string> installed(const Design& design) {
  std::set<std::string> facts;
  const auto text = [&](const fabric::End& end) {
    const auto& node = design.nodeAt(end);
    return node.name + " " + end.port + " " + ipv4Text(node.loopback) + " " +
           std::to_string(node.asn) + " ";
  };
  for (const Cable& cable : design.cables) {
    if (design.presenceOf(cable) == fabric::Presence::Room) continue;
    facts.insert(text(cable.lower) + text(cable.upper) + ipv4Text(cable.hostAddress));
  }
  return facts;
}

TEST_CASE("growth moves no cable, address or AS number") {
  forManyFabrics([](fabric::Request& request, const Design& design) {
    request.racks.resize(request.racks.size() / 2);
    const auto before = installed(fabric::generate(request));
    const auto after = installed(design);
    CHECK(after.size() > before.size());
    CHECK(std::ranges::includes(after, before));
  });
}

TEST_CASE("an excerpt has a rack's cables and its leaves' uplinks") {
  const auto design = fullDesign({.model = kQm9700, .racks = 16, .hostsPerRack = 18, .rails = 4});
  const auto excerpt = fabric::excerptFor(design, {"r9"});
  CHECK(excerpt.cables.size() == 2 * 72);
  CHECK(excerpt.count(fabric::Tier::Leaf) == 4);
  CHECK(excerpt.count(fabric::Tier::Core) == 0);
  CHECK(std::ranges::includes(installed(design), installed(excerpt)));
}

}  // namespace
}  // namespace rackform::testing
