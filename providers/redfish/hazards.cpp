#include "providers/redfish/hazards.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/text.hpp"
#include "engine/contract/system_notes.hpp"
#include "providers/redfish/tasks.hpp"

namespace rackform::redfish {
namespace {

const std::string kSerialNote = std::string(Notes::kIdentity) + "serial";
/// The declared serial number of a unit in whose place another has been accepted.
const std::string kAcceptedNote = std::string(Notes::kLasting) + "acceptedInPlaceOf";

std::optional<Verdict> findLeak(Bmc& bmc, const std::vector<LeakDetector>& detectors,
                                std::vector<std::string>& notices) {
  const bool cooling = bmc.device().role == Role::Cooling;
  if (detectors.empty() && (cooling || !leakChassisUri(bmc).empty()))
    notices.emplace_back("it shows no leak detectors, so a leak would go unseen");
  auto worst = std::ranges::find_if(detectors, &LeakDetector::wet);
  if (worst == detectors.end()) worst = std::ranges::find_if_not(detectors, &LeakDetector::dry);
  if (worst == detectors.end()) return std::nullopt;
  return Verdict{Outcome::Blocked,
                 fmt::format("leak detector {} reads {}; have the {} inspected", worst->name,
                             worst->state, cooling ? "unit" : "tray"),
                 Remedy::Plan};
}

std::optional<Verdict> findWrongSlot(Bmc& bmc, const Builder& layout,
                                     std::vector<std::string>& notices) {
  const Device& device = bmc.device();
  if (device.role != Role::Compute || layout.slotChassis.empty()) return std::nullopt;
  const auto cartridge = bmc.find(bmc.chassisUri(layout.slotChassis)).value_or(nullptr);
  const JsonView place = JsonView(cartridge)["Oem"]["Nvidia"];
  const auto index = place["ComputeTrayIndex"].integer();
  const auto slot = place["ChassisPhysicalSlotNumber"].integer();
  if (!index && !slot) notices.emplace_back("it does not tell its slot, so that is not checked");
  if (index.value_or(device.number - 1) == device.number - 1 &&
      (device.slot == 0 || slot.value_or(device.slot) == device.slot)) {
    return std::nullopt;
  }
  const auto misplaced =
      slot && device.slot != 0 && *slot != device.slot
          ? fmt::format("sits in slot {}, and this name belongs in slot {}", *slot, device.slot)
          : fmt::format("is compute tray {}, and this name is tray {}", index.value_or(0) + 1,
                        device.number);
  return Verdict{Outcome::Blocked,
                 "the tray at this address " + misplaced + "; correct the address or move the tray",
                 Remedy::Plan};
}

bool isDeclaredAs(const Serials& serials, const Device& device) {
  return sameSerial(serials.own, device.serial) || sameSerial(serials.system, device.serial);
}

std::optional<Verdict> findUndeclaredSerial(Bmc& bmc, const Serials& serials,
                                            std::vector<std::string>& notices) {
  const Device& device = bmc.device();
  if (device.serial.empty() || isDeclaredAs(serials, device)) return std::nullopt;
  if (serials.own.empty()) {
    notices.emplace_back("it shows no serial number, so the declared one is not checked");
    return std::nullopt;
  }
  const auto shown = serials.system.empty() || serials.system == serials.own
                         ? serials.own
                         : fmt::format("{} (system {})", serials.own, serials.system);
  if (sameSerial(bmc.notes()[kAcceptedNote], device.serial)) {
    notices.push_back(fmt::format("it was accepted as {}, and the site still names the serial {}",
                                  shown, device.serial));
    return std::nullopt;
  }
  const auto& devices = bmc.context().site.inventory.devices();
  const auto other =
      std::ranges::find_if(devices, [&](const Device& one) { return isDeclaredAs(serials, one); });
  const auto hint = other == devices.end()
                        ? "it looks replaced: if so, `accept` it"
                        : fmt::format(
                              "that one is declared for {}, so the two look miscabled or "
                              "swapped: put that right, or `accept` it",
                              other->name);
  return Verdict{Outcome::Blocked,
                 fmt::format("its serial number is {}, and the site declares {}; {}", shown,
                             device.serial, hint),
                 Remedy::Accept};
}

std::optional<Verdict> findChangedSerial(Bmc& bmc, const std::string& serial, bool mayPin) {
  std::string pinned = bmc.notes()[kSerialNote];
  if (pinned.empty() && !serial.empty() && mayPin) {
    bmc.editNotes(
        [&](Values& notes) { pinned = notes.try_emplace(kSerialNote, serial).first->second; });
  }
  if (pinned.empty() || pinned == serial) return std::nullopt;
  return Verdict{Outcome::Blocked,
                 fmt::format("its serial number has changed from {} to {}; it looks replaced: if "
                             "so, `accept` it",
                             pinned, serial.empty() ? "none" : serial),
                 Remedy::Accept};
}

void noteSystem(Bmc& bmc, const Serials& serials) {
  const Role role = bmc.device().role;
  if (bmc.context().site.images.empty() || (role != Role::Compute && role != Role::Server)) return;
  const Values noted = bmc.notes();
  if (valueOf(noted, kSystemUuidNote) == serials.uuid &&
      valueOf(noted, kSystemSerialNote) == serials.system) {
    return;
  }
  bmc.editNotes([&](Values& notes) {
    notes[kSystemUuidNote] = serials.uuid;
    notes[kSystemSerialNote] = serials.system;
  });
}

std::optional<Verdict> findOtherUnitOrUpdate(Bmc& bmc, const Serials& serials, bool mayPin,
                                             std::vector<std::string>& notices) {
  if (auto undeclared = findUndeclaredSerial(bmc, serials, notices)) return undeclared;
  if (auto changed = findChangedSerial(bmc, serials.own, mayPin)) return changed;
  if (mayPin) noteSystem(bmc, serials);

  const auto tasks = readTasks(bmc);
  if (!tasks)
    notices.emplace_back("its tasks cannot be read, so each reset first waits out a flash");
  const Task* update = tasks ? runningUpdate(*tasks) : nullptr;
  if (update == nullptr) return std::nullopt;
  return Verdict{
      Outcome::Blocked,
      fmt::format("someone else's firmware update is running ({}); let it end", update->uri),
      Remedy::Plan};
}

}  // namespace

Serials serialsOf(const Facts& facts, JsonView system) {
  return {facts.serial, deviceText(system["SerialNumber"]), deviceText(system["UUID"])};
}

bool sameSerial(std::string_view one, std::string_view other) {
  const auto plain = [](std::string_view serial) {
    auto text = lowercase(trimmed(serial));
    return text.erase(0, text.find_first_not_of('0'));
  };
  return !trimmed(one).empty() && !trimmed(other).empty() && plain(one) == plain(other);
}

std::optional<Verdict> findHazard(Bmc& bmc, const Serials& serials,
                                  const std::vector<LeakDetector>& detectors,
                                  std::vector<std::string>& notices) {
  if (auto leak = findLeak(bmc, detectors, notices)) return leak;
  // Before the serial number: a tray that answers at another's address must not be pinned there.
  if (const Builder* layout = bmc.layout()) {
    if (auto slot = findWrongSlot(bmc, *layout, notices)) return slot;
  }
  return findOtherUnitOrUpdate(bmc, serials, true, notices);
}

std::optional<Verdict> findHazardToOthers(Bmc& bmc, const Serials& serials) {
  std::vector<std::string> notices;
  return findOtherUnitOrUpdate(bmc, serials, false, notices);
}

}  // namespace rackform::redfish
