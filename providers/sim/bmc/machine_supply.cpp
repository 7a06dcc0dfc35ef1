// A machine's standby power, and its part in the power and cooling of its rack.

#include "providers/sim/bmc/machine.hpp"
#include "providers/sim/bmc/rack_wiring.hpp"
#include "providers/sim/seeded.hpp"

namespace rackform::sim {
namespace {

constexpr std::chrono::seconds kAuxDowntime{170};  // And up to a minute more, by device.
constexpr std::chrono::seconds kHmcLagAfterAuxCycle{75};

}  // namespace

void Machine::auxCycle() {
  interruptFlash("an aux power cycle");
  haltHost("an aux power cycle");
  edit().lastAuxCycle = now_;
  state_.bricked = has(Trap::Bricks);
  state_.wasOnAtPowerLoss = state_.host.on;
  stopHost();
  restoreStandby();
  note("aux-cycle", {{"count", ++state_.auxCycles}, {"takesMs", (state_.bmcStart - now_).count()}});

  state_.stagedMissedACycle =
      has(Trap::SecondCycle) && !state_.staged.empty() && !state_.stagedMissedACycle;
  if (!state_.stagedMissedACycle) activate("*");
  if (rack_ != nullptr) rack_->cycleDpusOf(*this);
}

void Machine::losePower(const std::string& cause) {
  catchUp();
  if (state_.unpowered) return;
  const bool excused = cause.empty() || leaking();
  interruptFlash(cause, excused);
  haltHost(cause, excused);
  note("power-lost");
  const HostState& host = state_.host;
  edit().wasOnAtPowerLoss = (host.on && !host.shutsDownAt) || host.bootsAt;
  state_.unpowered = true;
  state_.lastAuxCycle = now_;
  stopHost();
  save();
}

void Machine::regainPower() {
  catchUp();
  if (!state_.unpowered) return;
  note("power-returned");
  edit().unpowered = false;
  restoreStandby();
  activate("*");
  if (state_.host.bootsAt) requireCooling("the rack's power restored");
  save();
}

void Machine::restoreStandby() {
  takeBmcDown(kAuxDowntime + std::chrono::seconds(seeded(description_.name, "aux") % 60));
  state_.nextHmcTask = 0;
  if (profile_.computeTray) state_.hmcStart = state_.bmcStart + kHmcLagAfterAuxCycle;
  // PowerRestorePolicy is AlwaysOn or LastState.
  if (profile_.alwaysOn || state_.wasOnAtPowerLoss) {
    state_.host.bootsAt = std::max(state_.bmcStart, state_.hmcStart);
  }
}

void Machine::requireCooling(const std::string& cause) {
  const bool liquidCooled = profile_.computeTray || description_.hardware == Hardware::SwitchTray;
  if (liquidCooled && rack_ != nullptr && !rack_->cooled()) {
    violation(cause + " while every cooling unit of the rack is off");
  }
}

void Machine::switchOutput(bool on) {
  edit().outputSwitched = true;
  if (state_.host.on == on) return;
  if (!on) interruptFlash("a power-off", leaking());
  note(on ? "power-on" : "power-off");
  state_.host.on = on;
  state_.host.bootStart = now_;
  if (rack_ != nullptr) rack_->followShelves("the rack's power cut");
}

std::optional<Time> Machine::bootAt(Time time) const {
  const HostState& host = state_.host;
  if (host.bootsAt && *host.bootsAt <= time) return host.bootsAt;
  if (!host.on || (host.shutsDownAt && *host.shutsDownAt <= time)) return std::nullopt;
  return host.bootStart;
}

bool Machine::flashingAt(Time time) const {
  return foreignFlash_ || (flashing() && time < state_.flashes.back().end);
}

}  // namespace rackform::sim
