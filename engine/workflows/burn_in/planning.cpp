#include "engine/workflows/burn_in/planning.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "engine/contract/fabric.hpp"
#include "engine/workflows/burn_in/steps.hpp"
#include "engine/workflows/burn_in/wiring.hpp"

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
      : plan_(plan), candidates_(candidates), stages_(stages), site_(site), wiring_(site) {
    for (const auto& candidate : candidates) racks_[candidate.tray->scope()].push_back(&candidate);
    for (const auto& step : plan.steps) {
      for (const auto& target : step.targets) latest_[target].push_back(step.id);
    }
  }

  void run() {
    const auto firstAcross = static_cast<std::size_t>(
        std::ranges::find_if(stages_,
                             [](const auto& one) { return one.stage->scope >= Scope::Fabric; }) -
        stages_.begin());
    const Fabric* fabric = firstAcross < stages_.size() ? scaleOutFabricOf(site_) : nullptr;
    const bool checksCables = fabric != nullptr && !fabric->devices.empty();
    // A stage that reads the ports waits for the check, or it would blame a tray for its cable.
    std::vector<std::size_t> waiting;
    for (std::size_t at = 0; at < firstAcross; ++at) {
      if (checksCables && usesPorts(*stages_[at].stage)) {
        waiting.push_back(at);
      } else {
        addEverywhere(at);
      }
    }
    for (std::size_t at = firstAcross; at < stages_.size(); ++at) waiting.push_back(at);
    if (fabric != nullptr) addCablingCheck(*fabric, waiting);
    for (const auto at : waiting) addEverywhere(at);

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

  /// Partners are of use only where a test of the stage can reach them.
  std::map<std::string, Members> byPartition(const Members& trays, std::size_t at) const {
    std::map<std::string, Members> parts;
    for (const Candidate* one : trays) {
      parts[wiring_.partitionOf(one->tray->name, stages_[at].stage->scope)].push_back(one);
    }
    return parts;
  }

  Members withinRack(const Members& trays, std::size_t at) const {
    Members all;
    for (const auto& [partition, part] : byPartition(trays, at)) {
      Members members = part;
      std::erase_if(members, [&](const Candidate* one) { return !one->due[at]; });
      if (stages_[at].stage->scope != Scope::Tray && !members.empty() &&
          members.size() <= kPartners) {
        addPartners(members, part, at, kPartners);
      }
      std::ranges::copy(members, std::back_inserter(all));
    }
    return all;
  }

  Members acrossRacks(std::size_t at) const {
    struct Company {
      Members elsewhere;
      std::size_t dueRacks = 0;
    };
    Members members;
    std::map<std::string, Company> companies;
    for (const auto& [scope, trays] : racks_) {
      for (const auto& [partition, part] : byPartition(trays, at)) {
        const Members own = withinRack(part, at);
        Company& company = companies[partition];
        std::ranges::copy(own.empty() ? part : own,
                          std::back_inserter(own.empty() ? company.elsewhere : members));
        company.dueRacks += own.empty() ? 0 : 1;
      }
    }
    for (const auto& [partition, company] : companies) {
      if (company.dueRacks == 1) addPartners(members, company.elsewhere, at, kPartners);
    }
    return members;
  }

  void addEverywhere(std::size_t at) {
    if (stages_[at].stage->scope >= Scope::Fabric) {
      addStage("site", at, acrossRacks(at));
      return;
    }
    for (const auto& [scope, trays] : racks_) addStage(scope, at, withinRack(trays, at));
  }

  /// For all who take part in those of the stages that use the ports.
  void addCablingCheck(const Fabric& fabric, const std::vector<std::size_t>& stages) {
    std::set<const Candidate*> members;
    for (const auto at : stages) {
      if (!usesPorts(*stages_[at].stage)) continue;
      for (const auto& candidate : candidates_) {
        if (candidate.due[at]) members.insert(&candidate);
      }
      if (stages_[at].stage->scope < Scope::Fabric) continue;
      const Members across = acrossRacks(at);
      members.insert(across.begin(), across.end());
    }
    for (const Candidate* member : members) {
      prepare(*member);
      if (!fabric.devices.empty()) continue;
      plan_.notices.push_back(
          {member->tray->name,
           "its cables are not checked before the stages across racks: the fabric " + fabric.name +
               " has no device to ask"});
    }
    if (members.empty() || fabric.devices.empty()) return;
    append(cablingStep(fabric.name, site_.burnIn.suite, namesOf({members.begin(), members.end()})));
    auto& earlier = plan_.steps.back().afterEnd;
    std::set<std::string> all(earlier.begin(), earlier.end());
    for (const auto& device : fabric.devices)
      all.insert(latest_[device].begin(), latest_[device].end());
    earlier = {all.begin(), all.end()};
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
  Wiring wiring_;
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
