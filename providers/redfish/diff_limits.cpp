// The GPUs' power cap, and the BMC's own reaction to a leak.

#include <fmt/format.h>

#include <algorithm>

#include "providers/redfish/diff_machine.hpp"
#include "providers/redfish/make_steps.hpp"

namespace rackform::redfish {

using namespace std::chrono_literals;

void diffLeakPolicy(Differ& differ) {
  const auto wanted = differ.intent.powerOffOnLeak;
  const auto& seen = differ.state.leakPolicy;
  if (!wanted || (seen && seen->enabled == *wanted)) return;
  if (!seen && !differ.state.assumed) {
    if (*wanted) {
      differ.diff.notices.emplace_back(
          "its BMC has no leak detection policy, so it will not power off by itself on a leak");
    }
    return;
  }
  Step step = writeStep(differ.device, "leak-policy", verb::kLeakPolicy, "set the leak policy", 3s);
  FieldChange field{"powerOffOnLeak", {}, fmt::format("{}", *wanted)};
  if (seen) field.from = fmt::format("{}", seen->enabled);
  step.arguments["enabled"] = field.to;
  differ.diff.changes.push_back(
      {.key = "leak-policy", .fields = {std::move(field)}, .write = std::move(step)});
}

void diffGpuCap(Differ& differ) {
  if (!differ.intent.gpuPowerCapWatts) return;
  const int watts = *differ.intent.gpuPowerCapWatts;
  const auto& caps = differ.state.gpuCaps;
  if (auto why = whyOutOfRange(caps, watts); !why.empty()) differ.block(std::move(why));
  if (differ.finalPower() == Power::Off) {
    differ.diff.notices.emplace_back(
        "it stays off, so its GPU power cap waits for an apply that finds it on");
    return;
  }
  // A plain power-on does not wait for the boot, so this step does.
  const bool waits = differ.presentPower() == Power::Off &&
                     std::ranges::none_of(differ.diff.changes, [](const Change& other) {
                       return other.activation >= Activation::Reboot || other.key == kPowerUpKey;
                     });
  Step step = writeStep(differ.device, "gpu-power-cap", verb::kGpuCap, "cap the GPUs' power",
                        waits ? 125s : 5s);
  step.arguments["watts"] = std::to_string(watts);
  Change change{.key = "gpu-power-cap",
                .fields = {{"gpuPowerCap", {}, std::to_string(watts)}},
                .write = std::move(step),
                .afterActive = {kPowerUpKey, kPowerKey},
                .lostAtBoot = true};
  const bool shown = allGpusShow(differ.device, caps);
  if (shown && std::ranges::count(caps, watts, &GpuCap::watts) == std::ssize(caps)) {
    change.fields[0].from = "(lost at the boot)";
    differ.diff.afterBoot.push_back(std::move(change));
    return;
  }
  if (shown) {
    change.fields[0].from = capsText(caps);
  } else if (differ.facts.power == Power::On) {
    differ.diff.notices.emplace_back("not all its GPUs show a power cap; the apply waits for them");
  }
  differ.diff.changes.push_back(std::move(change));
}

}  // namespace rackform::redfish
