#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/workflows/burn_in/context.hpp"
#include "engine/workflows/burn_in/watch.hpp"

namespace rackform::burn_in {

/// One test step: starts its job or finds it again, watches it, and stores its trial. Whatever the
/// job shows, the step succeeds; the next ruling draws the conclusions.
class JobStep {
 public:
  JobStep(const Step& step, Context& context);

  Report check(const Attempt& attempt);
  Report start(const Attempt& attempt);
  Report poll(const Attempt& attempt);
  /// Throws Error if a node could not be reached.
  void cancel();

 private:
  /// Why no trial is wanted any more; empty if one is.
  std::string whyDropped();
  Launcher& launcher();
  void withdrawBusyTrays();
  void watchSensors();
  bool isOver(const std::vector<NodeRun>& runs, const Attempt& attempt);
  Report stop(const Attempt& attempt);
  bool mayStillRun(const std::vector<NodeRun>& runs, const Attempt& attempt) const;
  Report again(const Attempt& attempt) const;
  Report finish(std::vector<NodeRun> runs, const Attempt& attempt, bool launched);
  Judgement readOutput(const std::vector<NodeRun>& runs, std::map<std::string, std::string>& tails);
  Trial trialOf(Judgement judgement, const Attempt& attempt) const;

  Context& context_;
  const DigestedStage* stage_;  // Null if the site no longer has it, or one of the hosts.
  int round_;
  Job job_;
  LoadWatch watch_;
  bool startedHere_ = false;
  std::optional<Time> troubleSince_;  // A node has failed or fallen silent, and others go on.
  std::string dropped_;
  std::optional<Judgement> breach_;  // What the sensors showed, once that stops the job.
};

}  // namespace rackform::burn_in
