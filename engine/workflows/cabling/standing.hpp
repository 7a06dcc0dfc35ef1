#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/contract/site.hpp"
#include "engine/domain/fabric/design.hpp"
#include "engine/workflows/cabling/findings.hpp"

namespace rackform::cabling {

/// The part of a fabric that serves some devices, and what was last found there.
struct FabricStanding {
  std::string name;
  fabric::Design design;
  std::optional<Findings> findings;
};

/// One for each fabric that has a cable to them. From the state alone; simulated findings count
/// only if `simulated` is set.
std::vector<FabricStanding> standingsOf(const std::vector<const Device*>& devices, const Site& site,
                                        Notes& notes, bool simulated);

}  // namespace rackform::cabling
