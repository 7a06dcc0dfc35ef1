// The identify LED, and one boot from the network.

#include <algorithm>

#include "providers/redfish/read_settings.hpp"
#include "providers/redfish/steps.hpp"

namespace rackform::redfish {
namespace {

bool hasLed(JsonView resource) {
  return resource["LocationIndicatorActive"].exists() || resource["IndicatorLED"].exists();
}

json::value resourceWithLed(Bmc& bmc) {
  json::value own = isEquipment(bmc.device()) ? bmc.equipment() : bmc.system();
  if (hasLed(own)) return own;
  for (const auto& uri : bmc.memberUris(bmc.rootLink("Chassis"))) {
    if (auto chassis = bmc.find(uri); chassis && hasLed(*chassis)) return std::move(*chassis);
  }
  throw Error("it offers no identify LED");
}

/// It harms nothing, and is most wanted on a device that is in trouble, so no hazard stops it.
Report checkLocate(const Call& call) {
  const json::value resource = resourceWithLed(call.bmc);
  const JsonView view = resource;
  const bool lit =
      view["LocationIndicatorActive"].boolean().value_or(view["IndicatorLED"].view() != "Off");
  if (lit == (call.argument("lit") == "true")) return Report::done();
  return Report::ready({}, lit ? "the LED is still lit" : "the LED is still dark");
}

Report startLocate(const Call& call) {
  const json::value resource = resourceWithLed(call.bmc);
  const JsonView view = resource;
  const bool lit = call.argument("lit") == "true";
  if (view["LocationIndicatorActive"].exists()) {
    call.bmc.patch(linkIn(view), {{"LocationIndicatorActive", lit}});
    return Report::done();
  }
  const auto allowed = view["IndicatorLED@Redfish.AllowableValues"].texts();
  const char* on = allowed.empty() || std::ranges::count(allowed, "Lit") > 0 ? "Lit" : "Blinking";
  call.bmc.patch(linkIn(view), {{"IndicatorLED", lit ? on : "Off"}});
  return Report::done();
}

bool showsOverride(const Call& call, JsonView resource) {
  return resource["Boot"]["BootSourceOverrideEnabled"].view() == "Once" &&
         resource["Boot"]["BootSourceOverrideTarget"].view() == call.argument("target");
}

Report checkBootOnce(const Call& call) {
  const json::value system = call.bmc.system();
  // A settings resource may go on showing an override that a boot has used up, so only our own
  // write counts.
  if (call.attempt.writes > 0 &&
      (showsOverride(call, system) ||
       showsOverride(call, call.bmc.find(settingsUriOf(call.bmc, system)).value_or(nullptr)))) {
    return Report::done();
  }
  return call.readyIfSafe(system, {},
                          "the BMC does not keep the boot override " + call.argument("target"));
}

Report startBootOnce(const Call& call) {
  const json::value system = call.bmc.system();
  const auto settings = settingsUriOf(call.bmc, system);
  const json::object boot{{"BootSourceOverrideEnabled", "Once"},
                          {"BootSourceOverrideTarget", call.argument("target")}};
  call.bmc.patch(settings.empty() ? linkIn(system) : settings, {{"Boot", boot}});
  return Report::done();
}

}  // namespace

const Verb kLocateVerb{checkLocate, startLocate};
const Verb kBootOnceVerb{checkBootOnce, startBootOnce};

}  // namespace rackform::redfish
