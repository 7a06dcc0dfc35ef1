#include "providers/redfish/read_identity.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace rackform::redfish {
namespace {

const std::string kSerialNote = std::string(Notes::kIdentity) + "serial";

/// Unprogrammed FRU fields hold placeholders.
std::string fruText(JsonView value) {
  auto text = deviceText(value);
  const bool placeholder = text == "N/A" || text == "NA" || text.starts_with('$') ||
                           text.find("XXXXXX") != std::string::npos;
  return placeholder ? "" : text;
}

void fillGaps(Facts& facts, JsonView resource) {
  if (facts.vendor.empty()) facts.vendor = fruText(resource["Manufacturer"]);
  if (facts.model.empty()) facts.model = fruText(resource["Model"]);
  if (facts.serial.empty()) facts.serial = fruText(resource["SerialNumber"]);
  if (!facts.power) facts.power = powerOf(resource);
}

std::optional<Verdict> findLeak(Bmc& bmc, const Builder& layout,
                                std::vector<std::string>& notices) {
  if (layout.leakChassis.empty()) return std::nullopt;
  const auto detectors = readLeakDetectors(bmc, layout);
  if (detectors.empty())
    notices.emplace_back("it shows no leak detectors, so a leak would go unseen");
  for (const auto& detector : detectors) {
    if (detector.dry()) continue;
    return Verdict{Outcome::Blocked,
                   fmt::format("leak detector {} reads {}; have the tray inspected", detector.name,
                               detector.state),
                   Remedy::Plan};
  }
  return std::nullopt;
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

std::optional<Verdict> findChangedSerial(Bmc& bmc, const std::string& serial) {
  std::string pinned = bmc.notes()[kSerialNote];
  if (pinned.empty() && !serial.empty()) {
    bmc.editNotes(
        [&](Values& notes) { pinned = notes.try_emplace(kSerialNote, serial).first->second; });
  }
  if (pinned == serial) return std::nullopt;
  return Verdict{Outcome::Blocked,
                 fmt::format("its serial number has changed from {} to {}", pinned,
                             serial.empty() ? "none" : serial),
                 Remedy::Accept};
}

}  // namespace

std::optional<Power> powerOf(JsonView system) {
  const auto state = system["PowerState"].view();
  if (state == "On" || state == "PoweringOn") return Power::On;
  if (state == "Off" || state == "PoweringOff") return Power::Off;
  return std::nullopt;
}

Facts readIdentity(Bmc& bmc, JsonView system) {
  Facts facts{.vendor = fruText(bmc.session().root()["Vendor"])};
  if (const Builder* layout = bmc.layout()) {
    const auto chassis = bmc.find(bmc.chassisUri(layout->serialChassis)).value_or(nullptr);
    facts.serial = fruText(JsonView(chassis)["SerialNumber"]);
  }
  fillGaps(facts, system);
  if (!system.exists()) {
    for (const auto& chassis :
         bmc.members(bmc.rootLink("Chassis"), "ChassisType").value_or(std::vector<json::value>{})) {
      fillGaps(facts, chassis);
    }
  }
  if (facts.model.empty()) facts.model = fruText(bmc.session().root()["Product"]);
  return facts;
}

std::vector<LeakDetector> readLeakDetectors(Bmc& bmc, const Builder& layout) {
  const auto members =
      bmc.membersBelow(bmc.chassisUri(layout.leakChassis),
                       {"ThermalSubsystem", "LeakDetection", "LeakDetectors"}, "DetectorState")
          .value_or(std::vector<json::value>{});
  std::vector<LeakDetector> detectors;
  for (const JsonView member : members) {
    const auto state = deviceText(member["DetectorState"]);
    detectors.push_back({deviceText(member["Id"]), state.empty() ? "nothing" : state});
  }
  return detectors;
}

std::optional<Verdict> findHazard(Bmc& bmc, const std::string& serial,
                                  std::vector<std::string>& notices) {
  const Builder* layout = bmc.layout();
  auto leak = layout != nullptr ? findLeak(bmc, *layout, notices) : std::nullopt;
  if (leak) return leak;
  // Before the serial number: a tray that answers at another's address must not be pinned there.
  auto slot = layout != nullptr ? findWrongSlot(bmc, *layout, notices) : std::nullopt;
  if (slot) return slot;
  if (auto changed = findChangedSerial(bmc, serial)) return changed;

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

}  // namespace rackform::redfish
