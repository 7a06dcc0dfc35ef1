#pragma once

// Whether a package is for a device, and what it would make it run. No JSON and no network here.

#include <string>

#include "engine/contract/step.hpp"
#include "engine/domain/package.hpp"

namespace rackform::redfish {

/// Whether the SKU of an inventory entry has any bearing. It has none for one that is up to date.
bool skuMatters(const Package& package, const std::string& id, const std::string& running);

/// Why a package cannot update one of the entries in `outdated`; empty if it can. `skus` has the
/// entries whose SKU is known.
std::string whyWrongModel(const Package& package, const Device& device, const Values& outdated,
                          const Values& skus);

struct HeaderVersions {
  Values versions;      // By glob, or by ID where the images differ. Only for entries that exist.
  std::string problem;  // Why an entry's version cannot be told.
};

HeaderVersions versionsFromHeader(const Package& package, const Values& inventory,
                                  const Values& skus);

}  // namespace rackform::redfish
