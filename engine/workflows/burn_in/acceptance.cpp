#include "engine/workflows/burn_in/acceptance.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "engine/contract/enum_names.hpp"
#include "engine/workflows/burn_in/basis.hpp"
#include "engine/workflows/burn_in/checks.hpp"
#include "engine/workflows/burn_in/suite.hpp"
#include "engine/workflows/floor/holds.hpp"

namespace rackform::burn_in {
namespace {

class Assessor {
 public:
  Assessor(const Site& site, Store& store, bool simulated)
      : site_(site),
        store_(store),
        simulated_(simulated),
        quarantines_(store.quarantines()),
        holds_(store.holds()) {}

  /// Every tray counts towards the minimum, and those in `selected` are listed.
  RackAcceptance assessRack(const Trays& trays, const std::set<const Device*>& selected) {
    std::vector<std::string> names;
    for (const Device* tray : trays) names.push_back(tray->name);
    auto evidence = store_.evidenceOf(names);
    RackAcceptance rack{.name = trays.front()->rack,
                        .minimum = minimumOf(static_cast<int>(trays.size()), site_.burnIn)};
    const auto& racks = site_.inventory.racks();
    if (const auto found = std::ranges::find(racks, rack.name, &Rack::name); found != racks.end()) {
      rack.model = found->model;
    }
    for (const Device* device : trays) {
      TrayAcceptance tray{.device = device};
      if (auto own = evidence.extract(device->name)) tray.evidence = std::move(own.mapped());
      assess(tray);
      rack.good += tray.standing == Standing::Accepted ? 1 : 0;
      if (selected.contains(device)) rack.trays.push_back(std::move(tray));
    }
    for (auto& tray : rack.trays) {
      if (tray.standing != Standing::Accepted || rack.accepted()) continue;
      tray.standing = Standing::NotAccepted;
      tray.reason =
          fmt::format("it passed, but {} has {} of the {} that it needs", rack.name,
                      counted(static_cast<std::size_t>(rack.good), "good tray"), rack.minimum);
    }
    return rack;
  }

  /// Where the site declares none, a tray is held to the suite that was last run on it.
  const std::string& suiteOf(const TrayAcceptance& tray) const {
    const bool own =
        !site_.burnIn.declared && tray.evidence && site_.suites.contains(tray.evidence->suite);
    return own ? tray.evidence->suite : site_.burnIn.suite;
  }

  const Stages& stagesNamed(const std::string& suite) {
    if (!stages_.contains(suite)) stages_[suite] = stagesOf(suite, site_);
    return stages_[suite];
  }

 private:
  std::string whyUnusable(const TrayAcceptance& tray) const {
    if (!tray.evidence) return "it has not been burned in";
    if (tray.evidence->simulated && !simulated_) {
      return "its evidence is simulated, which admits no real hardware";
    }
    if (!tray.evidence->expired.empty()) {
      return "its evidence has expired: " + tray.evidence->expired;
    }
    const auto changed = whatChanged({{kThresholds, valueOf(tray.evidence->basis, kThresholds)}},
                                     {{kThresholds, thresholdsOf(*tray.device, site_)}}, false);
    return changed.empty() ? "" : "its evidence has expired: " + changed;
  }

  void assess(TrayAcceptance& tray) {
    tray.reason = whyUnusable(tray);
    if (tray.evidence && tray.reason.empty()) weigh(tray, *tray.evidence);
    const auto hold = holds_.find(tray.device->name);
    if (tray.evidence && hold != holds_.end() && floor::isForLeak(hold->second)) {
      tray.standing = Standing::NotAccepted;
      tray.reason = "it is held for a leak: " + hold->second.reason;
    }
    if (const auto found = quarantines_.find(tray.device->name); found != quarantines_.end()) {
      tray.quarantine = found->second;
      tray.standing = Standing::Quarantined;
      tray.reason = describe(found->second);
    }
    if (tray.device->lifecycle != Lifecycle::Active) {
      tray.standing = Standing::Away;
      tray.reason = fmt::format("its lifecycle is {}", rackform::nameOf(tray.device->lifecycle));
    }
  }

