#include "providers/node/node_steps.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "engine/base/text.hpp"
#include "providers/clients/artifacts.hpp"
#include "providers/clients/artifacts_bundles.hpp"
#include "providers/node/diff_node.hpp"
#include "providers/node/image_psids.hpp"

namespace rackform::node {
namespace {

using namespace std::chrono_literals;

constexpr Duration kLongestHostBoot = 20min;
/// SSH may answer before the driver has loaded, or before the old system has gone.
constexpr Duration kSettlingTime = 5min;
constexpr Duration kVerifyInterval = 30s;

// Each is followed by a job's ID, and holds when that job began. It goes when the job has ended.
constexpr const char* kOpenBurn = "node.burn.";
constexpr const char* kOpenJob = "node.job.";

bool isAboutAdapters(const Step& step) {
  return step.arguments.contains(argument::kRole);
}

bool isAboutRails(const Step& step) {
  return valueOf(step.arguments, argument::kPart) ==
         kPartNames.at(static_cast<std::size_t>(Part::Rails));
}

std::string noteOf(const Step& step, const Attempt& attempt) {
  return (isAboutAdapters(step) ? kOpenBurn : kOpenJob) + attempt.token;
}

/// Null if the site no longer has it.
const Bundle* bundleOf(const ManagedNode& node, const Step& step) {
  const auto found = std::ranges::find_if(node.bundles, [&](const Bundle* bundle) {
    return bundle->role == valueOf(step.arguments, argument::kRole) &&
           bundle->sha256 == valueOf(step.arguments, argument::kDigest);
  });
  return found == node.bundles.end() ? nullptr : *found;
}

bool isStillDeclared(const ManagedNode& node, const Step& step) {
  if (isAboutAdapters(step)) return bundleOf(node, step) != nullptr;
  if (isAboutRails(step))
    return node.rails && node.rails->digest == valueOf(step.arguments, argument::kDigest);
  return node.settings != nullptr &&
         node.settings->digest == valueOf(step.arguments, argument::kDigest);
}

std::string describeLeft(const Work& work) {
  if (!work.obstacle.empty()) return work.obstacle;
  const FieldChange& first = work.fields.front();
  const auto others = work.fields.size() - 1;
  return fmt::format("{} is {}, not {}{}", first.field, first.from.value_or("unknown"), first.to,
                     others == 0 ? "" : " (and " + std::to_string(others) + " more)");
}

/// Empty unless the host is clearly not as the plan saw it.
std::string departureFrom(const Step& step, const Attempt& attempt, const Work& work) {
  for (const auto& [field, from, to] : work.fields) {
    const std::string now = from.value_or("unknown");
    if (work.disturbing.contains(field) && step.visit.empty() && attempt.writes == 0 &&
        !step.arguments.contains(argument::kMayDisturb + field)) {
      return fmt::format("{} is now {}, and its change would disturb the node", field, now);
    }
    if (step.expected.empty() || attempt.writes > 0 || valueOf(step.expected, field) == now)
      continue;
    return fmt::format("{} is now {}, and the plan saw {}", field, now,
                       step.expected.contains(field) ? step.expected.at(field) : to);
  }
  return "";
}

/// Soon at first, when a refusal shows; then rarely, until the job is due to end.
Duration pollDelay(Duration estimate, Duration elapsed) {
  const Duration left = estimate - elapsed;
  if (left <= 0s) return std::clamp<Duration>(-left / 2, 1s, 30s);
  return std::min(left, std::clamp<Duration>(elapsed * 3, 10s, 2min));
}

/// Empty if there is none, or it cannot be told.
std::string foreignBurnOn(Shell& shell) {
  try {
    const auto found = shell.run({{"pgrep", "-ax", "flint|flint_ext|mstflint|mlxfwmanager"}});
    for (const auto& line : split(found.output, '\n')) {
      for (const auto& word : wordsIn(line)) {
        if (word == "b" || word == "burn" || word == "-u" || word == "--update") return line;
      }
    }
  } catch (const Error&) {
    // A host that is down burns nothing.
  }
  return "";
}

}  // namespace

void NodeSteps::preflight(const std::vector<const Step*>& steps) {
  std::set<std::string> checked;
  for (const Step* step : steps) {
    if (step->owner != kProviderName || !step->writes || step->carriedFrom) continue;
    if (!checked.insert(valueOf(step->arguments, argument::kDigest)).second) continue;
    const ManagedNode node(site_, step->targets.at(0));
    if (!isStillDeclared(node, *step)) continue;
    if (isAboutAdapters(*step)) {
      psidsOf(*bundleOf(node, *step));
    } else if (!isAboutRails(*step)) {
      for (const auto& file : node.settings->files) contentOf(file, secrets_);
    }
  }
}

const std::set<std::string>& NodeSteps::psidsOf(const Bundle& bundle) {
  const std::scoped_lock lock(scanning_);
  if (!psids_.contains(bundle.sha256)) psids_[bundle.sha256] = psidsIn(obtainBundle(bundle));
  return psids_.at(bundle.sha256);
}

NodeSteps::Look NodeSteps::look(const ManagedNode& node, const Step& step) {
  Shell& shell = shellOf_(node.device.name);
  Look seen{.state = readSystem(node, shell)};
  if (step.verb == verb::kAwaitHost) return seen;
  if (isAboutAdapters(step)) {
    readAdapters(node, shell, seen.state);
    seen.work = firmwareWork(node, *bundleOf(node, step), seen.state);
    return seen;
  }
  if (!seen.state.system.empty()) throw Error("it now runs " + seen.state.system);
  readSettings(node, shell, secrets_, seen.state);
  for (auto& [part, work] : settingsWork(node, seen.state)) {
    if (kPartNames.at(static_cast<std::size_t>(part)) == valueOf(step.arguments, argument::kPart)) {
      seen.work = std::move(work);
    }
  }
  return seen;
}

Report NodeSteps::check(const Step& step, const Attempt& attempt) {
  const ManagedNode node(site_, step.targets.at(0));
  if (step.verb == verb::kAwaitHost) return verify(node, step, attempt);
  std::string id = HostJob::newId();
  if (step.writes && !attempt.token.empty() && attempt.stage != Attempt::Stage::Finished) {
    HostJob job(node, shellOf_(node.device.name), attempt.token);
    const NodeRun run = job.status();
    Report report = follow(job, run, step, attempt);
    if (report.state == Report::State::Running || report.state == Report::State::Ended)
      return report;
    // A start whose answer was lost may yet arrive, and two under one ID run once.
    if (run.state == NodeRun::State::Absent) id = attempt.token;
  }
  if (!isStillDeclared(node, step)) {
    return step.carriedFrom ? Report::done()
                            : Report::movedOn("the site has changed since the plan");
  }
  if (!step.writes) return verify(node, step, attempt);

  Look seen;
  try {
    seen = look(node, step);
  } catch (const Unreachable& error) {
    // Another provider's change may have just restarted it.
    const Time since = std::max(attempt.firstLook, attempt.startedAt);
    if (!error.details().transient || clock_.now() - since >= kLongestHostBoot) throw;
    return Report::waiting(kVerifyInterval, std::string("no answer yet: ") + error.what());
  }
  if (seen.work.actions.empty()) return Report::done();
  return refusal(node, step, attempt, seen).value_or(Report::ready(id, describeLeft(seen.work)));
}

std::optional<Report> NodeSteps::refusal(const ManagedNode& node, const Step& step,
                                         const Attempt& attempt, const Look& seen) {
  if (!seen.work.obstacle.empty()) {
    return Report::ended({Outcome::Blocked, seen.work.obstacle, Remedy::Explain});
  }
  if (const auto departure = departureFrom(step, attempt, seen.work); !departure.empty()) {
    return Report::movedOn(departure);
  }
  if (!isAboutAdapters(step)) return std::nullopt;
  if (attempt.stage == Attempt::Stage::Finished) {
    return Report::failed("flint reported success, and the flash does not hold the new version");
  }
  const Bundle& bundle = *bundleOf(node, step);
  const auto& psids = psidsOf(bundle);
  for (const Adapter& adapter : seen.state.adapters) {
    if (!seen.work.actions.front().adapters.contains(adapter.address)) continue;
    if (!isForAnotherBoard(psids, adapter.psid)) continue;
    return Report::failed(
        fmt::format("the {} bundle is for the PSID {}, and {} has {}; nothing was sent",
                    bundle.role, *psids.begin(), adapter.id, adapter.psid));
  }
  return std::nullopt;
}

Report NodeSteps::verify(const ManagedNode& node, const Step& step, const Attempt& attempt) {
  const Duration waited = clock_.now() - attempt.firstLook;
  try {
    const Look seen = look(node, step);
    if (seen.work.activation == Activation::None) return Report::done();
    if (waited < kSettlingTime ||
        (seen.state.uptime < kSettlingTime && waited < kLongestHostBoot)) {
      return Report::waiting(kVerifyInterval, describeLeft(seen.work));
    }
    return Report::failed("after the boot, " + describeLeft(seen.work));
  } catch (const Unreachable& error) {
    if (!error.details().transient) throw;
    if (waited < kLongestHostBoot) return Report::waiting(kVerifyInterval, "no answer yet");
    return Report::failed(fmt::format("its host has not answered in the {} since its boot: {}",
                                      formatDuration(waited), error.what()));
  }
}

Report NodeSteps::start(const Step& step, const Attempt& attempt) {
  const ManagedNode node(site_, step.targets.at(0));
  const Look seen = look(node, step);
  if (seen.work.actions.empty()) return Report::done();
  // This write is counted already, and what the host shows now decides what is sent.
  Attempt before = attempt;
  --before.writes;
  if (const auto refused = refusal(node, step, before, seen)) return *refused;

  const auto image = isAboutAdapters(step) ? obtain(bundleOf(node, step)->artifact()) : "";
  notes_.editNotes(node.device.name, [&](Values& notes) {
    notes[noteOf(step, attempt)] = std::to_string(attempt.startedAt.time_since_epoch().count());
  });
  HostJob job(node, shellOf_(node.device.name), attempt.token);
  const NodeRun run = job.start(seen.work, secrets_, image);
  if (run.state == NodeRun::State::Unreachable)
    throw Unreachable(run.detail, {.mayHaveActed = true});
  return follow(job, run, step, attempt);
}

Report NodeSteps::poll(const Step& step, const Attempt& attempt) {
  const ManagedNode node(site_, step.targets.at(0));
  HostJob job(node, shellOf_(node.device.name), attempt.token);
  return follow(job, job.status(), step, attempt);
}

Report NodeSteps::follow(HostJob& job, const NodeRun& run, const Step& step,
                         const Attempt& attempt) {
  using enum NodeRun::State;
  if (run.state == Unreachable) throw rackform::Unreachable(run.detail, {});
  if (run.state == Running) {
    return Report::running(attempt.token,
                           pollDelay(step.estimate, clock_.now() - attempt.startedAt));
  }
  notes_.editNotes(step.targets.at(0), [&](Values& notes) { notes.erase(noteOf(step, attempt)); });
  if (run.state == Exited && run.code == 0) return Report::done();
  if (run.state == Absent || run.state == Lost) return Report::ready({}, "the host lost the job");
  return Report::failed(job.whyItFailed(run));
}

Flasher::Flashing NodeSteps::flashing(const std::string& device) {
  using enum Flashing::State;
  if (site_.inventory.find(device) == nullptr) return {};
  const ManagedNode node(site_, device);
  const Values notes = notes_.notes(device);
  for (const char* kind : {kOpenBurn, kOpenJob}) {
    const bool burn = kind == std::string_view(kOpenBurn);
    for (const auto& [id, began] : withPrefix(notes, kind)) {
      const Time start{Duration(std::strtoll(began.c_str(), nullptr, 10))};
      if (clock_.now() > start + HostJob::kLongest) continue;
      const NodeRun run = HostJob(node, shellOf_(device), id).status();
      if (run.state == NodeRun::State::Running) {
        return burn ? Flashing{Yes, "an adapter's firmware is being burned"}
                    : Flashing{Unknown, "its settings are being changed", HostJob::kLongest};
      }
      // Several times what a tray's adapters take.
      if (burn && run.state == NodeRun::State::Unreachable) return {Unknown, run.detail, 30min};
    }
  }
  const std::string foreign = node.bundles.empty() ? "" : foreignBurnOn(shellOf_(device));
  return foreign.empty() ? Flashing{} : Flashing{Yes, "its host runs " + printable(foreign, 200)};
}

}  // namespace rackform::node
