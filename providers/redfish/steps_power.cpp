// The host's power, and the two resets that take the BMC down with them.

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/text.hpp"
#include "engine/contract/enum_names.hpp"
#include "providers/redfish/read_identity.hpp"
#include "providers/redfish/read_settings.hpp"
#include "providers/redfish/steps.hpp"

namespace rackform::redfish {
namespace {

using namespace std::chrono_literals;

constexpr const char* kGraceful = "GracefulShutdown";
constexpr const char* kForceOff = "ForceOff";
constexpr Duration kLongestShutdown = 5min;
constexpr Duration kResendAfter = 1min;
constexpr Duration kUsualHmcLag = 3min;
constexpr Duration kSettleBeforeAux = 20s;
/// A reset that shows no sign of having happened is taken on trust after this; versions judge it.
constexpr Duration kUsualBmcOutage = 3min;
constexpr Duration kLongestBmcOutage = 15min;

/// When a tray gets standby power its BMC answers first, and drops a power-on until the HMC is up.
bool awaitsHmc(const Call& call) {
  Bmc& bmc = call.bmc;
  const auto service = bmc.rootLink("UpdateService");
  if (bmc.device().role != Role::Compute || service.empty() ||
      call.sinceFirstLook() >= kUsualHmcLag)
    return false;
  const auto inventory = bmc.memberUris(service + "/FirmwareInventory");
  return !inventory.empty() && std::ranges::none_of(inventory, [](const std::string& uri) {
    return lastSegment(uri).starts_with("HGX_");
  });
}

// The token is the reset type to send, and "sent <type>" once the BMC has taken it.

Report checkPower(const Call& call) {
  const json::value system = call.bmc.system();
  const auto state = deviceText(JsonView(system)["PowerState"]);
  if (const auto power = powerOf(system)) {
    if (auto moved = call.movedOn("power", "power", std::string(enumName(*power)))) return *moved;
  }
  if (call.attempt.stage == Attempt::Stage::InDoubt) return call.keepPolling();
  if (state == call.argument("to")) return powerReached(call);
  const bool atOnce = !call.argument("atOnce").empty();
  if (!atOnce && state.starts_with("Powering") && call.sinceFirstLook() < kLongestShutdown) {
    return Report::waiting(5s, "it is " + state);
  }
  if (call.argument("to") == "On" && awaitsHmc(call))
    return Report::waiting(15s, "waiting for the HMC to start");
  const bool overdue = call.attempt.token.ends_with(kForceOff) ||
                       call.attempt.token == fmt::format("sent {}", kGraceful);
  const char* off = atOnce || overdue ? kForceOff : kGraceful;
  return call.readyIfSafe(system, call.argument("to") == "On" ? "On" : off, "it is still " + state);
}

Report startPower(const Call& call) {
  Bmc& bmc = call.bmc;
  const json::value system = bmc.system();
  const JsonView action = JsonView(system)["Actions"]["#ComputerSystem.Reset"];
  if (!action["target"].exists()) return Report::failed("its system has no reset action");
  std::string type = call.attempt.token;
  if (const auto allowed = allowedResets(bmc, action);
      !allowed.empty() && std::ranges::count(allowed, type) == 0) {
    type = type == "On" ? "ForceOn" : kForceOff;
  }
  rememberPower(call);
  if (call.argument("to") == "On") {
    const Time now = bmc.context().clock.now();
    editUnfinished(bmc, [&](Unfinished& unfinished) {
      unfinished.bootedAt = now;
      unfinished.owesAuxCycle = false;
    });
  } else if (!call.argument("forAuxCycle").empty()) {
    editUnfinished(bmc, [](Unfinished& unfinished) { unfinished.owesAuxCycle = true; });
  }
  const auto path = bmc.session().link().pathOf(action["target"].view());
  const Reply reply = bmc.session().send(
      {.method = "POST", .path = path, .body = json::serialize(json::object{{"ResetType", type}})});
  // iDRAC answers 409 when the host is already there.
  if (!reply.ok() && reply.status() != 409) {
    return Report::failed(fmt::format("POST {} answered {}", path, reply.describe()));
  }
  return Report::running("sent " + type, 1s, type == kForceOff ? "forcing it off" : "");
}

Report awaitBoot(const Call& call, const BootProgress& progress) {
  using Phase = BootProgress::Phase;
  const MachineIntent& intent = call.bmc.intent();
  // An image's own steps wait for the network boot.
  if (progress.phase == Phase::Unreported || progress.phase == Phase::Booted ||
      (progress.phase == Phase::Initialised && intent.image)) {
    return Report::done();
  }
  if (call.sinceStart() < kLongestBoot) return call.keepPolling("booting");
  // A new tray may have no system to boot, which is no failure where none is expected.
  if (progress.phase == Phase::Unknown || (progress.phase == Phase::Initialised && !intent.host))
    return Report::done();
  return Report::failed(fmt::format("it did not boot within {}; its last boot stage is {}",
                                    formatDuration(kLongestBoot), progress.stage));
}

Report pollPower(const Call& call) {
  const json::value system = call.bmc.system();
  const auto state = deviceText(JsonView(system)["PowerState"]);
  if (state != call.argument("to")) {
    const bool underWay =
        state.starts_with("Powering") || call.attempt.token == fmt::format("sent {}", kGraceful);
    if (call.sinceStart() < (underWay ? kLongestShutdown : kResendAfter)) return call.keepPolling();
    return Report::ready(
        {}, fmt::format("it is still {} after {}", state, formatDuration(call.sinceStart())));
  }
  if (call.argument("awaitBoot").empty()) return Report::done();
  return awaitBoot(call, bootProgressOf(system));
}

// A BMC reset leaves no task behind. Its token holds what shows that it has happened: the BMC's
// last reset time beforehand, and how many inventory entries must come back.

struct ResetToken {
  bool sent = false;
  std::string inventorySize;
  std::string lastReset;

