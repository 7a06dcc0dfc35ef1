// Flashing a bundle, and verifying it by the inventory once it has been activated.

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/digest.hpp"
#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "providers/redfish/diff_machine.hpp"
#include "providers/redfish/make_steps.hpp"
#include "providers/redfish/read_identity.hpp"
#include "providers/redfish/read_settings.hpp"
#include "providers/redfish/steps_firmware_push.hpp"
#include "providers/redfish/tasks.hpp"

namespace rackform::redfish {
namespace {

using namespace std::chrono_literals;

constexpr Duration kLongestBackgroundCopy = 15min;
constexpr Duration kLongestTask = 90min;
constexpr Duration kTaskAppearsWithin = 1min;
constexpr Duration kVersionsShowWithin = 5min;
constexpr const char* kRestartsAfterFlash = "waiting for the BMC, which restarts after this flash";

// Before the upload, a flash's token has the lines "due", the BMC's last reset time, and a digest
// of each task that is already there. Afterwards it is a Watch.

std::string taskDigest(const Task& task) {
  return sha256(task.identity()).substr(0, 8);
}

struct Watch {
  Time uploadedAt;      // The flash cannot have begun later than this.
  std::string taskUri;  // Empty if there is no task to watch, and the flash is waited out.
  std::string taskStart;

