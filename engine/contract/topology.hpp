#pragma once

// The one model behind `place`, `topology` and burn-in's groups.

#include <map>
#include <string>

#include "engine/domain/placement/topology.hpp"

namespace rackform {

struct Site;

/// Of the site's compute trays. Without a scale-out Fabric, it knows their NVLink domains alone.
placement::Topology topologyOf(const Site& site);

/// By file name: "slurm-tree.conf", "slurm-block.conf" and "kubernetes-nodes.yaml". Empty for a
/// site with no active compute tray.
std::map<std::string, std::string> topologyFilesOf(const Site& site);

}  // namespace rackform
