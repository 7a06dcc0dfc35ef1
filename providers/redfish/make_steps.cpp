#include "providers/redfish/make_steps.hpp"

#include "engine/contract/enum_names.hpp"
#include "providers/redfish/machine_state.hpp"

namespace rackform::redfish {

using namespace std::chrono_literals;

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
  Step step = writeStep(device, name, verb::kPower, awaitBoot ? "power on and boot" : "power on",
                        awaitBoot ? 4min : Duration(5s));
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

Step powerOffStep(const Device& device, const std::string& name) {
  Step step = writeStep(device, name, verb::kPower, "shut down", 45s);
  step.arguments["to"] = enumName(Power::Off);
  step.disruption = Activation::Reboot;
  step.cuts = {device.name};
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
  if (host != Power::Off) append(powerOffStep(device, ""), "off");
  if (activation == Activation::AuxCycle) {
    Step& aux = append(writeStep(device, "", verb::kAuxCycle, "cycle aux power", 5min), "aux");
    aux.arguments["cycle"] = std::to_string(cycle);
    aux.disruption = activation;
    aux.cuts = {device.name};
  }
  const auto before = steps.size();
  Step& on = append(powerOnStep(site, device, "", true), "on");
  // A host that we shut down comes back even if the aux cycle is refused.
  if (before == 2) on.afterEnd = {prefix + "/aux"};
  return steps;
}

}  // namespace rackform::redfish
