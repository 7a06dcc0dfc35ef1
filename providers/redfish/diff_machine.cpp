#include "providers/redfish/diff_machine.hpp"

#include <algorithm>
#include <ranges>

#include "engine/base/text.hpp"
#include "engine/contract/enum_names.hpp"
#include "providers/redfish/diff_supply_off.hpp"
#include "providers/redfish/make_steps.hpp"

namespace rackform::redfish {
namespace {

constexpr const char* kPasswordKey = "password";
constexpr Duration kQuickWrite = std::chrono::seconds(3);

void diffPassword(Differ& differ) {
  const MachineState& state = differ.state;
  if (state.credential == "declared") {
    if (state.passwordExpired) {
      differ.block(
          "the BMC demands a new password: declare one, and give this one as "
          "previousPassword or factoryPassword");
    }
    return;
  }
  Step step =
      writeStep(differ.device, kPasswordKey, verb::kPassword, "set the BMC password", kQuickWrite);
  step.expected["credential"] = state.credential;
  differ.diff.changes.push_back(
      {.key = kPasswordKey,
       .fields = {{"bmc.password", "(" + state.credential + ")", "(declared)"}},
       .write = std::move(step)});
}

void diffAccount(Differ& differ, const AccountIntent& account) {
  const auto key = "account-" + account.username;
  const auto field = "bmc.accounts." + account.username;
  Step step = writeStep(differ.device, key, verb::kAccount, "set the account " + account.username,
                        kQuickWrite);
  step.arguments["username"] = account.username;
  Change change{.key = key};
  const auto found = differ.state.accounts.find(account.username);
  if (found == differ.state.accounts.end()) {
    change.fields.push_back({field, "absent", account.role});
    step.expected["role"] = "";
  } else {
    const AccountState& seen = found->second;
    step.expected["role"] = seen.role;
    if (seen.role != account.role)
      change.fields.push_back({field + ".role", seen.role, account.role});
    if (!seen.enabled) {
      change.fields.push_back({field + ".enabled", "false", "true"});
    } else if (!seen.passwordWorks.value_or(false)) {
      change.fields.push_back(
          {field + ".password", seen.passwordWorks ? "(another)" : "(not checked)", "(declared)"});
    }
  }
  if (change.fields.empty()) return;
  change.write = std::move(step);
  differ.diff.changes.push_back(std::move(change));
}

void diffNtp(Differ& differ, const std::vector<std::string>& servers) {
  const auto& seen = differ.state.ntp;
  if (!seen && !differ.state.assumed) {
    differ.block("its BMC has no standard NTP settings; give it `bmcAccess: {ntp: null}`");
  }
  if (seen && seen->matches(servers)) return;
  Step step = writeStep(differ.device, "ntp", verb::kNtp, "set the NTP servers", kQuickWrite);
  step.arguments["servers"] = joined(servers, "\n");
  FieldChange field{"bmc.ntp", {}, NtpState{.servers = servers, .enabled = true}.text()};
  if (seen) field.from = step.expected["servers"] = seen->text();
  differ.diff.changes.push_back(
      {.key = "ntp", .fields = {std::move(field)}, .write = std::move(step)});
}

/// Has a host that was shut down for an aux power cycle get that before it starts again.
bool finishAuxCycle(Differ& differ) {
  if (!differ.state.unfinished.owesAuxCycle || differ.presentPower() != Power::Off ||
      differ.finalPower() != Power::On ||
      std::ranges::count(differ.diff.changes, Activation::AuxCycle, &Change::activation) > 0) {
    return false;
  }
  differ.diff.changes.push_back({.key = "aux-cycle",
                                 .fields = {{"auxPower", "shut down for a cycle", "cycled"}},
                                 .activation = Activation::AuxCycle});
  return true;
}

void diffPower(Differ& differ) {
  const auto& facts = differ.facts;
  if (differ.intent.power && !facts.power && !differ.state.assumed) {
    differ.block("it shows no power state to manage");
    return;
  }
  const Power wanted = differ.finalPower();
  Change change{.key = kPowerKey, .leavesHost = wanted};
  if (wanted != differ.presentPower()) {
    change.fields = {
        {"power", std::string(enumName(differ.presentPower())), std::string(enumName(wanted))}};
  }
  if (differ.state.assumed && wanted == Power::Off) change.fields.front().from.reset();
  const bool on = differ.startsHost() || differ.presentPower() == Power::On;
  if (wanted == Power::Off && on) {
    change.write = powerOffStep(differ.site, differ.device, change.key);
    change.disturbs = true;
    change.rackWide = differ.device.role == Role::Switch;
    if (isEquipment(differ.device)) change.needs = needsOfSwitchingOff(differ);
    if (change.fields.empty())
      differ.diff.notices.emplace_back("it is powered on for its firmware, and off again");
  } else if (wanted == Power::On && !on) {
    change.write = powerOnStep(differ.site, differ.device, change.key, false);
  } else if (change.fields.empty()) {
    return;
  }
  if (change.write && !differ.state.switchable)
    differ.block("it offers no CoolingUnit.SetMode action, so switch it by hand");
  for (const auto* prefix : {kFirmwareKey, "bios", "boot-order"}) {
    std::ranges::copy(differ.keys(prefix), std::back_inserter(change.afterActive));
  }
  differ.diff.changes.push_back(std::move(change));
}

/// Everything follows the password, and expects the unit that was seen.
void finishChanges(Differ& differ) {
  for (auto* changes : {&differ.diff.changes, &differ.diff.afterBoot}) {
    for (auto& change : *changes) {
      if (change.key != kPasswordKey) change.afterWritten.emplace_back(kPasswordKey);
      if (change.write && !differ.state.assumed)
        change.write->expected["serial"] = differ.facts.serial;
    }
  }
}

}  // namespace

void Differ::block(std::string reason) {
  if (!diff.obstacle) diff.obstacle = {Outcome::Blocked, std::move(reason), Remedy::Explain};
}

Power Differ::presentPower() const {
  return facts.power.value_or(state.assumed && intent.power == Power::On ? Power::Off : Power::On);
}

Power Differ::finalPower() const {
  return intent.power.value_or(state.unfinished.resumePower.value_or(presentPower()));
}

std::vector<std::string> Differ::keys(std::string_view prefix) const {
  std::vector<std::string> found;
  for (const auto& change : diff.changes) {
    if (change.key.starts_with(prefix)) found.push_back(change.key);
  }
  return found;
}

bool Differ::startsHost() const {
  return std::ranges::any_of(diff.changes, [](const Change& change) {
    return change.activation >= Activation::Reboot || change.leavesHost == Power::On;
  });
}

Diff diffMachine(const Site& site, const Device& device, const Observation& seen) {
  const auto& state = std::any_cast<const MachineState&>(seen.detail);
  Differ differ{site,       device, site.machines.at(device.name),
                seen.facts, state,  {.obstacle = state.hazard, .notices = state.notices}};
  if (state.factsOnly) return std::move(differ.diff);
  diffPassword(differ);
  if (seen.state == Observation::State::NotYetObservable) {
    if (!state.passwordExpired) {
      if (!finishAuxCycle(differ)) powerUp(differ).fields = {{"power", "Off", "On"}};
      finishChanges(differ);
    }
    return std::move(differ.diff);
  }

  for (const auto& account : differ.intent.accounts) diffAccount(differ, account);
  if (differ.intent.ntpServers) diffNtp(differ, *differ.intent.ntpServers);
  diffLeakPolicy(differ);
  std::vector<std::string> setUp;
  for (const auto& change : differ.diff.changes) {
    if (change.write && change.key != kPasswordKey) setUp.push_back(change.write->id);
  }
  const auto setUpChanges = differ.diff.changes.size();
  diffFirmware(differ);
  diffBios(differ);
  diffBootOrder(differ);
  finishAuxCycle(differ);
  diffPower(differ);
  diffGpuCap(differ);
  // These take seconds, and would otherwise queue behind an hour of flashes for the BMC's one
  // write.
  for (auto& change : differ.diff.changes | std::views::drop(setUpChanges)) {
    if (change.write) change.write->afterEnd = setUp;
  }
  finishChanges(differ);
  return std::move(differ.diff);
}

}  // namespace rackform::redfish
