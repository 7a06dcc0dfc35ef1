#include "engine/workflows/burn_in/stage_step.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/digest.hpp"
#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "engine/domain/judge/port_figures.hpp"
#include "engine/workflows/burn_in/acceptance.hpp"
#include "engine/workflows/burn_in/question.hpp"
#include "engine/workflows/burn_in/steps.hpp"

namespace rackform::burn_in {
namespace {

using isolation::Ruling;

constexpr std::size_t kJobIdBytes = 6;
constexpr std::size_t kMostPeers = 32;

/// The targets of a rule step that can be tested together.
struct Partition {
  std::string name;  // As Wiring::partitionOf gives it.
  std::vector<std::string> trays;
  std::string nextStep;
};

class StageRuling {
 public:
  StageRuling(const Partition& partition, const DigestedStage& stage, Context& context)
      : partition_(partition), stage_(stage), context_(context) {}

  Report run(const std::set<std::string>& troubled) && {
    gatherMembers(troubled);
    if (std::ranges::any_of(members_, [](const Member& one) { return !one.partner; })) weigh();
    if (!update_.evidence.empty() || !update_.trials.empty())
      context_.store().updateEvidence(update_);
    return std::move(report_);
  }

 private:
  void gatherMembers(const std::set<std::string>& troubled) {
    auto names = partition_.trays;
    std::erase_if(names, [&](const auto& name) { return troubled.contains(name); });
    const auto withdrawn = context_.withdrawn(names);
    evidence_ = context_.store().evidenceOf(names);
    const Stages suite = stagesOf(context_.site().burnIn.suite, context_.site());
    for (const Device* tray : traysNamed(names, context_.site())) {
      if (const auto gone = withdrawn.find(tray->name); gone != withdrawn.end()) {
        if (!gone->second.ok()) report_.yields.push_back(verdictStep(tray->name, gone->second));
        continue;
      }
      const auto found = evidence_.find(tray->name);
      if (found == evidence_.end() || !found->second.expired.empty()) continue;
      const auto result = found->second.stages.find(stage_.digest);
      const bool decided = result != found->second.stages.end();
      const StageResult* failed = spoilsGroups(found->second, suite);
      if (failed != nullptr && !decided) {
        record(tray->name, {.reason = "left out after " + failed->stage});
      } else if (context_.wiring().isCutOff(tray->name, stage_.stage->scope)) {
        if (decided && result->second.grade == Grade::Pass) continue;
        record(tray->name, {.reason = "it is in no partition, so it can reach no other tray"});
      } else if (failed == nullptr && (!decided || result->second.grade == Grade::Pass)) {
        members_.push_back({tray, decided});
      }
    }
  }

  /// A tray with a known flaw would only fail every group that it joins.
  const StageResult* spoilsGroups(const Evidence& evidence, const Stages& suite) const {
    if (stage_.stage->scope == Scope::Tray) return nullptr;
    for (const auto& [stage, digest] : suite) {
      const auto found = evidence.stages.find(digest);
      if (found != evidence.stages.end() && found->second.grade >= Grade::Configuration) {
        return &found->second;
      }
    }
    return nullptr;
  }

  void weigh() {
    trials_ = ofThisStage(context_.store().openTrialsOn(partition_.trays));
    update_.trials = trials_;
    const Ruling ruling = isolation::rule(questionOf(*stage_.stage, members_, trials_, peerTrials(),
                                                     context_.site().burnIn, context_.wiring()));
    for (const auto& [position, figure] : ruling.behindPeers) trials_[position].peerFigure = figure;
    if (!ruling.next.empty()) {
      update_.trials.clear();
      yieldRound(ruling);
      return;
    }
    std::ranges::copy(trials_, std::back_inserter(update_.trials));  // The later copy wins.
    for (auto& trial : update_.trials) trial.open = false;
    std::map<std::string, std::vector<std::string>> trialsByTray;
    for (const auto& trial : trials_) {
      for (const auto& tray : trial.nodes) trialsByTray[tray].push_back(trial.id);
    }
    for (std::size_t at = 0; at < members_.size(); ++at) {
      settle(members_[at], ruling.nodes[at], std::move(trialsByTray[members_[at].tray->name]));
    }
  }

