#include "providers/redfish/observe_machine.hpp"

#include <algorithm>

#include "providers/redfish/diff_machine.hpp"
#include "providers/redfish/equipment.hpp"
#include "providers/redfish/hazards.hpp"
#include "providers/redfish/read_flash.hpp"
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
      bundlesFor(bmc.context().site, bmc.device(), Route::Bmc),
      [&](const Bundle* bundle) { return !unmatchedIn(bundle->versions, shown).empty(); });
}

void readDeclared(Bmc& bmc, JsonView system, Facts& facts, MachineState& state) {
  const MachineIntent& intent = bmc.intent();
  state.builder = bmc.builder();
  if (!bundlesFor(bmc.context().site, bmc.device(), Route::Bmc).empty())
    facts.firmware = readFirmware(bmc);
  state.flash = readFlashFacts(bmc, facts.firmware);
  if (intent.powerOffOnLeak) state.leakPolicy = readLeakPolicy(bmc);
  if (intent.gpuPowerCapWatts && facts.power == Power::On) state.gpuCaps = readGpuCaps(bmc);
  if (!state.gpuCaps.empty()) {
    facts.readings["gpuPowerCapWatts"] = std::ranges::max(state.gpuCaps, {}, &GpuCap::watts).watts;
  }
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

void addEquipment(Bmc& bmc, JsonView resource, Facts& facts, MachineState& state) {
  Equipment equipment = readEquipment(bmc, resource);
  facts.power = equipment.power;
  facts.readings = std::move(equipment.readings);
  state.switchable = equipment.switchable;
  std::ranges::move(equipment.notices, std::back_inserter(state.notices));
  if (equipment.fault.empty()) return;
  if (state.hazard || bmc.intent().power == Power::Off) {
    state.notices.push_back(equipment.fault);
  } else {
    state.hazard = {Outcome::Blocked, equipment.fault, Remedy::Plan};
  }
}

/// A site of many racks is planned often, and most of its switch trays declare nothing.
bool declaresOnlyItsBmc(const MachineIntent& intent) {
  return !intent.power && !intent.powerOffOnLeak && !intent.switchOs && intent.firmware.empty();
}

void readMachine(Bmc& bmc, Provider::Depth depth, Observation& seen, MachineState& state) {
  const bool forDiff = depth == Provider::Depth::Declared;
  Facts& facts = seen.facts;
  // First, so that no other failure can hide a leak.
  const auto detectors = readLeakDetectors(bmc, forDiff && declaresOnlyItsBmc(bmc.intent()));
  facts.leak = leaksAmong(detectors);

  const bool equipment = isEquipment(bmc.device());
  const json::value subject = equipment ? bmc.equipment() : bmc.system();
  facts = readIdentity(bmc, subject);
  facts.leak = leaksAmong(detectors);
  if (forDiff) state.hazard = findHazard(bmc, serialsOf(facts, subject), detectors, state.notices);
  if (equipment) addEquipment(bmc, subject, facts, state);
  if (forDiff) {
    readDeclared(bmc, subject, facts, state);
    if (!equipment && hidesFirmware(bmc, facts, state))
      seen.state = Observation::State::NotYetObservable;
  } else {
    facts.firmware = readFirmware(bmc);
  }
  if (depth == Provider::Depth::Everything) readAllSettings(bmc, subject, facts);
}

}  // namespace

Observation observeMachine(Bmc& bmc, Provider::Depth depth) {
  Observation seen;
  MachineState state{.factsOnly = depth != Provider::Depth::Declared,
                     .credential = credentialName(bmc.session().credential())};
  try {
    readMachine(bmc, depth, seen, state);
  } catch (const PasswordChangeRequired& demand) {
    state.passwordExpired = true;
    seen = {.state = Observation::State::NotYetObservable,
            .reason = demand.what(),
            .remedy = Remedy::Apply,
            .facts = {.vendor = deviceText(bmc.session().root()["Vendor"]),
                      .model = deviceText(bmc.session().root()["Product"]),
                      .leak = seen.facts.leak}};
  } catch (const Error& error) {
    if (seen.facts.leak.empty()) throw;
    seen.state = Observation::State::Unreachable;
    seen.reason = "it leaks (" + seen.facts.leak + "), and cannot be read in full: " + error.what();
    seen.remedy = Remedy::Plan;
  }
  seen.detail = std::move(state);
  return seen;
}

}  // namespace rackform::redfish
