#include "engine/workflows/burn_in/job_step.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/base/text.hpp"
#include "engine/run/workers.hpp"
#include "engine/workflows/burn_in/ending.hpp"
#include "engine/workflows/burn_in/steps.hpp"

namespace rackform::burn_in {
namespace {

using namespace std::chrono_literals;
using NodeState = NodeRun::State;

/// How long the others get to notice that a node has failed, and a silent one to answer again.
constexpr Duration kGrace = 5min;
constexpr std::size_t kTailBytes = 2000;

bool anyIs(const std::vector<NodeRun>& runs, NodeState state) {
  return std::ranges::count(runs, state, &NodeRun::state) > 0;
}

/// Log text is about to be stored and shown.
void makeSafe(Judgement& judgement, const Environment& environment) {
  for (auto& finding : judgement.findings) finding.text = environment.safe(finding.text);
  for (auto& [name, value] : judgement.facts) value = environment.safe(value);
  for (auto& text : judgement.notTested) text = environment.safe(text);
  std::erase_if(judgement.metrics, [](const Metric& one) { return !std::isfinite(one.value); });
  for (auto& series : judgement.series) {
    std::erase_if(series.points,
                  [](const auto& point) { return !std::isfinite(point.x + point.y); });
  }
}

std::string safeLines(const std::string& tail, const Environment& environment) {
  auto lines = split(tail, '\n');
  if (tail.size() >= kTailBytes && lines.size() > 1) lines.erase(lines.begin());  // It is cut.
  for (auto& line : lines) line = environment.safe(line);
  return joined(lines, "\n");
}

std::string lastLineOf(const std::string& tail) {
  const auto text = trimmed(tail);
  return std::string(text.substr(text.rfind('\n') + 1));
}

/// The run whose log best shows what went wrong.
const NodeRun& tellingRun(const Judgement& judgement, const Job& job,
                          const std::vector<NodeRun>& runs) {
  for (const auto& finding : judgement.findings) {
    const auto named = std::ranges::find(runs, finding.node, &NodeRun::node);
    if (finding.grade == judgement.grade && named != runs.end() && job.style != Job::Style::Mpi) {
      return *named;
    }
  }
  return runs.front();
}

std::string summaryOf(const Trial& trial) {
  const Judgement& judgement = trial.judgement;
  if (judgement.grade == Grade::Pass) return {};
  const auto finding = std::ranges::find(judgement.findings, judgement.grade, &Finding::grade);
  const bool names = finding != judgement.findings.end() && !finding->node.empty() &&
                     trial.nodes.size() > 1 &&
                     finding->text.find(finding->node) == std::string::npos;
  return fmt::format("{}: {}{}", nameOf(judgement.grade), names ? finding->node + ": " : "",
                     judgement.reason());
}

}  // namespace

JobStep::JobStep(const Step& step, Context& context)
    : context_(context),
      stage_(context.stage(stageDigestOf(step))),
      round_(roundOf(step)),
      job_(runningJobOf(step)) {
  const auto lostHost = [&](const std::string& node) {
    return context.environment().providers.capability<Launcher>(node) == nullptr;
  };
  if (std::erase_if(job_.nodes, lostHost) > 0) stage_ = nullptr;
  if (stage_ == nullptr) return;
  Job whole =
      jobFor(*stage_->stage, traysNamed(step.targets, context.site()), context.site().burnIn);
  whole.id = job_.id;
  whole.style = job_.style;
  job_ = std::move(whole);
}

Launcher& JobStep::launcher() {
  return *context_.environment().providers.capability<Launcher>(job_.nodes.front());
}

std::string JobStep::whyDropped() {
  if (stage_ == nullptr) return "the site no longer has this stage, or one of its hosts";
  const auto withdrawn = context_.withdrawn(job_.nodes);
  if (withdrawn.empty()) return {};
  const auto& [tray, verdict] = *withdrawn.begin();
  return fmt::format("stopped for {}: {}", tray, verdict.reason);
}

/// Hours may have passed since they were prepared, and a partner is in service.
void JobStep::withdrawBusyTrays() {
  forEachInParallel(job_.nodes.size(), [&](std::size_t at) {
    const auto& tray = job_.nodes[at];
    auto* reader = context_.environment().providers.capability<HostReader>(tray);
    std::string busy;
    try {
      if (reader != nullptr) busy = whyBusy(reader->readHost(tray));
    } catch (const Unreachable&) {
      return;  // The launch says so, and a GPU that has failed is for the test to find.
    }
    if (busy.empty()) return;
    const bool due = context_.store().evidenceOf({tray})[tray].underWay;
    context_.withdraw(tray, {due ? Outcome::Blocked : Outcome::Done,
                             context_.environment().safe(busy), Remedy::Apply});
  });
}

Report JobStep::check(const Attempt& attempt) {
  if (const auto stored = context_.store().trials({job_.id}); !stored.empty()) {
    Report report = Report::done(summaryOf(stored.front()));
    for (const auto& finding : stored.front().judgement.findings) {
      if (finding.action != kLeakAction) continue;
      std::ranges::move(context_.stopsForLeak(finding.node), std::back_inserter(report.yields));
    }
    return report;
  }
  if (job_.nodes.empty()) return Report::done(whyDropped());
  if (attempt.stage == Attempt::Stage::InDoubt) return Report::running({}, 0s);
  if (attempt.stage == Attempt::Stage::Finished) return Report::done(dropped_);
  if (stage_ != nullptr && loads(*stage_->stage)) withdrawBusyTrays();
  dropped_ = whyDropped();
  return dropped_.empty() ? Report::ready() : Report::done(dropped_);
}

Report JobStep::start(const Attempt& attempt) {
  startedHere_ = true;
  const auto runs = launcher().launch(job_);
  if (anyIs(runs, NodeState::Unreachable) || anyIs(runs, NodeState::NotStarted) ||
      anyIs(runs, NodeState::NoProgram)) {
    return finish(runs, attempt, false);
  }
  return again(attempt);
}

Report JobStep::poll(const Attempt& attempt) {
  if (job_.nodes.empty() || (!startedHere_ && !context_.store().trials({job_.id}).empty())) {
    return Report::done();
  }
  if (dropped_.empty() && !breach_) dropped_ = whyDropped();
  if (dropped_.empty() && !breach_ && loads(*stage_->stage)) watchSensors();
  if (!dropped_.empty() || breach_) return stop(attempt);

  auto runs = launcher().look(job_);
  if (anyIs(runs, NodeState::Absent)) {
    launcher().stop(job_);
    launcher().remove(job_, false);
    return Report::ready({}, "its job had not begun on every node");
  }
  if (!isOver(runs, attempt)) return again(attempt);
  if (anyIs(runs, NodeState::Running) || anyIs(runs, NodeState::Unreachable)) {
    runs = launcher().stop(job_);
  }
  return finish(runs, attempt, true);
}

void JobStep::watchSensors() {
  for (const auto& [tray, breach] : watch_.look(job_.nodes, context_.environment())) {
    if (!breach_) breach_ = {.tool = kSensorsTool};
    const auto text = context_.environment().safe("the load was stopped: " + breach.text);
    if (breach.kind == Breach::Kind::Blind) {
      breach_->add({Grade::Unmeasured, text, tray});
    } else if (breach.kind == Breach::Kind::Limit) {
      breach_->add({Grade::Hardware, text, tray, "check its cooling and power", true});
      context_.noteBreach(context_.site().inventory.at(tray));
    } else {
      breach_->add({Grade::Hardware, text, tray, kLeakAction, true});
      context_.noteLeak(tray, text, {job_.id});
    }
  }
}

/// The step stays open until the job is known to have ended, so that nothing forgets it.
Report JobStep::stop(const Attempt& attempt) {
  const auto runs = launcher().stop(job_);
  if (anyIs(runs, NodeState::Unreachable)) {
    troubleSince_ = troubleSince_.value_or(context_.now());
    if (mayStillRun(runs, attempt)) {
      return Report::running({}, 10s, "its job must be stopped, and a host does not answer");
    }
  }
  if (breach_) context_.store().updateEvidence({.trials = {trialOf(*breach_, attempt)}});
  launcher().remove(job_, breach_.has_value());
  return Report::done();
}

/// On nodes that do not answer. A job does not long outlast its other nodes, and never its timeout.
bool JobStep::mayStillRun(const std::vector<NodeRun>& runs, const Attempt& attempt) const {
  const Time now = context_.now();
  const bool allSilent =
      std::ranges::count(runs, NodeState::Unreachable, &NodeRun::state) == std::ssize(runs);
  return now < troubleSince_.value_or(now) + kGrace ||
         (allSilent && now < attempt.startedAt + job_.timeout);
}

bool JobStep::isOver(const std::vector<NodeRun>& runs, const Attempt& attempt) {
  if (!anyIs(runs, NodeState::Unreachable)) {
    // mpirun ends for all of its ranks.
    if (job_.style == Job::Style::Mpi ? runs.front().state != NodeState::Running
                                      : !anyIs(runs, NodeState::Running)) {
      return true;
    }
    if (std::ranges::none_of(runs, endedBadly)) {
      troubleSince_.reset();
      return false;
    }
  }
  troubleSince_ = troubleSince_.value_or(context_.now());
  return !mayStillRun(runs, attempt);
}

/// Soon at first, since many tools end within seconds.
Report JobStep::again(const Attempt& attempt) const {
  const Duration interval = context_.site().burnIn.watch.interval;
  const Duration elapsed = context_.now() - attempt.startedAt;
  return Report::running({}, std::min(interval, std::max<Duration>(2s, elapsed / 2)));
}

Judgement JobStep::readOutput(const std::vector<NodeRun>& runs,
                              std::map<std::string, std::string>& tails) {
  const Site& site = context_.site();
  const auto tool = toolOf(*stage_->stage);
  const auto judge =
      !tool ? nullptr
            : makeJudge(*tool, site.catalog,
                        expectationFor(*stage_->stage, traysNamed(job_.nodes, site), site));
  // An MPI job has one log, which is no more its first node's than any other's.
  const bool shared = job_.style == Job::Style::Mpi;
  std::vector<Finding> unread;
  for (const auto& run : runs) {
    if (judge && !shared) judge->beginNode(run.node);
    std::string& tail = tails[run.node];
    const auto consume = [&](std::string_view bytes) {
      if (judge) judge->feed(bytes);
      tail += bytes.substr(bytes.size() - std::min(bytes.size(), kTailBytes));
      tail.erase(0, tail.size() - std::min(tail.size(), kTailBytes));
    };
    try {
      if (run.state != NodeState::Unreachable) launcher().readLog(job_, run.node, consume);
    } catch (const Error& error) {
      unread.push_back(
          {Grade::Unmeasured, std::string("its log cannot be read: ") + error.what(), run.node});
    }
    if (shared) break;
  }
  Judgement judgement =
      judge ? judge->finish() : Judgement{.tool = "command", .grade = Grade::Pass};
  for (auto& finding : unread) judgement.add(std::move(finding));
  return judgement;
}

Report JobStep::finish(std::vector<NodeRun> runs, const Attempt& attempt, bool launched) {
  std::map<std::string, std::string> tails;
  Judgement output = readOutput(runs, tails);
  for (auto& run : runs) {
    if (run.state == NodeState::Exited) run.detail = lastLineOf(tails[run.node]);
  }
  Trial trial = trialOf(
      withEnding(std::move(output), job_, runs, launched, !toolOf(*stage_->stage)), attempt);
  const bool passed = trial.judgement.grade == Grade::Pass;
  if (const NodeRun& run = tellingRun(trial.judgement, job_, runs); !passed) {
    if (!run.logPath.empty()) trial.log = context_.environment().safe(run.node + ":" + run.logPath);
    trial.logTail = safeLines(tails[run.node], context_.environment());
  }
  context_.store().updateEvidence({.trials = {std::move(trial)}});
  launcher().remove(job_, !passed);
  return Report::done();
}

Trial JobStep::trialOf(Judgement judgement, const Attempt& attempt) const {
  if (loads(*stage_->stage) && !startedHere_) {
    judgement.notTested.emplace_back("its sensors, while rackform was not running");
  }
  makeSafe(judgement, context_.environment());
  return {.id = job_.id,
          .stage = stage_->stage->name,
          .stageDigest = stage_->digest,
          .scope = stage_->stage->scope,
          .round = round_,
          .nodes = job_.nodes,
          .shape = shapeOf(traysNamed(job_.nodes, context_.site()), context_.site()),
          .startedAt = attempt.startedAt,
          .endedAt = context_.now(),
          .simulated = context_.environment().simulated,
          .judgement = std::move(judgement),
          .peaks = watch_.peaks()};
}

void JobStep::cancel() {
  if (job_.nodes.empty()) return;
  const auto runs = launcher().stop(job_);
  if (const auto silent = std::ranges::find(runs, NodeState::Unreachable, &NodeRun::state);
      silent != runs.end()) {
    throw Error(
        fmt::format("{} does not answer, and will end the job at its timeout", silent->node));
  }
  launcher().remove(job_, false);
}

}  // namespace rackform::burn_in
