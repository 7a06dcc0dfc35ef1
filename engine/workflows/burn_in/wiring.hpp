#pragma once

// What the site's fabrics mean for burn-in's groups, and for whom it blames. Pure.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/domain/placement/topology.hpp"
#include "engine/workflows/burn_in/checks.hpp"

namespace rackform::burn_in {

class Wiring {
 public:
  explicit Wiring(const Site& site);

  /// The trays that a test of this scope can join, as in "the partition blue". Empty for the rest
  /// of the rack, or of the site.
  std::string partitionOf(const std::string& tray, Scope scope) const;

  /// Whether no test of this scope can join it to any other tray.
  bool isCutOff(const std::string& tray, Scope scope) const;

  /// As `place` orders them.
  void sortForRanks(Trays& trays) const;

  /// Gives the nodes of one partition their zones, leaf groups and paths.
  void describe(std::vector<isolation::Node>& nodes, const SuiteStage& stage) const;

  /// What to do about a leaf, a rail or a leaf group that describe() named. Else empty.
  std::string actionFor(const std::string& part, Scope scope) const;

  /// "mlx5_1 goes to port 7 of leaf-02-06". Empty if that is not known.
  std::string cableOf(const std::string& tray, const std::string& port) const;

 private:
  struct Link {
    std::string leafPort;
    std::vector<std::string> path;  // Its leaf, its rail in its pod if there are pods, its rail.
  };

  void addLinks(const Fabric& scaleOut, const std::vector<std::string>& ports);
  const placement::Tray& trayNamed(const std::string& name) const;

  placement::Topology topology_;
  std::map<std::string, std::size_t> positions_;              // In the topology.
  std::map<std::string, std::map<std::string, Link>> links_;  // By tray and RDMA device.
  std::map<std::string, std::set<std::string>> leavesOf_;     // By part.
};

}  // namespace rackform::burn_in
