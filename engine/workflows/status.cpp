#include "engine/workflows/status.hpp"

#include "engine/plan/planner.hpp"

namespace rackform {
namespace {

/// Corrects a stored status for what has happened since.
DeviceStatus brought(DeviceStatus status, bool leased, const std::string& declaration) {
  const bool inRun = status.phase == Phase::Working || status.phase == Phase::Waiting;
  if (inRun && !leased) {
    return {Phase::Interrupted, "the apply ended at: " + status.reason, Remedy::Apply,
            status.since};
  }
  if (status.phase == Phase::Held) return {Phase::Pending, "it was released", Remedy::Plan, {}};
  if (status.phase == Phase::Converged && status.declaration != declaration) {
    return {Phase::Pending, "its declaration has changed", Remedy::Plan, {}};
  }
  return status;
}

}  // namespace

std::vector<DeviceStatus> statusOf(const std::vector<const Device*>& devices, const Site& site,
                                   Store& store) {
  const auto stored = store.statuses();
  const auto holds = store.holds();
  const auto leases = store.foreignLeases();
  std::vector<DeviceStatus> statuses;
  for (const Device* device : devices) {
    if (device->lifecycle != Lifecycle::Active) {
      statuses.push_back({device->lifecycle == Lifecycle::Planned ? Phase::Planned : Phase::Rma,
                          "its lifecycle leaves it alone"});
    } else if (const auto hold = holds.find(device->name); hold != holds.end()) {
      statuses.push_back(
          {Phase::Held, heldVerdict(hold->second).reason, Remedy::Release, hold->second.since});
    } else if (const auto status = stored.find(device->name); status != stored.end()) {
      statuses.push_back(brought(status->second, leases.contains(device->scope()),
                                 declarationDigest(site, device->name)));
    } else {
      statuses.push_back({Phase::Unknown, "it has not been read yet", Remedy::Plan});
    }
  }
  return statuses;
}

Values pinsIn(const Values& notes) {
  return withPrefix(notes, Notes::kIdentity);
}

Values forgetIdentity(const std::string& device, Store& store) {
  Values pins;
  store.editNotes(device, [&](Values& notes) {
    pins = pinsIn(notes);
    std::erase_if(notes, [](const auto& note) { return !note.first.starts_with(Notes::kLasting); });
  });
  for (auto record : store.openRecords()) {
    if (record.step.targets != std::vector{device}) continue;
    record.state = StepRecord::State::Ended;
    record.verdict = {Outcome::MovedOn, "another unit was accepted in its place"};
    store.record(record);
  }
  store.setStatuses({{device, {Phase::Pending, "its identity will be pinned anew", Remedy::Plan}}});
  return pins;
}

}  // namespace rackform