  void weigh(TrayAcceptance& tray, const Evidence& evidence) {
    const auto& suite = suiteOf(tray);
    const auto& stages = stagesNamed(suite);
    std::vector<std::string> missing;
    for (const auto& [stage, digest] : stages) {
      const auto found = evidence.stages.find(digest);
      if (found == evidence.stages.end()) {
        missing.push_back(stage->name);
      } else {
        tray.stages.push_back(found->second);
      }
    }
    const auto gravest = std::ranges::max_element(tray.stages, {}, &StageResult::grade);
    if (gravest != tray.stages.end() && gravest->grade != Grade::Pass) {
      tray.standing = Standing::NotAccepted;
      tray.reason = fmt::format("{}: {}: {}", gravest->stage, rackform::nameOf(gravest->grade),
                                gravest->reason);
    } else if (stages.empty()) {
      tray.reason = fmt::format("the {} suite has no stage that can run here", suite);
    } else if (!missing.empty()) {
      tray.reason = fmt::format("it has yet to pass {} of the {} suite, from {}",
                                counted(missing.size(), "stage"), suite, missing.front());
    } else {
      tray.standing = Standing::Accepted;
      tray.reason =
          fmt::format("it passed the {} suite{}", suite, evidence.simulated ? ", simulated" : "");
    }
  }

  const Site& site_;
  Store& store_;
  bool simulated_;
  std::map<std::string, Quarantine> quarantines_;
  std::map<std::string, Hold> holds_;
  std::map<std::string, Stages> stages_;
};

std::vector<Trial> trialsBehind(const Acceptance& acceptance, Store& store) {
  std::set<std::string> ids;
  for (const auto& rack : acceptance.racks) {
    for (const auto& tray : rack.trays) {
      for (const auto& stage : tray.stages) ids.insert(stage.trials.begin(), stage.trials.end());
      if (!tray.quarantine) continue;
      ids.insert(tray.quarantine->trials.begin(), tray.quarantine->trials.end());
    }
  }
  return store.trials({ids.begin(), ids.end()});
}

/// Sentences about trays, each said once for all that it holds for.
class Remarks {
 public:
  void add(const std::string& text, const std::string& tray) { trays_[text].insert(tray); }

  void appendTo(std::vector<std::string>& sentences) const {
    for (const auto& [text, trays] : trays_) {
      sentences.push_back(
          fmt::format("{}: {}.", joined(foldNames({trays.begin(), trays.end()}), ","), text));
    }
  }

