#include "cli/views/report_summary.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "engine/domain/training/figures.hpp"
#include "engine/domain/training/judges.hpp"

namespace rackform::cli::report {
namespace {

double figureOf(const Trial* trial) {
  return headlineOf(*trial)->value;
}

/// One stage's results that count, and the trials behind them.
struct StageEvidence {
  std::map<std::string_view, Grade> grades;  // By tray.
  std::set<std::string_view> trialIds;
  Trials trials;

  bool cleared(const std::string& tray) const {
    const auto found = grades.find(tray);
    return found != grades.end() && found->second == Grade::Pass;
  }
};

/// The passed retest that holds all of a failed group's trays that were cleared, if one does and
/// they are at least half of it. The smaller groups that narrow a fault down stand for nothing.
const Trial* survivorsRun(const Trial& failure, const StageEvidence& evidence,
                          const std::map<std::string_view, Trials>& retests) {
  std::set<std::string_view> survivors;
  for (const auto& node : failure.nodes) {
    if (evidence.cleared(node)) survivors.insert(node);
  }
  if (survivors.empty() || !retests.contains(*survivors.begin())) return nullptr;
  const Trial* last = nullptr;
  for (const Trial* retest : retests.at(*survivors.begin())) {
    const auto held = std::ranges::count_if(
        retest->nodes, [&](const std::string& node) { return survivors.contains(node); });
    if (held == std::ssize(survivors) && 2 * retest->nodes.size() >= failure.nodes.size() &&
        (last == nullptr || retest->nodes.size() >= last->nodes.size())) {
      last = retest;
    }
  }
  return last;
}

StageSummary summarizeStage(const SuiteStage& stage, const StageEvidence& evidence,
                            std::size_t trays) {
  StageSummary summary{.stage = &stage, .notRun = trays - std::min(trays, evidence.grades.size())};
  for (const auto& entry : evidence.grades) ++summary.trays[entry.second];

  std::set<const Trial*> standing;
  std::map<std::string_view, Trials> retests;
  for (const Trial* trial : evidence.trials) {
    if (trial->round == 0) {
      standing.insert(trial);
      if (!passed(*trial)) summary.failures.push_back(trial);
    } else if (passed(*trial)) {
      for (const auto& node : trial->nodes) retests[node].push_back(trial);
    }
  }
  for (const Trial* failure : summary.failures) {
    const Trial* run = survivorsRun(*failure, evidence, retests);
    if (run == nullptr) continue;
    standing.insert(run);
    summary.survivorsOf[failure] = run;
  }

  std::map<std::string, Peers> byShape;
  for (const Trial* trial : standing) {
    if (headlineOf(*trial) == nullptr) continue;
    auto& peers = byShape[trial->shape];
    (passed(*trial) ? peers.counted : peers.failed).push_back(trial);
  }
  for (auto& [shape, peers] : byShape) {
    peers.shape = shape;
    std::ranges::stable_sort(peers.counted, {}, figureOf);
    std::ranges::stable_sort(peers.failed, {}, figureOf);
    summary.peers.push_back(std::move(peers));
  }
  std::ranges::stable_sort(summary.peers, std::greater{}, [](const Peers& peers) {
    return std::pair(peers.counted.size(), peers.median() ? peers.median()->nodes.size() : 0);
  });
  return summary;
}

/// Runs that passed, with a modified z-score under -3.5 and at least 1% behind the median.
void findOutliers(const Peers& peers, std::vector<Outlier>& outliers) {
  constexpr std::size_t kFewestPeers = 5;
  const double median = peers.median() == nullptr ? 0 : figureOf(peers.median());
  for (const Trial* trial : peers.failed) {
    const double others = trial->peerFigure.value_or(median);
    if (others > 0 && (trial->peerFigure || figureOf(trial) < 0.95 * others)) {
      outliers.push_back({trial, others});
    }
  }
  if (peers.counted.size() < kFewestPeers || median <= 0) return;
  std::vector<double> deviations;
  deviations.reserve(peers.counted.size());
  for (const Trial* trial : peers.counted) deviations.push_back(std::abs(figureOf(trial) - median));
  std::ranges::sort(deviations);
  const double margin = std::max(3.5 / 0.6745 * deviations[deviations.size() / 2], 0.01 * median);
  for (const Trial* trial : peers.counted) {
    if (figureOf(trial) < median - margin) outliers.push_back({trial, median});
  }
}

/// Each against the smallest run of the same workload.
void findScaling(std::vector<StageSummary>& stages) {
  std::vector<Peers*> runs;
  for (auto& stage : stages) {
    for (auto& peers : stage.peers) {
      if (peers.median() != nullptr && peers.median()->judgement.metric(training::kGpus)) {
        runs.push_back(&peers);
      }
    }
  }
  std::ranges::stable_sort(runs, {}, [](const Peers* peers) {
    return peers->median()->judgement.metric(training::kGpus)->value;
  });
  for (Peers* larger : runs) {
    for (const Peers* smaller : runs) {
      // A rack that lost a tray is no base for a whole one.
      if (smaller->median()->scope == larger->median()->scope) continue;
      larger->scalingPercent = training::scalingEfficiencyPercent(smaller->median()->judgement,
                                                                  larger->median()->judgement);
      if (!larger->scalingPercent) continue;
      larger->scaledFrom = smaller->median();
      break;
    }
  }
}

void summarizeStages(Summary& summary) {
  std::map<std::string, StageEvidence> byStage;
  for (const auto* tray : summary.trays) {
    if (tray->standing == Standing::Away) continue;
    for (const auto& result : tray->stages) {
      auto& evidence = byStage[result.stage];
      evidence.grades[tray->device->name] = result.grade;
      evidence.trialIds.insert(result.trials.begin(), result.trials.end());
    }
  }
  for (const auto& trial : summary.acceptance->trials) {
    auto& evidence = byStage[trial.stage];
    if (!evidence.trialIds.contains(trial.id)) continue;
    evidence.trials.push_back(&trial);
    const auto cleared = [&](const std::string& node) { return evidence.cleared(node); };
    if (!passed(trial) && std::ranges::all_of(trial.nodes, cleared)) {
      summary.notReproduced.push_back(&trial);
    }
  }
  const auto present = summary.trays.size() - summary.count(Standing::Away);
  for (const auto& stage : summary.acceptance->stages) {
    summary.stages.push_back(summarizeStage(stage, byStage[stage.name], present));
    for (const auto& peers : summary.stages.back().peers) findOutliers(peers, summary.outliers);
  }
  std::ranges::stable_sort(summary.outliers, std::greater{}, &Outlier::percentBehind);
  findScaling(summary.stages);
}

void findQuarantineRounds(Summary& summary) {
  std::map<std::string_view, const Trial*> byId;
  for (const auto& trial : summary.acceptance->trials) byId[trial.id] = &trial;
  std::set<const Trial*> explained;
  for (const auto* tray : summary.trays) {
    if (!tray->quarantine) continue;
    std::set<const Trial*> rounds;
    const auto take = [&](const std::vector<std::string>& ids) {
      for (const auto& id : ids) {
        if (byId.contains(id)) rounds.insert(byId.at(id));
      }
    };
    take(tray->quarantine->trials);
    for (const auto& result : tray->stages) {
      const auto& own = tray->quarantine->trials;
      if (std::ranges::find_first_of(result.trials, own) != result.trials.end())
        take(result.trials);
    }
    // That the others passed without it is half of the proof.
    for (const auto& stage : summary.stages) {
      for (const auto& [failure, survivors] : stage.survivorsOf) {
        if (rounds.contains(failure)) rounds.insert(survivors);
      }
    }
    summary.quarantineRounds[tray->device->name].assign(rounds.begin(), rounds.end());
    explained.insert(rounds.begin(), rounds.end());
  }
  std::erase_if(summary.notReproduced, [&](const Trial* one) { return explained.contains(one); });
}

void findPeaks(Summary& summary) {
  std::set<std::string_view> listed;
  for (const auto* tray : summary.trays) listed.insert(tray->device->name);
  for (const auto& trial : summary.acceptance->trials) {
    const auto raise = [&](Peak& peak, std::optional<double> value) {
      if (value && (peak.trial == nullptr || *value > peak.value)) peak = {*value, &trial};
    };
    for (const auto& [node, seen] : trial.peaks) {
      if (!listed.contains(node) || (!seen.celsius && !seen.watts)) continue;
      raise(summary.peaks[node].celsius, seen.celsius);
      raise(summary.peaks[node].watts, seen.watts);
    }
  }
}

void groupSettings(Summary& summary) {
  std::map<std::string, std::vector<const TrayAcceptance*>> byModel;
  for (const auto& rack : summary.acceptance->racks) {
    for (const auto& tray : rack.trays) {
      if (tray.evidence && !tray.stages.empty()) byModel[rack.model].push_back(&tray);
    }
  }
  for (const auto& [model, trays] : byModel) {
    std::set<std::string> keys;
    for (const auto* tray : trays) {
      for (const auto& entry : tray->evidence->basis) keys.insert(entry.first);
      summary.sharedSerials[basisOf(*tray, "serial")].push_back(tray->device->name);
    }
    // Each tray has its own of the first two, and the others are the site's wishes.
    for (const char* key : {"serial", "gpus", "declared", "thresholds"}) keys.erase(key);
    for (const auto& key : keys) {
      std::map<std::string, std::vector<std::string>> byValue;
      for (const auto* tray : trays) byValue[basisOf(*tray, key)].push_back(tray->device->name);
      Setting setting{model, key};
      for (auto& [text, names] : byValue) setting.values.push_back({text, std::move(names)});
      std::ranges::stable_sort(setting.values, std::greater{},
                               [](const Setting::Value& value) { return value.trays.size(); });
      summary.settings.push_back(std::move(setting));
    }
  }
  std::erase_if(summary.sharedSerials,
                [](const auto& entry) { return entry.first.empty() || entry.second.size() < 2; });
}

}  // namespace

bool passed(const Trial& trial) {
  return trial.judgement.grade == Grade::Pass && !trial.peerFigure;
}

const Metric* headlineOf(const Trial& trial) {
  return trial.judgement.metric(trial.judgement.headline);
}

bool isAway(const RackAcceptance& rack) {
  return rack.good == 0 && std::ranges::all_of(rack.trays, [](const TrayAcceptance& tray) {
           return tray.standing == Standing::Away;
         });
}

bool isAccepted(const RackAcceptance& rack) {
  return rack.good > 0 && rack.accepted();
}

std::string basisOf(const TrayAcceptance& tray, const std::string& key) {
  return tray.evidence && tray.evidence->basis.contains(key) ? tray.evidence->basis.at(key) : "";
}

std::string_view Summary::verdict() const {
  if (racksAccepted == 0 || count(Standing::Accepted) == 0) return "not-accepted";
  return racksAccepted == racks ? "accepted" : "partly-accepted";
}

Summary summarize(const burn_in::Acceptance& acceptance) {
  Summary summary{.acceptance = &acceptance};
  for (const auto& rack : acceptance.racks) {
    summary.racks += isAway(rack) ? 0 : 1;
    summary.racksAccepted += isAccepted(rack) ? 1 : 0;
    for (const auto& tray : rack.trays) {
      summary.trays.push_back(&tray);
      ++summary.standings[tray.standing];
      const auto gpus = static_cast<std::size_t>(tray.device->gpus);
      summary.gpus += tray.standing == Standing::Away ? 0 : gpus;
      summary.gpusAccepted += tray.standing == Standing::Accepted ? gpus : 0;
    }
  }
  summarizeStages(summary);
  findQuarantineRounds(summary);
  findPeaks(summary);
  groupSettings(summary);
  return summary;
}

}  // namespace rackform::cli::report
