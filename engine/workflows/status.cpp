#include "engine/workflows/status.hpp"

#include <algorithm>

#include "engine/base/text.hpp"
#include "engine/plan/planner.hpp"
#include "engine/workflows/burn_in/acceptance.hpp"

namespace rackform {
namespace {

constexpr const char* kAcceptedInPlaceOf = "lasting.acceptedInPlaceOf";

/// Corrects a stored status for what has happened since.
DeviceStatus brought(DeviceStatus status, bool leased, const std::string& declaration) {
  const bool inRun = status.phase == Phase::Working || status.phase == Phase::Waiting;
  if (inRun && !leased) {
    return {Phase::Interrupted, "the apply ended at: " + status.reason, Remedy::Apply,
            status.since};
  }
  if (status.phase == Phase::Held) return {Phase::Pending, "it was released", Remedy::Plan, {}};
  // What burn-in said of it is taken from the evidence, which may have changed since.
  if (status.phase == Phase::Quarantined || status.remedy == Remedy::BurnIn) {
    status = {Phase::Converged, {}, Remedy::None, status.since, status.declaration};
  }
  if (status.phase == Phase::Converged && status.declaration != declaration) {
    return {Phase::Pending, "its declaration has changed", Remedy::Plan, {}};
  }
  return status;
}

DeviceStatus withAcceptance(DeviceStatus status, const burn_in::TrayAcceptance& tray, bool wanted) {
  using burn_in::Standing;
  if (tray.quarantine && tray.standing == Standing::Quarantined) {
    const bool held = status.phase == Phase::Held;
    return {Phase::Quarantined, held ? tray.reason + "; also held" : tray.reason, Remedy::Lift,
            tray.quarantine->since};
  }
  if (status.phase != Phase::Converged) return status;
  const Time since =
      tray.stages.empty() ? status.since : std::ranges::max(tray.stages, {}, &StageResult::at).at;
  if (tray.standing == Standing::Accepted)
    return {Phase::Accepted, tray.reason, Remedy::None, since};
  if (tray.standing == Standing::NotAccepted)
    return {Phase::Blocked, tray.reason, Remedy::BurnIn, since};
  if (wanted) return {Phase::Pending, tray.reason, Remedy::BurnIn, {}};
  if (tray.evidence) status.reason = tray.reason;
  return status;
}

/// Otherwise the site may name the new unit already, and any other must stay out.
bool declaresOldSerial(const Device& device, Store& store) {
  if (device.serial.empty()) return false;
  const Values notes = store.notes(device.name);
  if (lowercase(valueOf(pinsIn(notes), "serial")) == lowercase(device.serial) ||
      valueOf(notes, kAcceptedInPlaceOf) == device.serial) {
    return true;
  }
  const DeviceStatus last = store.statuses()[device.name];
  return last.remedy == Remedy::Accept &&
         last.reason.find("the site declares " + device.serial + ";") != std::string::npos;
}

}  // namespace

std::vector<DeviceStatus> statusOf(const std::vector<const Device*>& devices, const Site& site,
                                   Store& store, bool simulated) {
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
  std::map<const Device*, std::size_t> positions;
  for (const Device* device : devices) positions.emplace(device, positions.size());
  for (const auto& rack : burn_in::acceptanceOf(devices, site, store, simulated, false).racks) {
    for (const auto& tray : rack.trays) {
      DeviceStatus& status = statuses[positions.at(tray.device)];
      status = withAcceptance(std::move(status), tray, site.burnIn.declared);
    }
  }
  return statuses;
}

Values pinsIn(const Values& notes) {
  return withPrefix(notes, Notes::kIdentity);
}

std::string serialOf(const Device& device, const Values& notes) {
  if (auto pinned = valueOf(pinsIn(notes), "serial"); !pinned.empty()) return pinned;
  return valueOf(notes, kAcceptedInPlaceOf) == device.serial ? "" : device.serial;
}

Replacement acceptReplacement(const Device& device, Store& store) {
  const bool stale = declaresOldSerial(device, store);
  Replacement old{forgetIdentity(device.name, store), stale ? device.serial : ""};
  store.editNotes(device.name, [&](Values& notes) {
    notes.erase(kAcceptedInPlaceOf);
    if (stale) notes[kAcceptedInPlaceOf] = device.serial;
  });
  return old;
}

Values forgetIdentity(const std::string& device, Store& store) {
  Values pins;
  store.editNotes(device, [&](Values& notes) {
    pins = pinsIn(notes);
    std::erase_if(notes, [](const auto& note) { return !note.first.starts_with(Notes::kLasting); });
  });
  for (auto record : store.openRecords()) {
    if (record.step.targets != std::vector{device} || record.step.cancellable) continue;
    record.state = StepRecord::State::Ended;
    record.verdict = {Outcome::MovedOn, "another unit was accepted in its place"};
    store.record(record);
  }
  EvidenceUpdate update{.evidence = store.evidenceOf({device})};
  for (auto& entry : update.evidence) entry.second.expired = "its identity is to be pinned anew";
  if (!update.evidence.empty()) store.updateEvidence(update);
  store.setStatuses({{device, {Phase::Pending, "its identity will be pinned anew", Remedy::Plan}}});
  return pins;
}

}  // namespace rackform