 private:
  std::map<std::string, std::set<std::string>> trays_;
};

void remarkOnTrials(const Acceptance& acceptance, const Site& site, Remarks& remarks) {
  std::set<std::string> crossed;
  std::set<std::string> tested;
  for (const auto& trial : acceptance.trials) {
    std::set<std::string_view> racks;
    for (const auto& node : trial.nodes) {
      if (const Device* device = site.inventory.find(node)) racks.insert(device->rack);
      for (const auto& text : trial.judgement.notTested)
        remarks.add(trial.stage + ": " + text, node);
    }
    tested.insert(trial.nodes.begin(), trial.nodes.end());
    if (racks.size() > 1) crossed.insert(trial.nodes.begin(), trial.nodes.end());
  }
  for (const auto& node : tested) {
    if (site.inventory.racks().size() > 1 && !crossed.contains(node)) {
      remarks.add("traffic to other racks", node);
    }
  }
}

std::vector<std::string> whatWasNotTested(const Acceptance& acceptance, const Site& site,
                                          const Assessor& assessor, const Statuses& statuses) {
  std::vector<std::string> sentences;
  if (acceptance.simulated) sentences.emplace_back("Real hardware: the evidence is simulated.");
  for (const auto& stage : site.suites.at(acceptance.suite).stages) {
    if (const auto why = whyLeftOut(stage, site); !why.empty()) {
      sentences.push_back(fmt::format("The stage {}: {}.", stage.name, why));
    }
  }
  Remarks remarks;
  for (const auto& rack : acceptance.racks) {
    for (const auto& tray : rack.trays) {
      const auto& name = tray.device->name;
      if (tray.standing == Standing::Untested || tray.standing == Standing::Away) {
        remarks.add(tray.reason, name);
      } else if (assessor.suiteOf(tray) != acceptance.suite) {
        remarks.add("tested only by the " + assessor.suiteOf(tray) + " suite", name);
      }
      if (const auto status = statuses.find(name); tray.standing == Standing::Accepted &&
                                                   status != statuses.end() &&
                                                   status->second.phase != Phase::Converged) {
        remarks.add(fmt::format("its present state; since it passed, it is {}: {}",
                                enumName(status->second.phase), status->second.reason),
                    name);
      }
      for (const auto& result : tray.stages) {
        if (result.grade == Grade::Unmeasured)
          remarks.add(result.stage + ": " + result.reason, name);
      }
    }
  }
  remarkOnTrials(acceptance, site, remarks);
  remarks.appendTo(sentences);
  if (!site.inventory.racks().empty()) {
    sentences.emplace_back(
        "Switch trays, power shelves and cooling, except as the trays' tests load them.");
  }
  return sentences;
}

void addUncheckedCables(Acceptance& acceptance) {
  for (const auto& [name, design, findings] : acceptance.fabrics) {
    const auto subject = "The cables of the fabric " + name;
    if (!findings) {
      acceptance.notTested.push_back(subject + ": they have not been checked against the design.");
      continue;
    }
    for (const auto& gap : findings->gaps) {
      acceptance.notTested.push_back(subject + ", in part. " + gap);
    }
  }
}

}  // namespace

std::string_view nameOf(Standing standing) {
  constexpr std::array<std::string_view, 5> kNames{"accepted", "quarantined", "not-accepted",
                                                   "untested", "away"};
  return kNames.at(static_cast<std::size_t>(standing));
}

std::string describe(const Quarantine& quarantine) {
  std::string text = quarantine.reason.empty() ? "no reason given" : quarantine.reason;
  if (!quarantine.action.empty()) text += "; to do: " + quarantine.action;
  return fmt::format("{} (by {}{})", text, quarantine.by,
                     quarantine.simulated ? ", simulated" : "");
}

Acceptance acceptanceOf(const std::vector<const Device*>& devices, const Site& site, Store& store,
                        bool simulated, bool withTrials) {
  const std::set<const Device*> selected(devices.begin(), devices.end());
  std::vector<std::string> scopes;
  std::map<std::string, Trays> traysByScope;
  for (const Device* device : devices) {
    if (device->role == Role::Compute && traysByScope.try_emplace(device->scope()).second) {
      scopes.push_back(device->scope());
    }
  }
  for (const auto& device : site.inventory.devices()) {
    const auto found = traysByScope.find(device.scope());
    if (device.role == Role::Compute && found != traysByScope.end())
      found->second.push_back(&device);
  }

  Assessor assessor(site, store, simulated);
  Acceptance acceptance{.site = site.name, .simulated = simulated};
  for (const auto& scope : scopes) {
    const auto& rack =
        acceptance.racks.emplace_back(assessor.assessRack(traysByScope[scope], selected));
    for (const auto& tray : rack.trays) {
      if (tray.quarantine && tray.quarantine->simulated) acceptance.simulated = true;
      if (!tray.evidence) continue;
      acceptance.simulated = acceptance.simulated || tray.evidence->simulated;
      const auto& suite = assessor.suiteOf(tray);
      if (acceptance.suite.empty() ||
          assessor.stagesNamed(suite).size() > assessor.stagesNamed(acceptance.suite).size()) {
        acceptance.suite = suite;
      }
    }
  }
  if (acceptance.suite.empty()) acceptance.suite = site.burnIn.suite;
  if (!withTrials) return acceptance;
  for (const auto& one : assessor.stagesNamed(acceptance.suite))
    acceptance.stages.push_back(*one.stage);
  for (const auto& stage : site.suites.at(acceptance.suite).stages) {
    if (!whyLeftOut(stage, site).empty()) acceptance.leftOut.push_back(stage.name);
  }
  acceptance.trials = trialsBehind(acceptance, store);
  acceptance.notTested = whatWasNotTested(acceptance, site, assessor, store.statuses());
  acceptance.fabrics = cabling::standingsOf(devices, site, store, simulated);
  addUncheckedCables(acceptance);
  return acceptance;
}

}  // namespace rackform::burn_in
