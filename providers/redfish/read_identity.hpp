#pragma once

// Who a machine is, and whether it is safe to change.

#include <optional>
#include <string>
#include <vector>

#include "providers/redfish/bmc.hpp"
#include "providers/redfish/tasks.hpp"

namespace rackform::redfish {

/// A host on its way on or off counts as there.
std::optional<Power> powerOf(JsonView system);

/// Vendor, model, serial and power.
Facts readIdentity(Bmc& bmc, JsonView system);

struct LeakDetector {
  std::string name;
  std::string state;  // "nothing" if it gives none.

  bool dry() const { return state == "OK"; }
};

std::vector<LeakDetector> readLeakDetectors(Bmc& bmc, const Builder& layout);

/// A leak, the wrong slot, a changed serial number (it is pinned when first seen), or a running
/// update, in that order. What cannot be checked is added to `notices`.
std::optional<Verdict> findHazard(Bmc& bmc, const std::string& serial,
                                  std::vector<std::string>& notices);

}  // namespace rackform::redfish
