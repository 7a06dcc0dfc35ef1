// BIOS attributes and the boot order: written as pending, and verified after the boot.

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/text.hpp"
#include "providers/redfish/make_steps.hpp"
#include "providers/redfish/read_settings.hpp"
#include "providers/redfish/steps.hpp"

namespace rackform::redfish {
namespace {

/// How a BIOS stands to a step's attributes.
struct BiosGap {
  BiosState bios;
  Values unwritten;  // The next boot would not give these their value.
  std::vector<std::string> inactive;
};

BiosGap biosGap(const Call& call, JsonView system) {
  const Values declared = withPrefix(call.step.arguments, kSet);
  auto bios = readBios(call.bmc, system, &declared);
  if (!bios) throw Unreachable("it shows no BIOS settings", {});
  BiosGap gap{std::move(*bios)};
  for (const auto& [name, text] : declared) {
    const auto current = gap.bios.current.find(name);
    if (current == gap.bios.current.end()) throw Error("its BIOS has no attribute " + name);
    const auto wanted = asBiosType(text, current->second.type);
    if (!wanted) throw Error(fmt::format("its BIOS attribute {} does not take '{}'", name, text));
    const auto pending = gap.bios.pending.find(name);
    if ((pending == gap.bios.pending.end() ? current->second.text : pending->second) != *wanted) {
      gap.unwritten[name] = *wanted;
    }
    if (current->second.text != *wanted) {
      gap.inactive.push_back(fmt::format("{} is {}, not {}", name, current->second.text, *wanted));
    }
  }
  return gap;
}

void forgetBoot(const Bmc& bmc) {
  editUnfinished(bmc, [](Unfinished& unfinished) { unfinished.bootedAt.reset(); });
}

/// Firmware applies settings some way into the boot. One that is no longer pending gets less time.
Report awaitSettings(const Call& call, bool stillPending, const std::string& gap) {
  using namespace std::chrono_literals;
  const auto waited = call.sinceFirstLook();
  if (waited < (stillPending ? kLongestBoot : 1min)) {
    return Report::waiting(std::clamp<Duration>(waited / 4, 1s, 20s),
                           "waiting for the boot to apply it");
  }
  forgetBoot(call.bmc);
  return Report::failed("the setting did not stick: after the boot, " + gap);
}

Report checkBios(const Call& call) {
  const json::value system = call.bmc.system();
  const BiosGap gap = biosGap(call, system);
  if (gap.unwritten.empty() && gap.inactive.empty()) {
    // Success would let the reboot follow, which it no longer needs.
    for (const auto& [name, value] : gap.bios.current) {
      if (auto moved = call.movedOn(kWas + name, "bios." + name, value.text)) return *moved;
    }
  }
  // Without a settings resource, nothing shows until the verification after the boot.
  if (gap.unwritten.empty() || (call.finished() && gap.bios.settingsUri.empty()))
    return Report::done();
  for (const auto& [name, wanted] : gap.unwritten) {
    const auto& current = gap.bios.current.at(name).text;
    if (current == wanted) continue;
    if (auto moved = call.movedOn(kWas + name, "bios." + name, current)) return *moved;
  }
  return call.readyIfSafe(system, {}, "the BMC does not keep " + gap.unwritten.begin()->first);
}

Report startBios(const Call& call) {
  const BiosGap gap = biosGap(call, call.bmc.system());
  json::object attributes;
  for (const auto& [name, wanted] : gap.unwritten) {
    const bool text = gap.bios.current.at(name).type == BiosValue::Type::Text;
    attributes[name] = text ? json::value(wanted) : json::parse(wanted);
  }
  json::object body;
  body["Attributes"] = std::move(attributes);
  // On iDRAC this also creates the job that applies them.
  if (gap.bios.wantsApplyTime)
    body["@Redfish.SettingsApplyTime"] = json::object{{"ApplyTime", "OnReset"}};
  forgetBoot(call.bmc);
  call.bmc.patch(gap.bios.settingsUri.empty() ? gap.bios.uri : gap.bios.settingsUri, body);
  return Report::done();
}

Report verifyBios(const Call& call) {
  const BiosGap gap = biosGap(call, call.bmc.system());
  if (gap.inactive.empty()) return Report::done();
  return awaitSettings(call, gap.unwritten.empty() || gap.bios.settingsUri.empty(),
                       joined(gap.inactive, "; "));
}

struct BootGap {
  BootState boot;
  std::vector<std::string> wanted;
};

BootGap bootGap(const Call& call, JsonView system) {
  auto boot = readBoot(call.bmc, system);
  if (!boot) throw Unreachable("it shows no boot order", {});
  auto wanted = arrangeBoot(*boot, split(call.argument("entries"), '\n'));
  // With the options gone, any order would pass.
  const auto absent = split(call.argument("absent"), '\n');
  for (const auto& entry : wanted.unmatched) {
    if (std::ranges::count(absent, entry) == 0)
      throw Unreachable("it no longer shows a boot option for '" + entry + "'", {});
  }
  return {std::move(*boot), std::move(wanted.order)};
}

Report checkBootOrder(const Call& call) {
  const json::value system = call.bmc.system();
  const auto [boot, wanted] = bootGap(call, system);
  if (auto moved = call.movedOn("order", "the boot order", joined(boot.order, " "))) return *moved;
  const bool inPlace = settingsUriOf(call.bmc, system).empty()
                           ? boot.order == wanted || call.finished()
                           : readPendingBootOrder(call.bmc, system) == wanted;
  // Some BMCs empty their settings resource when a write takes effect at once.
  if (inPlace || (boot.order == wanted && call.argument("revert").empty())) return Report::done();
  return call.readyIfSafe(system, {}, "the BMC does not keep the boot order");
}

Report startBootOrder(const Call& call) {
  const json::value system = call.bmc.system();
  json::object boot;
  boot["BootOrder"] = jsonArray(bootGap(call, system).wanted);
  const auto settings = settingsUriOf(call.bmc, system);
  editUnfinished(call.bmc, [](Unfinished& unfinished) {
    unfinished.bootedAt.reset();
    unfinished.wroteBootOrder = true;
  });
  call.bmc.patch(settings.empty() ? linkIn(system) : settings, {{"Boot", boot}});
  return Report::done();
}

Report verifyBootOrder(const Call& call) {
  const auto [boot, wanted] = bootGap(call, call.bmc.system());
  if (boot.order != wanted)
    return awaitSettings(call, true, "the order starts " + joined(describeBoot(boot), ", "));
  editUnfinished(call.bmc, [](Unfinished& unfinished) { unfinished.wroteBootOrder = false; });
  return Report::done();
}

}  // namespace

const Verb kBiosVerb{checkBios, startBios};
const Verb kVerifyBiosVerb{verifyBios};
const Verb kBootOrderVerb{checkBootOrder, startBootOrder};
const Verb kVerifyBootOrderVerb{verifyBootOrder};

}  // namespace rackform::redfish
