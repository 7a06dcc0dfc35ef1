#include "providers/sim/bmc/machine.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/digest.hpp"
#include "engine/base/names.hpp"
#include "providers/sim/bmc/rack_wiring.hpp"
#include "providers/sim/bmc/uefi.hpp"
#include "providers/sim/seeded.hpp"

namespace rackform::sim {
namespace {

constexpr std::chrono::seconds kShutdownTime{45};
constexpr std::chrono::seconds kSettingsReadAfter{100};
constexpr std::chrono::seconds kManagerRestartTime{120};
constexpr std::chrono::seconds kHmcDiscoveryTime{30};
constexpr std::chrono::minutes kBackgroundCopyTime{8};

}  // namespace

Machine::Machine(DeviceDescription description, Traps traps, const Surroundings& surroundings)
    : description_(std::move(description)),
      traps_(std::move(traps)),
      profile_(profileOf(description_.hardware)),
      clock_(surroundings.clock),
      record_(surroundings.record),
      bundles_(surroundings.bundles),
      activity_(description_.runsLinux() ? surroundings.activity : nullptr),
      dhcp_(surroundings.dhcp),
      declaredSerial_(description_.serial),
      stateFile_(surroundings.stateFolder / (description_.name + ".json")),
      now_(clock_.now()) {
  if (has(Trap::ReplacedTray)) {
    // A serial number that is declared anew is the new unit's.
    const auto old = loadState(stateFile_);
    if (!old || old->deliveredSerial == declaredSerial_) declaredSerial_.clear();
    stateFile_.replace_extension("replaced.json");
  }
  std::string product = profile_.vendor + ' ' + profile_.product;
  if (profile_.ami) product += ' ' + profile_.builder;
  if (auto kept = loadState(stateFile_); kept && kept->product == product) {
    state_ = std::move(*kept);
  } else {
    leaveFactory(product);
  }
  if (has(Trap::ShelfOff) && !state_.outputSwitched && state_.host.on) {
    edit().host.on = false;
    save();
  }
  if (has(Trap::ForeignUpdate)) {
    foreignFlash_ = {.taskId = profile_.computeTray ? fmt::format("HGX_{}", state_.nextHmcTask)
                                                    : std::to_string(state_.nextTask),
                     .pushUri = "/redfish/v1/UpdateService/update-multipart",
                     .start = now_ - std::chrono::minutes(2),
                     .end = Time::max()};
  }
  if (has(Trap::Drift)) {
    catchUp();
    edit().host.bios.clear();
    state_.ntpServers.clear();
    save();
  }
}

void Machine::leaveFactory(const std::string& product) {
  state_.product = product;
  state_.deliveredSerial = declaredSerial_;
  state_.host.on = profile_.alwaysOn;
  const char* number = profile_.ami ? "2" : "1";
  state_.accounts.push_back({.id = profile_.openBmc ? description_.username : number,
                             .name = description_.username,
                             .passwordDigest = passwordDigest(kFactoryPassword),
                             .mustChangePassword = true});
}

std::string Machine::serial(std::string_view part) const {
  const bool switchTray = description_.hardware == Hardware::SwitchTray;
  const bool onLabel = part == (switchTray ? profile_.system : profile_.mainChassis);
  if (onLabel && !declaredSerial_.empty() && !has(Trap::SwappedTray)) return declaredSerial_;
  std::string unit = description_.name;
  if (has(Trap::ReplacedTray)) unit += "/replaced";
  if (has(Trap::SwappedTray)) unit += "/spare";
  return fmt::format("1{:012}", seeded(unit, part) % 1'000'000'000'000);
}

std::string Machine::passwordDigest(std::string_view password) const {
  return sha256(fmt::format("{}/{}", description_.name, password));
}

void Machine::catchUp() {
  playUntil(clock_.now());
  if (state_.powersOffOnLeak && state_.host.on && leaking()) {
    note("leak-policy");
    powerOff(false);
  }
  advanceLoader();
}

void Machine::playUntil(Time present) {
  const HostState& host = state_.host;
  while (true) {
    Flash* flash = ownFlash();
    const Time never = Time::max();
    now_ = std::min({flash != nullptr ? flash->end : never, host.shutsDownAt.value_or(never),
                     host.bootsAt.value_or(never), host.readsSettingsAt.value_or(never)});
    if (now_ > present) break;
    edited_ = true;
    if (flash != nullptr && flash->end == now_) {
      endFlash(*flash);
    } else if (host.shutsDownAt == now_) {
      finishShutdown();
    } else if (host.bootsAt == now_) {
      startBoot();
    } else {
      readSettings();
    }
  }
  now_ = present;
}

DeviceState& Machine::edit() {
  edited_ = true;
  return state_;
}

void Machine::save() {
  if (edited_) saveState(stateFile_, state_);
  edited_ = false;
}

void Machine::note(std::string_view event, const json::object& details) {
  noteAt(now_, event, details);
}

void Machine::noteAt(Time time, std::string_view event, const json::object& details) const {
  record_.add(time, description_.name, event, details);
}

void Machine::violation(const std::string& what) {
  note("violation", {{"what", what}});
}

bool Machine::bmcUp() const {
  return !state_.bricked && !state_.unpowered && now_ >= state_.bmcStart;
}

bool Machine::hmcUp() const {
  return now_ >= std::max(state_.hmcStart, state_.bmcStart + kHmcDiscoveryTime);
}

TrayLoad Machine::load() const {
  return activity_ != nullptr ? activity_->load(description_.name) : TrayLoad();
}

bool Machine::leaking() const {
  return has(Trap::Leak) || (has(Trap::LeakUnderLoad) && load().sprangLeak);
}

bool Machine::copyingInBackground() const {
  return has(Trap::CopyStuck) || now_ < state_.backgroundCopyEnd;
}

std::string Machine::version(const Component& component) const {
  const auto flashed = state_.activated.find(component.id);
  return flashed == state_.activated.end() ? component.version : flashed->second;
}

bool Machine::flashing() const {
  return foreignFlash_ || (!state_.flashes.empty() && !state_.flashes.back().ended);
}

void Machine::powerOn() {
  // The HMC sequences the host's power, so the request is lost while it is down.
  if (state_.host.on || now_ < state_.hmcStart) return;
  note("power-on");
  requireCooling("a power-on");
  startBoot();
}

void Machine::powerOff(bool graceful) {
  if (!state_.host.on) return;
  interruptFlash("a power-off", leaking());
  if (graceful && has(Trap::IgnoresShutdown)) return;
  haltHost("a power-off", leaking());
  HostState& host = edit().host;
  host.bootsAt.reset();
  if (!graceful) {
    finishShutdown();
  } else if (!host.shutsDownAt) {
    host.shutsDownAt = now_ + kShutdownTime;
  }
}

void Machine::reboot(bool graceful) {
  if (!state_.host.on) return powerOn();
  interruptFlash("a reboot");
  haltHost("a reboot");
  note("reboot");
  if (!graceful) return startBoot();
  edit().host.shutsDownAt.reset();
  state_.host.bootsAt = now_ + kShutdownTime;
}

void Machine::restartBmc() {
  interruptFlash("a BMC restart");
  note("bmc-restart", {{"manager", profile_.manager}});
  takeBmcDown(kManagerRestartTime);
  // On a DPU, the root of trust restarts with the controller.
  const bool all = profile_.system.empty() || description_.hardware == Hardware::Dpu;
  activate(all ? "*" : profile_.managerImage);
}

void Machine::restartHmc() {
  interruptFlash("an HMC restart");
  note("bmc-restart", {{"manager", "HGX_BMC_0"}});
  edit().hmcStart = now_ + kManagerRestartTime;
  std::erase_if(state_.flashes, [](const Flash& flash) { return onHmc(flash.taskId); });
  state_.nextHmcTask = 0;
  activate("HGX_FW_BMC_0");
}

void Machine::shutDownBmc() {
  interruptFlash("a BMC shutdown");
  violation("GracefulShutdown sent to a manager, which only a person at the rack can undo");
  edit().bricked = true;
}

Flash* Machine::ownFlash() {
  return state_.flashes.empty() || state_.flashes.back().ended ? nullptr : &state_.flashes.back();
}

void Machine::interruptFlash(const std::string& cause, bool excused) {
  if (flashing() && !excused) violation(cause + " during a flash");
  Flash* flash = ownFlash();
  if (flash == nullptr) return;
  flash->end = now_;
  flash->outcome = FlashOutcome::TransferFailed;
  for (const auto& [id, version] : flash->writes) state_.staged.erase(id);
  endFlash(*flash);
}

void Machine::haltHost(const std::string& cause, bool excused) {
  if (now_ < state_.host.inBandFlashEnd) {
    if (!excused) violation(cause + " during an in-band flash");
    edit().host.inBandFlashCutAt = state_.host.inBandFlashEnd = now_;
  }
  if (activity_ != nullptr && activity_->halt(description_.name) && !excused) {
    violation(cause + " under a running job");
  }
}

void Machine::endFlash(Flash& flash) {
  edited_ = true;
  flash.ended = true;
  if (flash.outcome != FlashOutcome::Staged) return;
  for (const auto& [id, version] : flash.writes) state_.staged[id] = version;
  const bool ownImage = flash.writes.contains(profile_.managerImage);
  if (ownImage && (profile_.restartsAfterOwnFlash || state_.appliesAtOnce)) return restartBmc();
  if (!state_.appliesAtOnce) return;
  for (const auto& [id, version] : flash.writes) activate(id);
}

void Machine::activate(std::string_view glob) {
  std::erase_if(state_.staged, [&](const auto& image) {
    if (!globMatches(glob, image.first)) return false;
    state_.activated[image.first] = image.second;
    state_.backgroundCopyEnd = now_ + kBackgroundCopyTime;
    return true;
  });
}

void Machine::takeBmcDown(Duration downtime) {
  edit().bmcStart = now_ + downtime;
  state_.flashes.clear();
  state_.nextTask = 0;
}

void Machine::startBoot() {
  stopHost();
  state_.host.on = true;
  state_.host.bootStart = now_;
  state_.host.source = BootSource::Undecided;
  note("boot", {{"count", ++state_.host.boots}});
  state_.host.readsSettingsAt = now_ + kSettingsReadAfter;
  if (rack_ != nullptr && description_.hardware == Hardware::SwitchTray) rack_->switchBoots(*this);
  if (profile_.computeTray) return;
  for (const auto& component : profile_.firmware) {
    if (component.id != profile_.managerImage) activate(component.id);
  }
}

void Machine::stopHost() {
  HostState& host = edit().host;
  host.on = false;
  host.gpuCapWatts.clear();
  host.bootsAt = host.shutsDownAt = host.readsSettingsAt = std::nullopt;
}

void Machine::finishShutdown() {
  // A flash may have begun while the host was shutting down.
  if (ownFlash() != nullptr) interruptFlash("a power-off", leaking());
  note("power-off");
  stopHost();
}

void Machine::readSettings() {
  HostState& host = edit().host;
  host.readsSettingsAt.reset();
  if (std::exchange(host.biosResetPending, false)) host.bios.clear();
  if (!has(Trap::BiosWontStick)) {
    for (const auto& attribute : host.pendingBios) host.bios[attribute.key()] = attribute.value();
  }
  host.pendingBios.clear();
  if (!host.pendingBootOrder.empty()) host.bootOrder = std::exchange(host.pendingBootOrder, {});
  host.source = chosenSource(description_, host);
  if (host.overrideEnabled == "Once") {
    host.overrideEnabled = "Disabled";
    host.overrideTarget = "None";
  }
}

}  // namespace rackform::sim
