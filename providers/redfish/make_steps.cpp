#include "providers/redfish/make_steps.hpp"

#include "engine/contract/enum_names.hpp"
#include "providers/redfish/machine_state.hpp"

namespace rackform::redfish {

using namespace std::chrono_literals;

namespace {

/// A device, and the active ones that lose all power when it does.
std::vector<std::string> withThoseFedBy(const Site& site, const Device& device) {
  std::vector<std::string> names{device.name};
  const bool shelf = device.role == Role::PowerShelf;
  for (const Role role : {Role::Compute, Role::Switch, Role::Dpu}) {
    if (!shelf && role != Role::Dpu) continue;
    for (const Device* other : site.inventory.devicesIn(device.rack, role)) {
      if (other->lifecycle == Lifecycle::Active && (shelf || other->parent == device.name))
        names.push_back(other->name);
    }
  }
  return names;
}

Step supplyStep(const Device& device, const std::string& name, Power to) {
  const bool shelf = device.role == Role::PowerShelf;
  const auto summary = std::string(shelf ? "switch its outputs " : "switch the cooling ") +
                       (to == Power::On ? "on" : "off");
  Step step = writeStep(device, name, verb::kSupply, summary, shelf || to == Power::Off ? 5s : 20s);
  step.arguments["to"] = enumName(to);
  step.boots = to == Power::On;
  return step;
}

}  // namespace

Step writeStep(const Device& device, const std::string& name, const char* verb, std::string summary,
               Duration estimate) {
  return {.id = device.name + "/" + name,
          .owner = kProviderName,
          .verb = verb,
          .summary = std::move(summary),
          .targets = {device.name},
          .claims = {{.pool = "writes to " + device.name}},
          .estimate = estimate};
}

Step verifyStep(const Step& write, const char* verb, std::string summary) {
  return {.id = write.id + "/verify",
          .owner = kProviderName,
          .verb = verb,
          .summary = std::move(summary),
          .targets = write.targets,
          .arguments = write.arguments,
          .estimate = 2s,
          .writes = false};
}

Step powerOnStep(const Site& site, const Device& device, const std::string& name, bool awaitBoot) {
  if (isEquipment(device)) return supplyStep(device, name, Power::On);
  awaitBoot = awaitBoot && device.role != Role::Switch;  // Its BMC shows no progress.
  // With an image, the wait ends where the network boot begins.
  const Duration boot = site.machines.at(device.name).image ? 130s : 200s;
  Step step = writeStep(device, name, verb::kPower, awaitBoot ? "power on and boot" : "power on",
                        awaitBoot ? boot : 5s);
  step.boots = true;
  step.arguments["to"] = enumName(Power::On);
  if (awaitBoot) step.arguments["awaitBoot"] = "true";
  if (!device.rack.empty()) {
    step.claims.push_back({.pool = "power-on in " + device.rack,
                           .capacity = site.rollout.powerOnBatch,
                           .span = Claim::Span::Start,
                           .atLeast = site.rollout.powerOnInterval});
  }
  return step;
}

Step powerOffStep(const Site& site, const Device& device, const std::string& name, bool atOnce) {
  Step step = isEquipment(device)
                  ? supplyStep(device, name, Power::Off)
                  : writeStep(device, name, verb::kPower, atOnce ? "force off" : "shut down",
                              atOnce ? 5s : 45s);
  step.arguments["to"] = enumName(Power::Off);
  if (atOnce) step.arguments["atOnce"] = "true";
  const bool shelf = device.role == Role::PowerShelf;
  step.disruption = shelf ? Activation::AuxCycle : Activation::Reboot;
  step.cuts = shelf ? withThoseFedBy(site, device) : std::vector{device.name};
  return step;
}

Step locateStep(const Device& device, bool lit) {
  Step step = writeStep(device, "locate", verb::kLocate,
                        lit ? "light the identify LED" : "clear the identify LED", 2s);
  step.arguments["lit"] = lit ? "true" : "false";
  return step;
}

Step bootOnceStep(const Device& device, NetworkBoot from) {
  const bool http = from == NetworkBoot::Http;
  Step step = writeStep(device, "boot-once", verb::kBootOnce,
                        http ? "boot once by HTTP" : "boot once by PXE", 3s);
  step.arguments["target"] = http ? "UefiHttp" : "Pxe";
  return step;
}

// A reboot is a shutdown and a power-on: the power state shows how far it got, so that a crash
// never leads to a second one. ForceRestart can also hang a host.
std::vector<Step> activationSteps(const Site& site, const Device& device, Activation activation,
                                  std::optional<Power> host, const std::string& prefix, int cycle) {
  if (activation == Activation::BmcRestart) {
    Step restart = writeStep(device, "", verb::kRestartBmc, "restart the BMC", 3min);
    restart.id = prefix + "/restart-bmc";
    restart.disruption = activation;
    restart.cuts = {device.name};
    return {restart};
  }
  std::vector<Step> steps;
  const auto append = [&](Step step, const char* name) -> Step& {
    step.id = prefix + "/" + name;
    step.completes = !steps.empty();
    if (!steps.empty()) {
      step.after = {steps.front().id};
    } else if (host) {
      step.expected["power"] = enumName(*host);
      if (!site.machines.at(device.name).power) step.arguments["resumeTo"] = enumName(*host);
    }
    return steps.emplace_back(std::move(step));
  };
  if (host != Power::Off) append(powerOffStep(site, device, ""), "off");
  if (activation == Activation::AuxCycle) {
    if (!steps.empty() && !bundlesFor(site, device, Route::Host).empty())
      steps.front().arguments["forAuxCycle"] = "true";
    Step& aux = append(writeStep(device, "", verb::kAuxCycle, "cycle aux power", 5min), "aux");
    aux.arguments["cycle"] = std::to_string(cycle);
    aux.disruption = activation;
    aux.cuts = withThoseFedBy(site, device);
  }
  const auto before = steps.size();
  Step& on = append(powerOnStep(site, device, "", true), "on");
  // A host that we shut down comes back even if the aux cycle is refused.
  if (before == 2) on.afterEnd = {prefix + "/aux"};
  return steps;
}

}  // namespace rackform::redfish
