#pragma once

// Each fault as a Problem: what to do about it, where, and whose traffic it spoils.

#include <initializer_list>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/domain/cabling/compare_bandwidth.hpp"
#include "engine/domain/cabling/compare_layout.hpp"
#include "engine/domain/cabling/problem.hpp"

namespace rackform::cabling::comparing {

/// A cable is given by one of its ports.
class Instructions {
 public:
  Instructions(const Layout& layout, fabric::Medium medium) : layout_(layout), medium_(medium) {}

  Problem absentSwitch(int node, int cables);
  /// Hosts with no link at all.
  Problem darkHosts(const std::vector<int>& nodes) const;
  Problem missing(int lower);
  /// The cables in these two ports belong in each other's.
  Problem swap(int one, int other);
  /// The cable in `anchor` is to stay there, and its far end is to move.
  Problem move(int anchor);
  Problem slow(int port, const Shortfall& shortfall);
  Problem unexpected(int port) const;
  Problem strangeSwitch(const std::vector<int>& ports) const;

 private:
  /// "port 7 of leaf-01-01"
  std::string portText(int port) const;
  std::string nodeText(int port) const;
  std::string briefText(int port) const;
  std::vector<NamedPort> named(std::initializer_list<int> ports) const;
  bool joinsSwitches(int port) const;
  std::string wrongRailAt(int port) const;
  const std::set<int>& hostsBelow(int node);
  std::vector<std::string> hostsUsing(std::initializer_list<int> ports);
  std::vector<std::string> namesOf(const std::set<int>& hosts) const;

  const Layout& layout_;
  fabric::Medium medium_;
  std::map<int, std::set<int>> hostsBelow_;
};

/// A device that the design does not name, by its description and its GUID.
std::string shownText(const SeenNode& shown);

}  // namespace rackform::cabling::comparing