  std::vector<Trial> ofThisStage(std::vector<Trial> trials) const {
    std::erase_if(trials, [&](const Trial& trial) {
      return trial.stageDigest != stage_.digest ||
             trial.simulated != context_.environment().simulated;
    });
    return trials;
  }

  /// The rest of a rack for a tray's test, and then one tray of each other rack.
  std::vector<std::string> peerTrays() const {
    const std::set<std::string> own(partition_.trays.begin(), partition_.trays.end());
    const auto& rack = members_.front().tray->rack;
    std::vector<std::string> near;
    std::vector<std::string> far;
    std::set<std::string_view> seen{rack};
    for (const auto& device : context_.site().inventory.devices()) {
      if (device.role != Role::Compute || device.lifecycle != Lifecycle::Active ||
          own.contains(device.name)) {
        continue;
      }
      if (device.rack == rack) near.push_back(device.name);
      if (seen.insert(device.rack).second) far.push_back(device.name);
    }
    std::ranges::move(far, std::back_inserter(near));
    near.resize(std::min(near.size(), kMostPeers));
    return near;
  }

  std::vector<Trial> peerTrials() const {
    if (trials_.empty()) return {};
    const auto trays = peerTrays();
    std::vector<std::string> ids;
    for (const auto& [name, evidence] : context_.store().evidenceOf(trays)) {
      const auto result = evidence.stages.find(stage_.digest);
      if (evidence.expired.empty() && result != evidence.stages.end() &&
          result->second.grade == Grade::Pass) {
        std::ranges::copy(result->second.trials, std::back_inserter(ids));
      }
    }
    auto peers = context_.store().trials(ids);
    std::ranges::move(context_.store().openTrialsOn(trays), std::back_inserter(peers));
    std::erase_if(peers, [&](const Trial& peer) {
      return std::ranges::count(trials_, peer.id, &Trial::id) > 0;
    });
    return ofThisStage(std::move(peers));
  }

  void yieldRound(const Ruling& ruling) {
    std::vector<std::string> names;
    names.reserve(members_.size());
    for (const auto& member : members_) names.push_back(member.tray->name);
    Step next = ruleStep(partition_.nextStep, stage_, std::move(names));
    for (const auto& group : ruling.next) {
      Trays trays;
      for (const auto index : group) trays.push_back(members_[index].tray);
      context_.wiring().sortForRanks(trays);
      Job job = jobFor(*stage_.stage, trays, context_.site().burnIn);
      job.id = randomHex(kJobIdBytes);
      next.afterEnd.push_back(report_.yields.emplace_back(testStep(job, stage_, ruling.round)).id);
    }
    report_.yields.push_back(std::move(next));
    const auto passed = [](const Trial& trial) {
      return trial.judgement.grade == Grade::Pass && !trial.peerFigure;
    };
    if (ruling.round == 1 && stage_.stage->check != Check::IbWriteBw &&
        std::ranges::all_of(trials_, passed)) {
      report_.verdict.reason = "it passed, but has too few peers, so it is also run in pairs";
    }
    for (const auto& trial : trials_) {
      if (!trial.peerFigure || trial.round + 1 != ruling.round) continue;
      report_.verdict.reason =
          fmt::format("{}: {}", joined(foldNames(trial.nodes), ","), complaintOf(trial, {}).text);
      break;
    }
  }

  void settle(const Member& member, const Ruling::OfNode& ruled, std::vector<std::string> trials) {
    using Kind = Ruling::Kind;
    const auto& name = member.tray->name;
    if (member.partner && (ruled.kind == Kind::Cleared || ruled.kind == Kind::Undecided)) return;
    if (ruled.kind == Kind::Cleared) {
      record(name, {.grade = Grade::Pass, .reason = ruled.why, .trials = std::move(trials)});
      return;
    }
    const Finding complaint = complaintAgainst(name, ruled);
    std::vector<std::string> parts{complaint.text, ruled.why};
    if (ruled.results.empty() && !partition_.name.empty()) {
      parts.push_back("a group stays inside " + partition_.name);
    }
    if (ruled.kind == Kind::InBadDomain && ruled.why.find(ruled.domain) == std::string::npos) {
      parts.push_back("the fault is in " + ruled.domain);
    }
    std::erase(parts, "");
    const auto reason = joined(parts, "; ");
    const bool guilty = ruled.kind == Kind::Blamed && ruled.grade == Grade::Hardware;
    record(name,
           {.grade = std::max(ruled.grade, Grade::Unmeasured),
            .reason = guilty || complaint.action.empty() ? reason
                                                         : reason + "; to do: " + complaint.action,
            .trials = std::move(trials)});
    if (guilty) quarantine(name, reason, complaint.action, ruled);
  }

