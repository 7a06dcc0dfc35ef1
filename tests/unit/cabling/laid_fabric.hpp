#pragma once

// A generated fabric whose cables a test can lay wrongly, and then look at as a dump would.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/domain/cabling/compare.hpp"
#include "engine/domain/fabric/generator.hpp"

namespace rackform::testing {

struct FabricSize {
  fabric::Medium medium = fabric::Medium::InfiniBand;
  int racks = 2;  // r1 and so on, with hosts r1-c1 and so on.
  int hosts = 3;
  int rails = 2;
  int planes = 1;
  int tiers = 2;
  int plannedRacks = 0;  // The last ones.
  int radix = 10;        // Of 3 hosts, one rack takes a leaf on each rail.
};

fabric::Design generatedFabric(const FabricSize& size);

class LaidFabric {
 public:
  struct Link {
    cabling::NamedPort lower;
    cabling::NamedPort upper;
    double gbps = 0;  // 0 if it is down.
  };

  /// With the expected cables in place.
  explicit LaidFabric(const fabric::Design& design);

  std::vector<Link> links;  // Those of the design first, in its order.
  /// What a node calls itself, if not by its name.
  std::map<std::string, std::string> aliases;
  std::set<std::string> switches;

  Link& linkAt(const cabling::NamedPort& port);
  /// Exchanges the plugs in two ports, or moves one to a free port.
  void exchange(const cabling::NamedPort& one, const cabling::NamedPort& other);
  void powerOff(const std::string& node);

  /// Only the links of the `asked` switches, if any are given.
  cabling::Seen seen(const std::vector<std::string>& asked = {}) const;
  /// As every host would tell them.
  cabling::Identities identities() const;

 private:
  const fabric::Design& design_;
};

}  // namespace rackform::testing
