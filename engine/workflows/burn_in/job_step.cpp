#include "engine/workflows/burn_in/job_step.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/base/text.hpp"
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
  if (stage_ == nullptr) return;
  Job whole =
      jobFor(*stage_->stage, traysNamed(step.targets, context.site()), context.site().burnIn);
  whole.id = job_.id;
  whole.style = job_.style;
  job_ = std::move(whole);
}

Launcher& JobStep::launcher() {
  auto* found = context_.environment().providers.capability<Launcher>(job_.nodes.front());
  if (found == nullptr) throw Error(job_.nodes.front() + " no longer has a host address");
  return *found;
}

std::string JobStep::whyDropped() {
  if (stage_ == nullptr) return "the site no longer has this stage";
  const auto withdrawn = context_.withdrawn(job_.nodes);
  if (withdrawn.empty()) return {};
  const auto& [tray, verdict] = *withdrawn.begin();
  return fmt::format("stopped for {}: {}", tray, verdict.reason);
}

Report JobStep::check(const Attempt& attempt) {
  if (const auto stored = context_.store().trials({job_.id}); !stored.empty()) {
    return Report::done(summaryOf(stored.front()));
  }
  if (attempt.stage == Attempt::Stage::InDoubt) return Report::running({}, 0s);
  if (attempt.stage == Attempt::Stage::Fresh) dropped_ = whyDropped();
  const bool over = attempt.stage == Attempt::Stage::Finished || !dropped_.empty();
  return over ? Report::done(dropped_) : Report::ready();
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
  if (!startedHere_ && !context_.store().trials({job_.id}).empty()) return Report::done();
  dropped_ = whyDropped();
  if (!dropped_.empty()) {
    launcher().stop(job_);
    launcher().remove(job_, false);
    return Report::done();
  }
  if (loads(*stage_->stage)) {
    const auto breaches = watch_.look(job_.nodes, context_.environment());
    if (!breaches.empty()) return stopFor(breaches, attempt);
  }
  auto runs = launcher().look(job_);
  if (anyIs(runs, NodeState::Absent)) {
    launcher().stop(job_);
    launcher().remove(job_, false);
    return Report::ready({}, "its job had not begun on every node");
  }
  if (!isOver(runs)) return again(attempt);
  if (anyIs(runs, NodeState::Running) || anyIs(runs, NodeState::Unreachable)) {
    runs = launcher().stop(job_);
  }
  return finish(runs, attempt, true);
}

bool JobStep::isOver(const std::vector<NodeRun>& runs) {
  const auto goesOn = [](const NodeRun& run) {
    return run.state == NodeState::Running || run.state == NodeState::Unreachable;
  };
  if (job_.style == Job::Style::Mpi ? !goesOn(runs.front()) : std::ranges::none_of(runs, goesOn)) {
    return true;
  }
  if (!anyIs(runs, NodeState::Unreachable) && std::ranges::none_of(runs, endedBadly)) {
    troubleSince_.reset();
    return false;
  }
  troubleSince_ = troubleSince_.value_or(context_.now());
  return context_.now() >= *troubleSince_ + kGrace;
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

Report JobStep::finish(const std::vector<NodeRun>& runs, const Attempt& attempt, bool launched) {
  std::map<std::string, std::string> tails;
  Trial trial = trialOf(
      withEnding(readOutput(runs, tails), job_, runs, launched, !toolOf(*stage_->stage)), attempt);
  const bool passed = trial.judgement.grade == Grade::Pass;
  if (const NodeRun& run = tellingRun(trial.judgement, job_, runs); !passed) {
    if (!run.logPath.empty()) trial.log = context_.environment().safe(run.node + ":" + run.logPath);
    trial.logTail = safeLines(tails[run.node], context_.environment());
  }
  context_.store().updateEvidence({.trials = {std::move(trial)}});
  launcher().remove(job_, !passed);
  return Report::done();
}

Report JobStep::stopFor(const std::map<std::string, Breach>& breaches, const Attempt& attempt) {
  launcher().stop(job_);
  Judgement judgement{.tool = "sensors"};
  EvidenceUpdate update;
  for (const auto& [tray, breach] : breaches) {
    const auto text = context_.environment().safe("the load was stopped: " + breach.text);
    if (breach.kind == Breach::Kind::Blind) {
      judgement.add({Grade::Unmeasured, text, tray});
    } else if (breach.kind == Breach::Kind::Limit) {
      judgement.add({Grade::Hardware, text, tray, "check its cooling and power", true});
      context_.noteBreach(context_.site().inventory.at(tray));
    } else {
      const std::string action = "power it off, and inspect it for coolant";
      judgement.add({Grade::Hardware, text, tray, action, true});
      context_.store().hold({tray}, {text + "; " + action, kOwner, context_.now()});
      update.quarantines[tray] = {
          text,
          action,
          kOwner,
          context_.now(),
          valueOf(context_.store().evidenceOf({tray})[tray].basis, "serial"),
          context_.environment().simulated,
          {job_.id}};
    }
  }
  update.trials = {trialOf(std::move(judgement), attempt)};
  context_.store().updateEvidence(update);
  launcher().remove(job_, true);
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
          .shape = shapeOf(traysNamed(job_.nodes, context_.site())),
          .startedAt = attempt.startedAt,
          .endedAt = context_.now(),
          .simulated = context_.environment().simulated,
          .judgement = std::move(judgement),
          .peaks = watch_.peaks()};
}

void JobStep::cancel() {
  const auto runs = launcher().stop(job_);
  if (const auto silent = std::ranges::find(runs, NodeState::Unreachable, &NodeRun::state);
      silent != runs.end()) {
    throw Error(
        fmt::format("{} does not answer, and will end the job at its timeout", silent->node));
  }
  launcher().remove(job_, false);
}

}  // namespace rackform::burn_in
