#include "engine/workflows/floor/holds.hpp"

#include "engine/plan/assessment.hpp"
#include "engine/workflows/burn_in/steps.hpp"

namespace rackform::floor {
namespace {

/// Follows the operator's name in Hold::by, which nobody types. It is stored, so it never changes.
constexpr std::string_view kByPowerOff = " (power off)";

static_assert(std::string_view(kLeakUnderLoad) == burn_in::kOwner);

}  // namespace

bool isForPowerOff(const Hold& hold) {
  return hold.by.ends_with(kByPowerOff);
}

Hold holdToldOf(std::string_view reason) {
  const std::string opening = heldVerdict({}).reason;
  if (!reason.starts_with(opening)) return {};
  reason.remove_prefix(opening.size());
  return {.by = std::string(reason.substr(0, reason.find(": ")))};
}

void holdForPowerOff(std::vector<std::string> devices, Hold hold, Store& store) {
  std::erase_if(devices,
                [holds = store.holds()](const auto& name) { return holds.contains(name); });
  hold.by += kByPowerOff;
  store.hold(devices, hold);
}

std::vector<std::string> liftPowerOffHolds(std::vector<std::string> devices, Store& store) {
  std::erase_if(devices, [holds = store.holds()](const std::string& name) {
    return !holds.contains(name) || !isForPowerOff(holds.at(name));
  });
  store.release(devices);
  return devices;
}

}  // namespace rackform::floor
