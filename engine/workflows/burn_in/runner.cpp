#include "engine/workflows/burn_in/runner.hpp"

#include <map>
#include <mutex>

#include "engine/workflows/burn_in/cabling_step.hpp"
#include "engine/workflows/burn_in/job_step.hpp"
#include "engine/workflows/burn_in/prepare.hpp"
#include "engine/workflows/burn_in/stage_step.hpp"
#include "engine/workflows/burn_in/steps.hpp"

namespace rackform::burn_in {
namespace {

class Runner final : public StepOwner {
 public:
  explicit Runner(const Environment& environment) : environment_(environment) {}

  std::string_view name() const override { return kOwner; }

  Report check(const Step& step, const Attempt& attempt) override {
    if (step.verb == verbs::kPrepare) return prepare(step, attempt, context());
    if (step.verb == verbs::kCabling) return checkCabling(step, attempt, context());
    if (step.verb == verbs::kRule) return ruleOnStage(step, attempt, context());
    if (step.verb == verbs::kConclude) return conclude(step, attempt, context());
    if (step.verb != verbs::kTest) throw Error("burn-in has no step '" + step.verb + "'");
    Report report = jobOf(step).check(attempt);
    if (report.state == Report::State::Done) {
      const std::scoped_lock lock(mutex_);
      jobs_.erase(step.id);
    }
    return report;
  }

  Report start(const Step& step, const Attempt& attempt) override {
    return jobOf(step).start(attempt);
  }

  Report poll(const Step& step, const Attempt& attempt) override {
    return jobOf(step).poll(attempt);
  }

  void cancel(const Step& step) override { jobOf(step).cancel(); }

 private:
  /// Made on first use, since most commands never burn in.
  Context& context() {
    const std::scoped_lock lock(mutex_);
    if (!context_) context_ = std::make_unique<Context>(environment_);
    return *context_;
  }

  /// One step is never called from two threads at once.
  JobStep& jobOf(const Step& step) {
    Context& shared = context();
    const std::scoped_lock lock(mutex_);
    return jobs_.try_emplace(step.id, step, shared).first->second;
  }

  const Environment& environment_;
  std::mutex mutex_;
  std::unique_ptr<Context> context_;
  std::map<std::string, JobStep> jobs_;
};

}  // namespace

std::unique_ptr<Provider> makeRunner(const Environment& environment) {
  return std::make_unique<Runner>(environment);
}

}  // namespace rackform::burn_in
