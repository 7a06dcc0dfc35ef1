// The GPUs' power cap, and the BMC's own reaction to a leak.

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/text.hpp"
#include "providers/redfish/read_identity.hpp"
#include "providers/redfish/read_settings.hpp"
#include "providers/redfish/steps.hpp"

namespace rackform::redfish {
namespace {

constexpr Duration kGpusShowWithin = std::chrono::minutes(15);

Report awaitGpus(const Call& call, const std::string& otherwise) {
  using namespace std::chrono_literals;
  if (call.sinceFirstLook() < kGpusShowWithin) {
    return Report::waiting(std::clamp<Duration>(call.sinceFirstLook() / 4, 10s, 30s),
                           "waiting for the GPUs to show");
  }
  return Report::failed(fmt::format("the GPU power cap is not set: after {}, {}",
                                    formatDuration(kGpusShowWithin), otherwise));
}

Report checkGpuCap(const Call& call) {
  const json::value system = call.bmc.system();
  if (powerOf(system) != Power::On)
    return Report::movedOn("the host is off, and its GPUs take a power cap only while it is on");
  // What the GPUs show this early may be left over from before the boot, or be undone by it.
  if (const auto boot = bootProgressOf(system); boot.phase == BootProgress::Phase::Initialising)
    return awaitGpus(call, "its last boot stage is " + boot.stage);
  const auto caps = readGpuCaps(call.bmc);
  if (!allGpusShow(call.bmc.device(), caps))
    return awaitGpus(call, fmt::format("it shows the cap of {}", counted(caps.size(), "GPU")));
  const int watts = std::stoi(call.argument("watts"));
  if (std::ranges::count(caps, watts, &GpuCap::watts) == std::ssize(caps)) return Report::done();
  if (auto why = whyOutOfRange(caps, watts); !why.empty())
    return Report::ended({Outcome::Blocked, std::move(why), Remedy::Explain});
  return call.readyIfSafe(system, {}, "the cap still reads " + capsText(caps));
}

/// One setting in a request for each GPU. Any part of it may be sent again without harm.
Report startGpuCap(const Call& call) {
  const int watts = std::stoi(call.argument("watts"));
  for (const auto& cap : readGpuCaps(call.bmc)) {
    if (cap.watts == watts) continue;
    call.bmc.patch(cap.uri, {{"PowerLimitWatts", json::object{{"SetPoint", watts}}}});
  }
  return Report::done();
}

LeakPolicy requireLeakPolicy(Bmc& bmc) {
  auto policy = readLeakPolicy(bmc);
  if (!policy) throw Unreachable("it no longer shows a leak detection policy", {});
  return std::move(*policy);
}

Report checkLeakPolicy(const Call& call) {
  const bool enabled = requireLeakPolicy(call.bmc).enabled;
  if (enabled == (call.argument("enabled") == "true")) return Report::done();
  return call.readyIfSafe(call.bmc.system(), {},
                          enabled ? "the policy is still enabled" : "the policy is still disabled");
}

Report startLeakPolicy(const Call& call) {
  call.bmc.patch(requireLeakPolicy(call.bmc).uri,
                 {{"PolicyEnabled", call.argument("enabled") == "true"}});
  return Report::done();
}

}  // namespace

const Verb kGpuCapVerb{checkGpuCap, startGpuCap};
const Verb kLeakPolicyVerb{checkLeakPolicy, startLeakPolicy};

}  // namespace rackform::redfish
