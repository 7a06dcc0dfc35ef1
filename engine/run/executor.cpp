#include "engine/run/executor.hpp"

#include <algorithm>

#include "engine/plan/assessment.hpp"
#include "engine/run/run_loop.hpp"
#include "engine/run/workers.hpp"

namespace rackform {
namespace {

void collectSteps(const std::vector<Step>& steps, std::vector<const Step*>& all) {
  for (const auto& step : steps) {
    if (!step.carriedFrom) all.push_back(&step);
    collectSteps(step.forecast, all);
  }
}

void runPreflights(const Plan& plan, const Providers& providers) {
  std::vector<const Step*> all;
  collectSteps(plan.steps, all);
  for (Provider* provider : providers.all()) {
    std::vector<const Step*> own;
    std::ranges::copy_if(all, std::back_inserter(own),
                         [&](const Step* step) { return step->owner == provider->name(); });
    provider->preflight(own);
  }
}

/// Holds a plan's leases. However the run ends, it logs out of the devices and lets go.
class Tenure {
 public:
  Tenure(const Plan& plan, const Environment& environment) : environment_(environment) {
    std::set<std::string> scopes;
    for (const auto& device : plan.targets()) {
      devices_.push_back(device);
      scopes.insert(scopeOf(device));
    }
    const auto taken = environment.store.acquireLeases(scopes);
    for (const auto& device : devices_) {
      if (const auto lease = taken.find(scopeOf(device)); lease != taken.end()) {
        refused_[device] = leasedVerdict(lease->first, lease->second);
      }
    }
  }

  Tenure(const Tenure&) = delete;
  Tenure& operator=(const Tenure&) = delete;

  ~Tenure() {
    try {
      forEachInParallel(devices_.size(), [&](std::size_t at) {
        for (Provider* provider : environment_.providers.all()) provider->leave(devices_[at]);
      });
      environment_.store.releaseLeases();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
      // A dead holder's leases lapse by themselves.
    }
  }

  const std::map<std::string, Verdict>& refused() const { return refused_; }

 private:
  const std::string& scopeOf(const std::string& device) const {
    return environment_.site.inventory.at(device).scope();
  }

  const Environment& environment_;
  std::vector<std::string> devices_;
  std::map<std::string, Verdict> refused_;
};

/// Moves the writes that the plan carries into its run. A device that another run has written to
/// since the plan was made is refused.
void takeOverOpenWrites(const Plan& plan, const Environment& environment,
                        std::map<std::string, Verdict>& refused) {
  std::vector<Step> carried;
  std::ranges::copy_if(plan.steps, std::back_inserter(carried), [&](const Step& step) {
    return step.carriedFrom && !refused.contains(step.targets.front());
  });
  environment.store.beginRun(plan.id, carried, environment.clock.now());
  for (const auto& device : environment.store.writtenByOthers(plan.journalPosition, plan.id)) {
    refused.emplace(
        device, Verdict{Outcome::MovedOn, "another apply has changed it since this plan was made",
                        Remedy::Plan});
  }
  for (const auto& record : environment.store.openRecords()) {
    if (record.run == plan.id) continue;
    for (const auto& device : record.step.targets) {
      refused.emplace(
          device, Verdict{Outcome::MovedOn,
                          "another run has left this open: " + record.step.summary, Remedy::Plan});
    }
  }
}

/// A write that a hold has put off may still be made by this plan, after the release.
bool wasPutOff(const Plan& plan, const RunResult& result, Store& store) {
  const auto isHeld = [](const Verdict& verdict) { return verdict.outcome == Outcome::Held; };
  return std::ranges::any_of(result.troubles, isHeld,
                             [](const auto& trouble) { return trouble.second; }) &&
         std::ranges::any_of(store.recordsOf(plan.id), isHeld, &StepRecord::verdict);
}

}  // namespace

void requireRunnable(const Plan& plan, Store& store) {
  if (plan.offline) {
    throw Error("this plan was made offline, without reading the hardware; plan again");
  }
  if (store.runFinished(plan.id)) {
    throw Error("this plan has already been applied to its end; plan again");
  }
}

RunResult execute(const Plan& plan, const Environment& environment, const EventSink& events) {
  requireRunnable(plan, environment.store);
  runPreflights(plan, environment.providers);

  const Time started = environment.clock.now();
  const Tenure tenure(plan, environment);
  auto refused = tenure.refused();
  takeOverOpenWrites(plan, environment, refused);

  RunLoop loop(plan, environment, events, std::move(refused));
  loop.run();
  RunResult result{.troubles = loop.troubles(), .elapsed = environment.clock.now() - started};
  result.interrupted = environment.interrupts > 0 && !result.troubles.empty();
  const bool putOff = wasPutOff(plan, result, environment.store);
  if (!result.interrupted && !putOff && !loop.lostLease() && tenure.refused().empty()) {
    environment.store.finishRun(plan.id, environment.clock.now());
  }
  return result;
}

}  // namespace rackform
