#pragma once

// What the site says of the nodes that have an image.

#include <optional>
#include <string>
#include <vector>

#include "engine/contract/node_image.hpp"
#include "engine/contract/secrets.hpp"
#include "engine/contract/site.hpp"

namespace rackform::boot {

/// The active ones.
std::vector<const Device*> nodesOf(const Site& site);

/// Throws Error if it has none, as for a saved plan of an earlier site.
const NodeImage& imageOf(const Site& site, const std::string& device);

/// Pure. Why the node cannot be booted as it is declared.
std::optional<std::string> whyNotBootable(const Site& site, const Device& device);

/// The public half of the key that rackform logs in with. Throws Error.
std::string siteKeyOf(const Site& site, const std::string& device, Secrets& secrets);

}  // namespace rackform::boot
