#pragma once

// The topology as schedulers read it. Each has the active trays alone, quarantined or not.

#include <map>
#include <string>

#include "engine/domain/placement/topology.hpp"

namespace rackform::placement {

/// topology.conf for topology/tree: leaf groups, pods and a root, or NVLink domains and a root if
/// there is no fabric. Each partition is a tree of its own, so Slurm starts no job across two.
std::string slurmTree(const Topology& topology);

/// topology.conf for topology/block: a block for each NVLink domain.
std::string slurmBlocks(const Topology& topology);

/// With topograph's keys. The tiers have the names of slurmTree's switches.
std::map<std::string, std::string> nodeLabels(const Topology& topology, const Tray& tray);

/// YAML for a server-side apply: a Node for each tray, with those labels and nothing else.
std::string kubernetesNodes(const Topology& topology);

}  // namespace rackform::placement
