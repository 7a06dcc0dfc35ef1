#pragma once

// How many switches a fabric needs, and how many cables run between each pair of them.

#include "engine/domain/fabric/switch_model.hpp"

namespace rackform::fabric {

struct Demand {
  SwitchModel model;
  int portGbps = 0;
  int racks = 0;  // The capacity.
  int hostsPerRack = 0;
  int rails = 0;
  int planes = 1;
  double oversubscription = 1;  // A leaf's host ports for each of its uplinks, at most.
  int tiers = 0;                // 0 for the fewest that its maker would use.
  int mostHostsPerLeaf = 0;     // 0 for no limit but the ports.
};

/// Of one plane; all planes are alike.
struct Shape {
  int tiers = 2;
  int racksPerLeaf = 0;
  int leafGroups = 0;  // Each has one leaf on every rail.
  int uplinks = 0;     // Of a leaf.
  int firstUplink = 0;
  int spines = 0;  // With three tiers, those of one rail of one pod.

  // With three tiers.
  int leafGroupsPerPod = 0;
  int pods = 1;
  int spineUplinks = 0;
  int firstSpineUplink = 0;
  int coresPerSpine = 0;  // The nth spine of every rail and pod shares these.
};

/// Throws an Error that says by how many ports the design is short.
Shape shapeFor(const Demand& demand);

}  // namespace rackform::fabric
