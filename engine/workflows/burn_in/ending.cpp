#include "engine/workflows/burn_in/ending.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "engine/base/text.hpp"
#include "engine/domain/training/judges.hpp"

namespace rackform::burn_in {
namespace {

using RunState = NodeRun::State;

/// EX_CONFIG of sysexits.h, by which a site's command blames a setting.
constexpr int kBadSetting = 78;

std::string withDetail(const std::string& text, const NodeRun& run) {
  return run.detail.empty() ? text : text + ": " + run.detail;
}

/// Why the job never got going on a node, which leaves its output without meaning.
std::optional<Finding> failureToStart(const NodeRun& run, const Job& job, bool launched) {
  if (run.state == RunState::NoProgram) {
    std::string text = run.detail.empty() ? job.command.front() + " is not installed" : run.detail;
    if (training::isOwnJobLine(text)) text = job.command.front() + " has no PyTorch";
    return Finding{Grade::Unmeasured, text, run.node,
                   "install it, or give its path or an image in a BurnIn"};
  }
  if (run.state == RunState::NotStarted || (run.state == RunState::Unreachable && !launched)) {
    return Finding{Grade::Configuration, withDetail("the job could not be started", run), run.node};
  }
  return std::nullopt;
}

/// What points at a node whatever the output says.
std::optional<Finding> mishap(const NodeRun& run) {
  switch (run.state) {
    case RunState::Lost:
      return Finding{Grade::Hardware, "the host restarted, or the job vanished", run.node};
    case RunState::Unreachable:
      return Finding{Grade::Hardware, withDetail("the host stopped answering", run), run.node};
    case RunState::Signalled:
      return Finding{Grade::Hardware, fmt::format("the job was ended by signal {}", run.code),
                     run.node};
    default:
      return std::nullopt;
  }
}

void putFirst(Judgement& judgement, Finding finding) {
  judgement.grade = std::max(judgement.grade, finding.grade);
  judgement.findings.insert(judgement.findings.begin(), std::move(finding));
}

void addExitCode(Judgement& judgement, const NodeRun& run, const Job& job, bool decides) {
  // mpirun exits for all of its ranks.
  const auto node = job.style == Job::Style::Mpi ? "" : run.node;
  const auto text = fmt::format("{} exited with code {}", job.command.front(), run.code);
  if (decides) {
    judgement.add({run.code == kBadSetting ? Grade::Configuration : Grade::Hardware,
                   withDetail(text, run), node});
  } else if (judgement.grade == Grade::Pass) {
    judgement.add({Grade::Unmeasured, text + ", though its output shows nothing wrong", node});
  }
}

}  // namespace

bool endedBadly(const NodeRun& run) {
  if (run.state == RunState::Exited) return run.code != 0;
  return run.state != RunState::Running && run.state != RunState::Stopped &&
         run.state != RunState::Unreachable && run.state != RunState::Absent;
}

Judgement withEnding(Judgement output, const Job& job, const std::vector<NodeRun>& runs,
                     bool launched, bool exitCodeDecides) {
  Judgement unstarted{.tool = output.tool};
  for (const auto& run : runs) {
    if (auto failure = failureToStart(run, job, launched)) unstarted.add(std::move(*failure));
  }
  if (!unstarted.findings.empty()) return unstarted;

  for (const auto& run : runs) {
    if (auto finding = mishap(run)) putFirst(output, std::move(*finding));
  }
  // A bad setting, such as a fall-back to TCP, also makes a job run out of time.
  if (std::ranges::count(runs, RunState::TimedOut, &NodeRun::state) > 0 &&
      output.grade < Grade::Configuration) {
    output.add({Grade::Hardware, "it did not finish within " + formatDuration(job.timeout)});
  }
  for (const auto& run : runs) {
    if (run.state == RunState::Exited && run.code != 0)
      addExitCode(output, run, job, exitCodeDecides);
  }
  const auto stopped = std::ranges::find(runs, RunState::Stopped, &NodeRun::state);
  if (output.grade == Grade::Pass && stopped != runs.end() &&
      (job.style != Job::Style::Mpi || stopped == runs.begin())) {
    output.add({Grade::Unmeasured, "the job was stopped before its end", stopped->node});
  }
  return output;
}

}  // namespace rackform::burn_in
