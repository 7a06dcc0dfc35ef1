#include "engine/workflows/burn_in/planning.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "engine/workflows/burn_in/steps.hpp"

namespace rackform::burn_in {
namespace {

using Members = std::vector<const Candidate*>;

/// Enough to confirm a suspect beside two others, and to compare with a good pair.
constexpr std::size_t kPartners = 4;

std::vector<std::string> namesOf(const Members& members) {
  std::vector<std::string> names;
  for (const Candidate* member : members) names.push_back(member->tray->name);
  return names;
}

class StagePlanner {
 public:
  StagePlanner(Plan& plan, const std::vector<Candidate>& candidates, const Stages& stages,
               const Site& site)
      : plan_(plan), candidates_(candidates), stages_(stages), site_(site) {
    for (const auto& candidate : candidates) racks_[candidate.tray->scope()].push_back(&candidate);
    for (const auto& step : plan.steps) {
      for (const auto& target : step.targets) latest_[target].push_back(step.id);
    }
  }

  void run() {
    for (std::size_t at = 0; at < stages_.size(); ++at) {
      if (stages_[at].stage->scope >= Scope::Fabric) {
        addStage("site", at, acrossRacks(at));
        continue;
      }
      for (const auto& [scope, trays] : racks_) addStage(scope, at, withinRack(trays, at));
    }
    for (const auto& candidate : candidates_) describe(candidate);
    for (const auto& candidate : candidates_) {
      if (candidate.booting) prepare(candidate);  // It may come up as something else.
    }
    for (const auto& [scope, trays] : racks_) {
      Members tested = trays;
      std::erase_if(tested, [&](const Candidate* one) { return !prepared_.contains(one); });
      if (!tested.empty()) append(concludeStep(scope, namesOf(tested)));
    }
  }

 private:
  /// Trays that this plan loads anyway come first.
  void addPartners(Members& members, Members others, std::size_t at, std::size_t most) const {
    std::erase_if(others, [&](const Candidate* other) { return other->due[at]; });
    std::ranges::stable_partition(others, [&](const Candidate* other) {
      return other->isDue() || prepared_.contains(other);
    });
    others.resize(std::min(others.size(), most));
    std::ranges::copy(others, std::back_inserter(members));
  }

  Members withinRack(const Members& trays, std::size_t at) const {
    Members members = trays;
    std::erase_if(members, [&](const Candidate* one) { return !one->due[at]; });
    if (stages_[at].stage->scope != Scope::Tray && !members.empty() &&
        members.size() <= kPartners) {
      addPartners(members, trays, at, kPartners);
    }
    return members;
  }

  Members acrossRacks(std::size_t at) const {
    Members members;
    Members elsewhere;
    std::size_t dueRacks = 0;
    for (const auto& [scope, trays] : racks_) {
      const Members own = withinRack(trays, at);
      std::ranges::copy(own.empty() ? trays : own,
                        std::back_inserter(own.empty() ? elsewhere : members));
      dueRacks += own.empty() ? 0 : 1;
    }
    if (dueRacks == 1) addPartners(members, elsewhere, at, kPartners);
    return members;
  }

  void addStage(const std::string& scope, std::size_t at, Members members) {
    if (members.empty()) return;
    std::ranges::sort(members);  // Addresses rise in the inventory's order.
    for (const Candidate* member : members) prepare(*member);
    const DigestedStage& stage = stages_[at];
    Step step = ruleStep(scope + "/burn-in/stage/" + stage.stage->name, stage, namesOf(members));
    step.forecast = {testStep({.id = "forecast"}, stage, 0)};
    append(std::move(step));
  }

  void prepare(const Candidate& candidate) {
    if (!prepared_.insert(&candidate).second) return;
    append(prepareStep(candidate.tray->name,
                       {site_.burnIn.suite, candidate.purpose, candidate.booting}));
  }

  /// It waits only for the end of what came before: each step leaves out the trays in trouble.
  void append(Step step) {
    std::set<std::string> earlier;
    for (const auto& target : step.targets) {
      earlier.insert(latest_[target].begin(), latest_[target].end());
      latest_[target] = {step.id};
    }
    step.afterEnd = {earlier.begin(), earlier.end()};
    plan_.steps.push_back(std::move(step));
  }

  void describe(const Candidate& candidate) {
    const auto& name = candidate.tray->name;
    if (candidate.isDue()) {
      plan_.changes.push_back({name, {"burnIn", candidate.why, site_.burnIn.suite}});
    } else if (prepared_.contains(&candidate)) {
      plan_.notices.push_back({name, "it has passed, and joins the others' tests as a good tray"});
    }
  }

  Plan& plan_;
  const std::vector<Candidate>& candidates_;
  const Stages& stages_;
  const Site& site_;
  std::map<std::string, Members> racks_;
  std::map<std::string, std::vector<std::string>> latest_;  // By tray, what it must wait for.
  std::set<const Candidate*> prepared_;
};

}  // namespace

void carryJobs(Plan& plan, const std::vector<StepRecord>& openRecords,
               const std::map<std::string, Lease>& foreignLeases, const Site& site) {
  std::map<std::string, std::string> jobByTray;
  std::vector<Step> carried;
  for (const auto& record : openRecords) {
    const Trays trays = traysNamed(record.step.targets, site);
    const auto planned = [&](const Device* tray) { return plan.declarations.contains(tray->name); };
    const auto leased = [&](const Device* tray) { return foreignLeases.contains(tray->scope()); };
    if (std::ranges::none_of(trays, planned) || std::ranges::any_of(trays, leased)) continue;
    Step& step = carried.emplace_back(record.step);
    step.carriedFrom = {record.run, step.id};
    step.id += "@" + record.run;
    step.targets.clear();
    for (const Device* tray : trays) {
      step.targets.push_back(tray->name);
      jobByTray[tray->name] = step.id;
      plan.notices.push_back({tray->name, "an earlier run left this running: " + step.summary});
    }
  }
  for (auto& step : plan.steps) {
    if (!isEngineStep(step, rackform::verbs::kOpenVisit) &&
        !isEngineStep(step, rackform::verbs::kSurvey)) {
      continue;
    }
    for (const auto& target : step.targets) {
      if (jobByTray.contains(target)) step.afterEnd.push_back(jobByTray[target]);
    }
  }
  std::ranges::move(carried, std::back_inserter(plan.steps));
}

void addStages(Plan& plan, const std::vector<Candidate>& candidates, const Stages& stages,
               const Site& site) {
  StagePlanner(plan, candidates, stages, site).run();
}

}  // namespace rackform::burn_in