  static Watch from(const std::string& token) {
    auto lines = split(token, '\n');
    lines.resize(3);
    return {Time(Duration(std::stol(lines[0]))), lines[1], lines[2]};
  }
  std::string token() const {
    return joined({std::to_string(uploadedAt.time_since_epoch().count()), taskUri, taskStart},
                  "\n");
  }
};

Report watchFromNow(const Call& call, const Task& task = {}) {
  const auto uri = task.uri.empty() ? "" : call.bmc.session().link().ownPathOf(task.uri);
  return Report::running(Watch{call.bmc.context().clock.now(), uri, task.startTime}.token(), 0s);
}

/// What the inventory shows that the step's bundle should have changed.
std::vector<std::string> versionGaps(const Call& call, const FirmwareVersions& inventory) {
  const Values versions = withPrefix(call.step.arguments, kSet);
  std::vector<std::string> gaps;
  for (const auto& [id, wanted] : outdatedBy(versions, inventory)) {
    gaps.push_back(fmt::format("{} is {}, not {}", id, inventory.at(id), wanted));
  }
  for (const auto& glob : unmatchedIn(versions, inventory)) gaps.push_back(glob + " is missing");
  return gaps;
}

std::optional<StagedBundle> stagedAs(const Call& call) {
  auto staged = Unfinished::from(call.bmc.notes()).staged[call.argument("role")];
  return staged.sha256 == call.argument("sha256") ? std::optional(staged) : std::nullopt;
}

Report markStaged(const Call& call) {
  editUnfinished(call.bmc, [&](Unfinished& unfinished) {
    unfinished.staged[call.argument("role")] = {call.argument("sha256"), 0};
  });
  return Report::done();
}

/// A root of trust that is still copying the last image refuses the next.
std::string copyingChassis(Bmc& bmc) {
  const Builder* layout = bmc.layout();
  if (layout == nullptr || layout->rootOfTrustChassis.empty()) return {};
  for (const auto& uri : bmc.memberUris(bmc.rootLink("Chassis"))) {
    auto id = printable(uri.substr(uri.rfind('/') + 1), 100);
    if (!globMatches(layout->rootOfTrustChassis, id)) continue;
    const auto chassis = bmc.find(uri).value_or(nullptr);
    const auto status = JsonView(chassis)["Oem"]["Nvidia"]["BackgroundCopyStatus"].view();
    if (!status.empty() && status != "Completed") return id;
  }
  return {};
}

/// An upload whose answer was lost has arrived if there is a task that was not there before.
Report findLostUpload(const Call& call) {
  auto before = split(call.attempt.token, '\n');
  before.resize(std::max<std::size_t>(before.size(), 2));
  const auto tasks = readTasks(call.bmc);
  for (const auto& task : tasks.value_or(std::vector<Task>{})) {
    if (task.mayBeUpdate && std::ranges::count(before, taskDigest(task)) == 0) {
      return watchFromNow(call, task);
    }
  }
  if (!tasks || lastBmcReset(call.bmc) != before[1]) return watchFromNow(call);
  if (call.sinceFirstLook() < kTaskAppearsWithin || call.sinceStart() < kTaskAppearsWithin) {
    return Report::waiting(10s, "looking for the task of an upload whose answer was lost");
  }
  return Report::ready({}, "the upload did not arrive");
}

Report checkFlash(const Call& call) {
  if (call.finished()) return markStaged(call);
  if (stagedAs(call)) return Report::done("it is already flashed");
  const auto inventory = readFirmware(call.bmc);
  if (versionGaps(call, inventory).empty()) {
    if (!call.fresh()) return watchFromNow(call);
    // Success would let the activation follow, which it no longer needs.
    return call.attempt.writes > 0 ? Report::done()
                                   : Report::movedOn("it already runs these versions");
  }
  if (!call.fresh()) return findLostUpload(call);

  for (const auto& [id, wanted] : outdatedBy(withPrefix(call.step.arguments, kSet), inventory)) {
    if (auto moved = call.movedOn(kWas + id, "firmware." + id, inventory.at(id))) return *moved;
  }
  if (auto refusal = refuseUnfitBundle(call, inventory)) return *refusal;
  const Role role = call.bmc.device().role;
  const json::value system = role == Role::PowerShelf ? call.bmc.equipment() : call.bmc.system();
  if (role != Role::PowerShelf && role != Role::Dpu && powerOf(system) != Power::On)
    return Report::movedOn("the host is off, and a flash needs it on");
  if (const auto chassis = copyingChassis(call.bmc); !chassis.empty()) {
    if (call.sinceFirstLook() < kLongestBackgroundCopy) {
      return Report::waiting(30s, "waiting for a root of trust to finish its background copy");
    }
    return Report::ended(
        {Outcome::Blocked, chassis + " does not finish its background copy", Remedy::Apply});
  }
  std::vector<std::string> token{"due", lastBmcReset(call.bmc)};
  for (const auto& task : readTasks(call.bmc).value_or(std::vector<Task>{})) {
    token.push_back(taskDigest(task));
  }
  return call.readyIfSafe(system, joined(token, "\n"), "the upload does not arrive");
}

Report startFlash(const Call& call) {
  Bmc& bmc = call.bmc;
  const json::value service = bmc.get(bmc.rootLink("UpdateService"));
  const http::Request upload = uploadRequest(call, service);
  prepareUpdateService(call, service);
  const Reply reply = bmc.session().send(upload);
  if (reply.message("UpdateInProgress").exists()) {
    // After an upload of ours that left no task, the running update is most likely that one.
    if (call.attempt.writes > 1) return watchFromNow(call);
    return Report::ended(
        {Outcome::Blocked, "someone else's firmware update is running", Remedy::Plan});
  }
  if (!reply.ok()) return Report::failed("the upload was refused with " + reply.describe());
  const Task task = taskStartedBy(reply);
  if (task.uri.empty()) {
    const Report found = findLostUpload(call);
    return found.state == Report::State::Running ? found : watchFromNow(call);
  }
  return watchFromNow(call, task);
}

/// A BMC that has restarted by itself shows its own version before the HMC is back.
bool showsNewVersions(const Call& call) {
  const auto inventory = readFirmware(call.bmc);
  return versionGaps(call, inventory).empty() &&
         inventory.size() >= std::stoul("0" + call.argument("inventorySize"));
}

bool restartsBmc(const Call& call) {
  return call.step.disruption == Activation::BmcRestart;
}

/// Whether a controller that flashes itself may still be silent for that reason. LiteOn's is for
/// longer than the engine waits for any device.
bool mayBeSilent(const Call& call, const Unreachable& error) {
  const Duration usual(std::stol(call.argument("flashMs")));
  return restartsBmc(call) && error.details().transient && call.sinceStart() < usual;
}

/// A missing task is neither success nor failure: wait out the flash, activate, and check then.
Report waitOutFlash(const Call& call, Time uploadedAt) {
  const Duration usual(std::stol(call.argument("flashMs")));
  const Duration longest =
      std::max(kLongestFlash, usual * 4 / 3) + (restartsBmc(call) ? kVersionsShowWithin : 0s);
  if (call.bmc.context().clock.now() >= uploadedAt + longest || showsNewVersions(call))
    return Report::done();
  Report report = call.keepPolling("there is no task to watch, so the flash is being waited out");
  report.token = Watch{uploadedAt}.token();
  return report;
}

Report pollTask(const Call& call) {
  Watch watch = Watch::from(call.attempt.token);
  if (watch.taskUri.empty()) return waitOutFlash(call, watch.uploadedAt);
  const Reply reply = call.bmc.session().send({.path = watch.taskUri});
  const Task task = taskFrom(reply.body);
  if (!reply.ok() || (!watch.taskStart.empty() && task.startTime != watch.taskStart)) {
    return waitOutFlash(call, watch.uploadedAt);
  }
  if (!task.running) {
    if (task.flashedNothing)
      return Report::failed("the task is green, but it skipped every component");
    if (!task.failure.empty()) return Report::failed(task.failure);
    return restartsBmc(call) ? waitOutFlash(call, watch.uploadedAt) : Report::done();
  }
  if (call.bmc.context().clock.now() >= watch.uploadedAt + kLongestTask) {
    return Report::failed("the task is still running after " + formatDuration(kLongestTask));
  }
  Report report = call.keepPolling(task.percent ? fmt::format("{}%", *task.percent) : "");
  watch.taskStart = task.startTime;
  report.token = watch.token();
  return report;
}

/// No refusal of a read says anything about the flash, so none of them ends it.
Report pollFlash(const Call& call) {
  try {
    return pollTask(call);
  } catch (const PasswordChangeRequired&) {
    throw;
  } catch (const Unreachable& error) {
    if (!restartsBmc(call) || !error.details().transient) throw;
    if (mayBeSilent(call, error)) return call.keepPolling(kRestartsAfterFlash);
    throw Unreachable(kRestartsAfterFlash, error.details());
  } catch (const Error& error) {
    throw Unreachable(error.what(), {});
  }
}

Report checkFlashPatiently(const Call& call) {
  try {
    return checkFlash(call);
  } catch (const Unreachable& error) {
    if (call.fresh() || !mayBeSilent(call, error)) throw;
    return Report::waiting(20s, kRestartsAfterFlash);
  }
}

const Verb kWholeFlashVerb{checkFlashPatiently, startFlash, pollFlash};

template <Report (*Verb::*Phase)(const Call&)>
Report flashPhase(const Call& call) {
  return ((call.argument("supply").empty() ? kWholeFlashVerb : kSupplyFlashVerb).*Phase)(call);
}

Report verifyFirmware(const Call& call) {
  const auto gaps = versionGaps(call, readFirmware(call.bmc));
  if (!gaps.empty() && call.sinceFirstLook() < kVersionsShowWithin) {
    return Report::waiting(std::clamp<Duration>(call.sinceFirstLook() / 2, 2s, 1min),
                           "waiting for the new versions to show");
  }
  const auto staged = stagedAs(call);
  const Builder* builder = call.bmc.builder();
  if (!gaps.empty() && staged && builder != nullptr && staged->auxCycles < builder->maxAuxCycles &&
      call.step.disruption == Activation::AuxCycle) {
    Report again = Report::done("the old versions still run, so it takes one more aux power cycle");
    again.yields = activationSteps(call.bmc.context().site, call.bmc.device(), Activation::AuxCycle,
                                   Power::On, "again", staged->auxCycles + 1);
    Step verify = verifyStep(call.step, verb::kVerifyFirmware, call.step.summary);
    verify.id = "again/verify";
    verify.disruption = call.step.disruption;
    verify.cuts = call.step.cuts;
    for (const auto& step : again.yields) verify.after.push_back(step.id);
    again.yields.push_back(std::move(verify));
    return again;
  }
  editUnfinished(call.bmc,
                 [&](Unfinished& unfinished) { unfinished.staged.erase(call.argument("role")); });
  return gaps.empty() ? Report::done()
                      : Report::failed("after its activation, " + joined(gaps, "; "));
}

}  // namespace

const Verb kFlashVerb{flashPhase<&Verb::check>, flashPhase<&Verb::start>, flashPhase<&Verb::poll>};
const Verb kVerifyFirmwareVerb{verifyFirmware};

}  // namespace rackform::redfish
