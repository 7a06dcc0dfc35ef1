#include "providers/redfish/observe_machine.hpp"

#include <algorithm>

#include "providers/redfish/diff_machine.hpp"
#include "providers/redfish/read_identity.hpp"
#include "providers/redfish/read_settings.hpp"
#include "providers/redfish/steps.hpp"

namespace rackform::redfish {
namespace {

void readAllSettings(Bmc& bmc, JsonView system, Facts& facts) {
  if (const auto bios = readBios(bmc, system, nullptr)) {
    for (const auto& [name, value] : bios->current) {
      if (!bios->pending.contains(name)) facts.bios[name] = value.text;
    }
  }
  if (const auto boot = readBoot(bmc, system)) facts.bootOrder = describeBoot(*boot);
  if (const auto ntp = readNtp(bmc); ntp && ntp->enabled) facts.ntpServers = ntp->servers;
}

void readDeclaredAccounts(Bmc& bmc, MachineState& state) {
  auto found = readAccounts(bmc).byName;
  for (const auto& declared : bmc.intent().accounts) {
    auto account = found.extract(declared.username);
    if (!account) continue;
    if (account.mapped().enabled) {
      account.mapped().passwordWorks =
          bmc.session().accepts(declared.username, bmc.context().secrets.reveal(declared.password));
    }
    state.accounts.insert(std::move(account));
  }
}

/// A host that is off may hide some components' versions. If it is to be on anyway, its firmware is
/// judged once it is.
bool hidesFirmware(const Bmc& bmc, const Facts& facts, const MachineState& state) {
  const MachineIntent& intent = bmc.intent();
  if (intent.firmware.empty() || intent.power != Power::On || facts.power != Power::Off ||
      !state.unfinished.staged.empty()) {
    return false;
  }
  Values shown = facts.firmware;
  std::erase_if(shown, [](const auto& entry) { return entry.second.empty(); });
  return std::ranges::any_of(
      bmc.context().site.baselines.at(intent.firmware).bundles,
      [&](const Bundle& bundle) { return !unmatchedIn(bundle.versions, shown).empty(); });
}

void readDeclared(Bmc& bmc, JsonView system, Facts& facts, MachineState& state) {
  const MachineIntent& intent = bmc.intent();
  state.builder = bmc.builder();
  state.hazard = findHazard(bmc, facts.serial, state.notices);
  if (!intent.firmware.empty()) facts.firmware = readFirmware(bmc);
  if (!intent.bios.empty()) state.bios = readBios(bmc, system, &intent.bios);
  if (!intent.bootOrder.empty()) state.boot = readBoot(bmc, system);
  if (intent.ntpServers) state.ntp = readNtp(bmc);
  if (!intent.accounts.empty()) readDeclaredAccounts(bmc, state);

  state.unfinished = Unfinished::from(bmc.notes());
  const auto bootedAt = state.unfinished.bootedAt;
  state.booting =
      facts.power == Power::On && bootedAt && bmc.context().clock.now() < *bootedAt + kLongestBoot;
  if (state.boot && state.unfinished.wroteBootOrder) {
    state.pendingBootOrder = readPendingBootOrder(bmc, system);
  }
  if (state.unfinished.resumePower &&
      (intent.power || state.unfinished.resumePower == facts.power)) {
    editUnfinished(bmc, [](Unfinished& unfinished) { unfinished.resumePower.reset(); });
  }
}

}  // namespace

Observation observeMachine(Bmc& bmc, Provider::Depth depth) {
  Observation seen;
  MachineState state{.credential = credentialName(bmc.session().credential())};
  try {
    const json::value system = bmc.system();
    seen.facts = readIdentity(bmc, system);
    if (depth == Provider::Depth::Declared) {
      readDeclared(bmc, system, seen.facts, state);
      if (hidesFirmware(bmc, seen.facts, state)) seen.state = Observation::State::NotYetObservable;
    } else {
      seen.facts.firmware = readFirmware(bmc);
    }
    if (depth == Provider::Depth::Everything) readAllSettings(bmc, system, seen.facts);
  } catch (const PasswordChangeRequired& demand) {
    state.passwordExpired = true;
    seen = {.state = Observation::State::NotYetObservable,
            .reason = demand.what(),
            .remedy = Remedy::Apply,
            .facts = {.vendor = deviceText(bmc.session().root()["Vendor"]),
                      .model = deviceText(bmc.session().root()["Product"])}};
  }
  seen.detail = std::move(state);
  return seen;
}

}  // namespace rackform::redfish
