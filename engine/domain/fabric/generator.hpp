#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/domain/fabric/routing.hpp"

namespace rackform::fabric {

struct RackHosts {
  struct Host {
    std::string name;
    int place = 0;  // In its rack, from 0.
    bool active = true;
  };

  std::string name;
  int position = 0;  // From 0, below the capacity, and no other rack's.
  bool active = true;
  std::vector<Host> hosts;
};

struct Request {
  Demand demand;
  std::vector<RackHosts> racks;
  std::vector<std::string> hostPorts;  // One for each rail of the first plane, then of the next.
  std::string prefix;                  // Of the switches' names.
  std::optional<Routing> routing;
};

/// A rail-optimised fat tree with every switch that the capacity needs. Names, ports and addresses
/// follow from the demand and the positions alone, so adding a rack moves nothing.
/// Throws Error if it cannot be built.
Design generate(const Request& request);

}  // namespace rackform::fabric