  static ResetToken from(const std::string& text) {
    auto parts = split(text, '\n');
    parts.resize(3);
    return {parts[0] == "sent", parts[1], parts[2]};
  }
  std::string text() const {
    return joined({sent ? "sent" : "due", inventorySize, lastReset}, "\n");
  }
};

Report readyToReset(const Call& call, JsonView system) {
  const ResetToken token{false, std::to_string(readFirmware(call.bmc).size()),
                         lastBmcReset(call.bmc)};
  return call.readyIfSafe(system, token.text(), "the BMC did not restart");
}

Report resetSent(const Call& call) {
  auto token = ResetToken::from(call.attempt.token);
  token.sent = true;
  return Report::running(token.text(), 10s, "waiting for the BMC to come back");
}

Report pollReset(const Call& call) {
  const auto token = ResetToken::from(call.attempt.token);
  const auto waited = call.sinceStart();
  try {
    if (lastBmcReset(call.bmc) == token.lastReset) {
      if (waited < kUsualBmcOutage) return call.keepPolling();
      // With no reset time to go by, a request in doubt is taken as sent rather than sent twice.
      if (!token.sent && !token.lastReset.empty()) return Report::ready();
    }
    // The HMC comes back later than the BMC.
    const auto inventory = readFirmware(call.bmc).size();
    if (inventory < std::stoul(token.inventorySize) && waited < kLongestBmcOutage) {
      return call.keepPolling("waiting for its firmware inventory to fill");
    }
  } catch (const Unreachable& error) {
    if (!error.details().transient) throw;
    const Duration pause = error.details().retryAfter.value_or(0s);
    if (waited + pause >= kLongestBmcOutage) {
      return Report::failed(fmt::format("the BMC does not come back within {}: {}",
                                        formatDuration(kLongestBmcOutage), error.what()));
    }
    Report down = call.keepPolling("waiting for the BMC to come back");
    down.delay = std::max(down.delay, pause);
    return down;
  }
  return Report::done();
}

Report checkAuxCycle(const Call& call) {
  if (call.finished()) {
    const int cycle = std::stoi(call.argument("cycle"));
    editUnfinished(call.bmc, [&](Unfinished& unfinished) {
      unfinished.owesAuxCycle = false;
      for (auto& [role, bundle] : unfinished.staged)
        bundle.auxCycles = std::max(bundle.auxCycles, cycle);
    });
    return Report::done();
  }
  if (!call.fresh()) return call.keepPolling();
  if (call.sinceFirstLook() < kSettleBeforeAux) {
    return Report::waiting(kSettleBeforeAux - call.sinceFirstLook(), {});
  }
  const json::value system = call.bmc.system();
  if (JsonView(system)["PowerState"].view() != "Off") {
    return Report::movedOn("the host is on, and the plan expected it off");
  }
  return readyToReset(call, system);
}

Report startAuxCycle(const Call& call) {
  Bmc& bmc = call.bmc;
  const Builder* layout = bmc.layout();
  const auto chassis =
      bmc.find(layout != nullptr ? bmc.chassisUri(layout->auxPowerChassis) : "").value_or(nullptr);
  const JsonView target =
      JsonView(chassis)["Actions"]["Oem"]["#NvidiaChassis.AuxPowerReset"]["target"];
  if (!target.exists()) return Report::failed("it offers no aux power reset");
  rememberPower(call);
  bmc.post(target.text(), {{"ResetType", "AuxPowerCycle"}});
  return resetSent(call);
}

Report checkRestartBmc(const Call& call) {
  if (call.finished()) return Report::done();
  return call.fresh() ? readyToReset(call, call.bmc.system()) : call.keepPolling();
}

Report startRestartBmc(const Call& call) {
  const json::value manager = call.bmc.get(call.bmc.managerUri());
  const JsonView target = JsonView(manager)["Actions"]["#Manager.Reset"]["target"];
  if (!target.exists()) return Report::failed("its BMC offers no reset");
  call.bmc.post(target.text(), {{"ResetType", "GracefulRestart"}});
  return resetSent(call);
}

}  // namespace

void rememberPower(const Call& call) {
  const auto resumeTo = call.argument("resumeTo");
  if (resumeTo.empty()) return;
  editUnfinished(call.bmc, [&](Unfinished& unfinished) {
    if (!unfinished.resumePower) unfinished.resumePower = enumNamed<Power>(resumeTo);
  });
}

Report powerReached(const Call& call) {
  rememberPower(call);  // Again: a plan that saw the power still unchanged has dropped the note.
  editUnfinished(call.bmc, [&](Unfinished& unfinished) {
    if (unfinished.resumePower == enumNamed<Power>(call.argument("to")))
      unfinished.resumePower.reset();
    unfinished.owesAuxCycle = !call.argument("forAuxCycle").empty();
  });
  return Report::done();
}

// Trays list them apart from the action.
std::vector<std::string> allowedResets(Bmc& bmc, JsonView action) {
  if (const JsonView listed = action["ResetType@Redfish.AllowableValues"]; listed.exists()) {
    return listed.texts();
  }
  const auto info = bmc.find(action["@Redfish.ActionInfo"].text()).value_or(nullptr);
  for (const JsonView parameter : JsonView(info)["Parameters"].items()) {
    if (parameter["Name"].view() == "ResetType") return parameter["AllowableValues"].texts();
  }
  return {};
}

const Verb kPowerVerb{checkPower, startPower, pollPower};
const Verb kAuxCycleVerb{checkAuxCycle, startAuxCycle, pollReset};
const Verb kRestartBmcVerb{checkRestartBmc, startRestartBmc, pollReset};

}  // namespace rackform::redfish
