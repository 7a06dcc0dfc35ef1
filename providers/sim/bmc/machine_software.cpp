// What a machine offers the software that runs on it.

#include <memory>

#include "engine/base/names.hpp"
#include "providers/sim/bmc/machine.hpp"
#include "providers/sim/bmc/uefi.hpp"
#include "providers/sim/dhcp/dhcp_host.hpp"

namespace rackform::sim {

void Machine::advanceLoader() {
  if (loader_ == nullptr || advancingLoader_) return;
  advancingLoader_ = true;
  const std::unique_ptr<bool, void (*)(bool*)> reset(&advancingLoader_,
                                                     [](bool* flag) { *flag = false; });
  // The loader may restart the host at a time that has passed.
  int boot = 0;
  do {
    boot = boots();
    loader_->advance();
    playUntil(now_);
  } while (boot != boots());
}

bool Machine::hostUp() const {
  if (!handedOverAt()) return false;
  return loader_ != nullptr ? loader_->systemRuns() : now_ >= state_.host.bootStart + kBootTime;
}

std::optional<Time> Machine::handedOverAt() const {
  const HostState& host = state_.host;
  const Time time = host.bootStart + kFirmwareTime;
  if (!host.on || host.shutsDownAt || host.bootsAt || has(Trap::NeverBoots) || now_ < time) {
    return std::nullopt;
  }
  return time;
}

void Machine::setDiskBoots(bool boots) {
  HostState& host = edit().host;
  host.installed = boots;
  for (auto* order : {&host.bootOrder, &host.pendingBootOrder}) {
    if (order->empty()) continue;
    for (const char* disk : {kDriveOption, kSystemOption}) {
      std::erase(*order, disk);
      if (boots) order->insert(order->begin(), disk);
    }
  }
}

bool Machine::bmcHasAddress() const {
  return dhcp_ == nullptr || description_.bmcMac.empty() || dhcp_->serves(description_.bmcMac);
}

bool Machine::hostHasAddress() const {
  return dhcp_ == nullptr || description_.hostMac.empty() || dhcp_->serves(description_.hostMac);
}

void Machine::restartItself(Time time) {
  if (!state_.host.on) return;
  interruptFlash("a restart of the system");
  haltHost("a restart of the system");
  note("self-restart");
  edit().host.shutsDownAt.reset();
  state_.host.bootsAt = time;
}

void Machine::showVersion(std::string_view glob, const std::string& version) {
  for (const auto& component : profile_.firmware) {
    if (globMatches(glob, component.id)) edit().activated[component.id] = version;
  }
}

void Machine::flashInBand(Time end) {
  edit().host.inBandFlashEnd = end;
  state_.host.inBandFlashCutAt.reset();
}

}  // namespace rackform::sim
