// Installing a file that has been copied, and making room for an image. Neither restarts anything.

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/text.hpp"
#include "engine/domain/versions.hpp"
#include "providers/clients/nvue_actions.hpp"
#include "providers/nvos/steps.hpp"

namespace rackform::nvos {
namespace {

using namespace std::chrono_literals;

constexpr Duration kJobAppearsWithin = 1min;

/// What finds a job again after a crash. Jobs are numbered afresh at every boot.
struct Trail {
  std::string boot;
  std::string job;                                // Empty until it is known.
  std::optional<std::vector<std::string>> older;  // The jobs before ours, if NVOS lists them.

  static Trail from(const std::string& token) {
    const auto lines = split(token, '\n');
    Trail trail;
    if (!lines.empty()) trail.boot = lines[0];
    if (lines.size() > 1) trail.job = lines[1];
    if (lines.size() > 2) trail.older.emplace(lines.begin() + 3, lines.end());
    return trail;
  }
  std::string token() const {
    return boot + '\n' + job + (older && job.empty() ? "\nafter\n" + joined(*older, "\n") : "");
  }
};

const nvue::ActionJob* runningIn(const std::vector<nvue::ActionJob>& jobs) {
  const auto job =
      std::ranges::find(jobs, nvue::ActionJob::State::Running, &nvue::ActionJob::state);
  return job == jobs.end() ? nullptr : &*job;
}

/// Ready, with the trail for its token, once no other job is running.
Report readyWhenIdle(const Call& call) {
  Trail trail{.boot = call.session.bootId()};
  if (const auto jobs = nvue::listJobs(call.session.api())) {
    if (const nvue::ActionJob* busy = runningIn(*jobs)) {
      const auto reason = fmt::format("NVOS is busy with job {}: {}", busy->id, busy->words);
      return call.sinceFirstLook() < kLongestInstall
                 ? Report::waiting(1min, reason)
                 : Report::ended({Outcome::Blocked, reason, Remedy::Apply});
    }
    trail.older.emplace().reserve(jobs->size());
    for (const auto& job : *jobs) trail.older->push_back(job.id);
  }
  return Report::ready(trail.token(), "the request does not arrive");
}

/// A request whose answer was lost has arrived if there is a job that was not there before.
Report findLostJob(const Call& call) {
  Trail trail = Trail::from(call.attempt.token);
  const auto jobs = nvue::listJobs(call.session.api());
  if (!jobs || !trail.older || call.session.bootId() != trail.boot) {
    return Report::running(trail.token(), 0s);
  }
  for (const auto& job : *jobs) {
    if (std::ranges::count(*trail.older, job.id) > 0) continue;
    trail.job = job.id;
    return Report::running(trail.token(), 0s);
  }
  if (std::min(call.sinceStart(), call.sinceFirstLook()) < kJobAppearsWithin) {
    return Report::waiting(15s, "looking for the job of a request whose answer was lost");
  }
  return Report::ready({}, "the request did not arrive");
}

Report beginJob(const Call& call, const std::string& path, const std::string& action,
                const json::object& parameters) {
  Trail trail = Trail::from(call.attempt.token);
  trail.job = nvue::startAction(call.session.api(), path, action, parameters);
  // A wrong file is refused within seconds, so the first look is an early one.
  return trail.job.empty() ? findLostJob(call) : Report::running(trail.token(), 10s);
}

/// Done means only that the job is over. One that cannot be watched is waited out.
Report followJob(const Call& call, bool failsAtTheEnd) {
  const Trail trail = Trail::from(call.attempt.token);
  const bool overdue = call.sinceStart() >= kLongestInstall;
  if (call.session.bootId() != trail.boot) {
    const auto running = readVersions(call.session.api(), readImages(call.session.api()));
    return call.versionGaps(running).empty() ? Report::done()
                                             : Report::failed("NVOS restarted during the install");
  }
  const auto job = trail.job.empty() ? std::nullopt : nvue::readJob(call.session.api(), trail.job);
  if (!job) {
    return overdue
               ? Report::done()
               : call.keepPolling(trail.token(), "there is no job to watch, so it is waited out");
  }
  if (job->state == nvue::ActionJob::State::Running) {
    if (!overdue) return call.keepPolling(trail.token(), job->words);
    return Report::failed(fmt::format("NVOS's job {} is still running after {}: {}", job->id,
                                      formatDuration(kLongestInstall), job->words));
  }
  if (job->state == nvue::ActionJob::State::Succeeded || (failsAtTheEnd && job->percent >= 100)) {
    return Report::done();
  }
  return Report::failed("NVOS says: " + job->words);
}

bool bootsNext(const Call& call, const Images& images) {
  return sameVersion(call.argument(std::string(kWanted) + kImageId), images.next);
}

Report noteInstalled(const Call& call, std::string detail = {}) {
  Unfinished::edit(call.session, [&](Unfinished& unfinished) {
    unfinished.staged[call.part().name()] = {call.argument("sha256")};
    unfinished.installingSince.reset();
  });
  return Report::done(std::move(detail));
}

/// Clears the note of an install that is known to be over, or never to have begun.
Report settled(const Call& call, Report report) {
  if (report.state == Report::State::Ended || report.state == Report::State::Ready) {
    Unfinished::edit(call.session, [](Unfinished& left) { left.installingSince.reset(); });
  }
  return report;
}

Report checkInstall(const Call& call) {
  const Part& part = call.part();
  if (Unfinished::from(call.session.notes()).find(part.name(), call.argument("sha256"))) {
    return Report::done("it is already installed");
  }
  if (!call.fresh() && !call.finished()) return settled(call, findLostJob(call));
  const Images images = readImages(call.session.api());
  if (call.finished()) {
    if (!part.isImage() || bootsNext(call, images)) return noteInstalled(call);
    return settled(call, Report::failed(fmt::format(
                             "after the install NVOS would boot {}, not {}", images.next,
                             call.argument(std::string(kWanted) + kImageId))));
  }
  const Values running = readVersions(call.session.api(), images);
  if (call.versionGaps(running).empty()) return Report::movedOn("it already runs these versions");
  for (const auto& [id, planned] : withPrefix(call.step.expected, kSeen)) {
    if (valueOf(running, id) == planned) continue;
    return Report::movedOn(
        fmt::format("firmware.{} is {}, and the plan saw {}", id, valueOf(running, id), planned));
  }
  if (part.isImage() && bootsNext(call, images)) return noteInstalled(call, "it is already there");
  return readyWhenIdle(call);
}

Report startInstall(const Call& call) {
  const Part& part = call.part();
  const std::string file = part.fileName(call.argument("sha256"));
  Unfinished::edit(call.session,
                   [&](Unfinished& left) { left.installingSince = call.attempt.startedAt; });
  try {
    if (part.isImage()) {
      return beginJob(call, "/system/image/files/" + file, "@install",
                      {{"force", false}, {"reboot", "no"}, {"image-file", file}});
    }
    return beginJob(call, fmt::format("/platform/firmware/{}/files/{}", part.component, file),
                    "@install", {{"force", false}, {"skip-reboot", true}});
  } catch (const Unreachable&) {
    throw;
  } catch (const Error& error) {
    return settled(call, Report::failed(error.what()));
  }
}

/// NVIDIA's tools take a firmware job that fails at 100% for one that is over. The versions decide.
Report pollInstall(const Call& call) {
  return settled(call, followJob(call, !call.part().isImage()));
}

Report checkFreePartition(const Call& call) {
  const Images images = readImages(call.session.api());
  if (!call.fresh() && !call.finished()) return findLostJob(call);
  if (images.spare.empty()) return Report::done();
  if (call.finished()) return Report::ready({}, images.spare + " is still there");
  if (images.spare != valueOf(call.step.expected, "spare") || images.next != images.current) {
    return Report::movedOn(
        fmt::format("its other partition has {}, and it would boot {}", images.spare, images.next));
  }
  return readyWhenIdle(call);
}

Report startFreePartition(const Call& call) {
  return beginJob(call, "/system/image", "@uninstall", {{"force", false}});
}

Report pollFreePartition(const Call& call) {
  return followJob(call, false);
}

}  // namespace

Flasher::Flashing findInstall(SwitchSession& session) {
  using State = Flasher::Flashing::State;
  const auto since = Unfinished::from(session.notes()).installingSince;
  const bool ours = since && session.context().clock.now() < *since + kLongestInstall;
  const auto unlessOurs = [&](const std::string& why) {
    return ours ? Flasher::Flashing{State::Unknown, why, kLongestInstall} : Flasher::Flashing{};
  };
  try {
    // Nobody can have begun one without changing that password.
    if (session.login().expired) return {};
    const auto jobs = nvue::listJobs(session.api());
    if (!jobs) return unlessOurs("NVOS does not list its jobs");
    const nvue::ActionJob* busy = runningIn(*jobs);
    if (busy == nullptr) return {};
    return {State::Yes, fmt::format("NVOS's job {}: {}", busy->id, busy->words)};
  } catch (const nvue::NotListening& error) {
    return unlessOurs(error.what());
  }
}

const Verb kInstallVerb{checkInstall, startInstall, pollInstall};
const Verb kFreePartitionVerb{checkFreePartition, startFreePartition, pollFreePartition};

}  // namespace rackform::nvos
