#include "engine/workflows/burn_in/prepare.hpp"

#include <algorithm>

#include "engine/run/observe.hpp"
#include "engine/workflows/burn_in/acceptance.hpp"
#include "engine/workflows/burn_in/basis.hpp"
#include "engine/workflows/burn_in/steps.hpp"
#include "engine/workflows/burn_in/watch.hpp"

namespace rackform::burn_in {
namespace {

using namespace std::chrono_literals;
using Purpose = Preparation::Purpose;

/// Trials that an unfinished run left undecided say nothing of a tray that starts afresh. Even one
/// that resumes is measured again after a breach, which may have been its rack's and since mended.
void closeOpenTrials(const std::string& tray, bool resumes, Store& store, EvidenceUpdate& update) {
  update.trials = store.openTrialsOn({tray});
  std::erase_if(update.trials, [&](const Trial& trial) {
    return resumes && trial.judgement.tool != kSensorsTool;
  });
  for (auto& trial : update.trials) trial.open = false;
}

void forgetDueStages(Evidence& evidence, const Stages& stages, Purpose purpose) {
  const auto due = dueStages(stages, evidence);
  for (std::size_t at = 0; at < stages.size(); ++at) {
    const bool again = purpose == Purpose::Again ||
                       (purpose == Purpose::AgainAlone && stages[at].stage->scope == Scope::Tray);
    if (again || due[at]) evidence.stages.erase(stages[at].digest);
  }
}

void openEvidence(const Device& tray, Values basis, const Preparation& preparation,
                  Context& context) {
  const bool simulated = context.environment().simulated;
  EvidenceUpdate update{.evidence = context.store().evidenceOf({tray.name})};
  Evidence& evidence = update.evidence[tray.name];
  const bool stands = evidence.simulated == simulated && evidence.basis == basis;
  const bool resumes = stands && evidence.underWay && evidence.suite == preparation.suite;
  if (!stands) evidence = {.basis = std::move(basis), .simulated = simulated};
  evidence.expired.clear();
  if (preparation.purpose != Purpose::Partner || !stands) {
    closeOpenTrials(tray.name, resumes, context.store(), update);
    forgetDueStages(evidence, stagesOf(preparation.suite, context.site()),
                    resumes ? Purpose::Due : preparation.purpose);
    evidence.suite = preparation.suite;
    evidence.underWay = true;
  }
  const auto quarantines = context.store().quarantines();
  if (const auto found = quarantines.find(tray.name);
      found != quarantines.end() &&
      isAnotherUnit(found->second, valueOf(evidence.basis, "serial"))) {
    update.lifted = {tray.name};
  }
  context.store().updateEvidence(update);
}

Report notLoaded(const std::string& why) {
  return Report::ended({Outcome::Blocked, why, Remedy::Apply});
}

/// A tray that is past a limit while idle loses its passes.
std::optional<Report> checkSensors(const std::string& tray, Context& context) {
  auto* sensors = context.environment().providers.capability<Sensors>(tray);
  if (sensors == nullptr) return std::nullopt;
  SensorPeaks idle;
  const auto breach = weighReadings(sensors->readSensors(tray), context.site().burnIn.watch, idle);
  if (!breach) return std::nullopt;
  const auto text = context.environment().safe("even before any load, " + breach->text);
  if (breach->kind == Breach::Kind::Leak) context.noteLeak(tray, text, {});
  EvidenceUpdate update{.evidence = context.store().evidenceOf({tray})};
  for (auto& entry : update.evidence) entry.second.stages.clear();
  context.store().updateEvidence(update);
  Report refusal = notLoaded(text);
  Report stopping = Report::done();
  if (breach->kind == Breach::Kind::Leak) stopping.yields = context.stopsForLeak(tray);
  if (stopping.yields.empty()) return refusal;
  stopping.yields.push_back(verdictStep(tray, refusal.verdict));
  return stopping;
}

/// A plan cannot see the power of a tray that still has its factory password.
bool isOffForGood(const Device& tray, Context& context) {
  const auto intent = context.site().machines.find(tray.name);
  if (intent == context.site().machines.end() || intent->second.power) return false;
  return std::ranges::any_of(context.resources(), [&](const Resource& resource) {
    return resource.device == tray.name && !resource.hosted &&
           observeOnce(resource, Provider::Depth::Identity, context.environment()).facts.power ==
               Power::Off;
  });
}

/// A partner that cannot serve is in no trouble.
Report sitOut(const std::string& tray, const std::string& why, Context& context) {
  context.withdraw(tray, {.reason = context.environment().safe(why)});
  return Report::done("it sits out: " + why);
}

}  // namespace

Report prepare(const Step& step, const Attempt& attempt, Context& context) {
  if (!attempt.troubled.empty()) return Report::done();
  const Environment& environment = context.environment();
  const Device& tray = context.site().inventory.at(step.targets.front());
  const Preparation preparation = preparationOf(step);
  auto* reader = environment.providers.capability<HostReader>(tray.name);
  if (reader == nullptr) return notLoaded("it has no host address");

  HostReader::Host host;
  try {
    host = reader->readHost(tray.name);
  } catch (const Unreachable& error) {
    if (isOffForGood(tray, context)) return notLoaded("it is off; declare power: On");
    const bool booting = preparation.booting || mayBeBooting(tray.name, environment);
    if (!booting || !error.details().transient || context.now() >= attempt.firstLook + kLongestBoot)
      throw;
    return Report::waiting(20s, "waiting for its host to answer");
  }
  if (const auto busy = whyBusy(host); !busy.empty()) {
    return preparation.purpose == Purpose::Partner ? sitOut(tray.name, busy, context)
                                                   : notLoaded(busy);
  }
  if (auto refusal = checkSensors(tray.name, context)) return std::move(*refusal);
  Values basis = readMachineBasis(tray, context.resources(), environment);
  basis.merge(host.traits);
  openEvidence(tray, std::move(basis), preparation, context);
  return Report::done();
}

Report conclude(const Step& step, const Attempt& attempt, Context& context) {
  auto names = step.targets;
  std::erase_if(names, [&](const auto& name) { return attempt.troubled.contains(name); });
  EvidenceUpdate update{.evidence = context.store().evidenceOf(step.targets)};
  for (auto& [name, evidence] : update.evidence) evidence.underWay = false;
  context.store().updateEvidence(update);

  Report report = Report::done();
  const auto acceptance = acceptanceOf(traysNamed(names, context.site()), context.site(),
                                       context.store(), context.environment().simulated, false);
  for (const auto& rack : acceptance.racks) {
    for (const auto& tray : rack.trays) {
      if (tray.standing == Standing::Accepted) continue;
      const bool quarantined = tray.standing == Standing::Quarantined;
      report.yields.push_back(verdictStep(
          tray.device->name, {quarantined ? Outcome::Quarantined : Outcome::Blocked, tray.reason,
                              quarantined ? Remedy::Lift : Remedy::BurnIn}));
    }
  }
  return report;
}

}  // namespace rackform::burn_in