  /// All the trays behind a bad part of the network get the same one, so it is told once.
  Finding complaintAgainst(const std::string& tray, const Ruling::OfNode& ruled) {
    if (ruled.results.empty()) return {};
    const Trial& trial = trials_[ruled.results.front()];
    const Wiring& wiring = context_.wiring();
    std::vector<std::string> actions;
    for (const auto& part : ruled.parts.empty() ? std::vector{ruled.domain} : ruled.parts) {
      actions.push_back(wiring.actionFor(part, stage_.stage->scope));
    }
    if (!actions.front().empty()) {
      Finding first{ruled.grade, complaintOf(trial, {}).text, {}, joined(actions, ", and ")};
      if (trial.nodes.size() == 2) {
        first.text = fmt::format("between {}, {}", joined(trial.nodes, " and "), first.text);
      }
      return networkComplaints_.try_emplace(actions, first).first->second;
    }
    Finding complaint = complaintOf(trial, tray);
    const double tolerance = context_.site().burnIn.peerTolerance;
    for (const auto& port : judging::portFiguresOf(trial.judgement, tolerance).lagging) {
      const auto cable = wiring.cableOf(tray, port);
      if (!cable.empty()) complaint.text += " (" + cable + ")";
    }
    return complaint;
  }

  void quarantine(const std::string& tray, const std::string& reason, const std::string& action,
                  const Ruling::OfNode& ruled) {
    Quarantine& entry = update_.quarantines[tray];
    entry = {stage_.stage->name + ": " + reason,
             action,
             kOwner,
             context_.now(),
             valueOf(evidence_.at(tray).basis, "serial"),
             context_.environment().simulated};
    for (const auto position : ruled.results) entry.trials.push_back(trials_[position].id);
    report_.yields.push_back(
        verdictStep(tray, {Outcome::Quarantined, describe(entry), Remedy::Lift}));
  }

  void record(const std::string& tray, StageResult result) {
    result.stage = stage_.stage->name;
    result.at = context_.now();
    update_.evidence.try_emplace(tray, evidence_.at(tray)).first->second.stages[stage_.digest] =
        std::move(result);
  }

  const Partition& partition_;
  const DigestedStage& stage_;
  Context& context_;
  std::map<std::string, Evidence> evidence_;
  std::vector<Member> members_;
  std::vector<Trial> trials_;
  std::map<std::vector<std::string>, Finding> networkComplaints_;
  EvidenceUpdate update_;
  Report report_;
};

std::vector<Partition> partitionsOf(const Step& step, Scope scope, const Wiring& wiring) {
  std::map<std::string, std::vector<std::string>> byName;
  for (const auto& tray : step.targets) byName[wiring.partitionOf(tray, scope)].push_back(tray);
  std::vector<Partition> partitions;
  for (auto& [name, trays] : byName) {
    const auto count = partitions.size();
    partitions.push_back(
        {name, std::move(trays), count == 0 ? "next" : fmt::format("next-{}", count + 1)});
  }
  return partitions;
}

}  // namespace

Report ruleOnStage(const Step& step, const Attempt& attempt, Context& context) {
  const DigestedStage* stage = context.stage(stageDigestOf(step));
  if (stage == nullptr)
    return Report::movedOn("the site has changed this stage since the plan was made");
  Report report;
  for (const auto& partition : partitionsOf(step, stage->stage->scope, context.wiring())) {
    Report own = StageRuling(partition, *stage, context).run(attempt.troubled);
    std::ranges::move(own.yields, std::back_inserter(report.yields));
    if (report.verdict.reason.empty()) report.verdict.reason = std::move(own.verdict.reason);
  }
  return report;
}

}  // namespace rackform::burn_in
