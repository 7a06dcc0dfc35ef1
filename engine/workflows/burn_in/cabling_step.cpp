#include "engine/workflows/burn_in/cabling_step.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "engine/base/text.hpp"
#include "engine/workflows/burn_in/steps.hpp"
#include "engine/workflows/cabling/check.hpp"

namespace rackform::burn_in {
namespace {

/// After a boot a link must train, and then wait for the manager's sweep or for LLDP's next frame.
constexpr Duration kLinksSettle = std::chrono::minutes(1);

using Reasons = std::map<std::string, std::string>;

/// Hosts that this run does not test may be anywhere in their bring-up.
cabling::Focus focusOfTrays(const std::set<std::string>& trays, const Fabric& fabric) {
  cabling::Focus focus;
  for (const auto& node : fabric.design.nodes) {
    if (!node.isSwitch() && !trays.contains(node.name)) focus.excluded.insert(node.name);
  }
  return focus;
}

/// A cable that is unknown because a device is silent holds its tray back too.
void addUnknownCables(const cabling::CheckResult& result, const Fabric& fabric, const Site& site,
                      Reasons& reasons) {
  const auto& hosts = result.comparison.unseenHosts;
  const std::set<std::string> unseen(hosts.begin(), hosts.end());
  const auto& silent = result.unreachable;
  const auto manager = std::ranges::find_if(silent, [&](const auto& entry) {
    return site.inventory.at(entry.first).role != Role::FabricSwitch;
  });
  for (const auto& cable : fabric.design.cables) {
    const auto& host = fabric.design.nodeAt(cable.lower).name;
    const auto leaf = silent.find(fabric.design.nodeAt(cable.upper).name);
    const auto cause = leaf != silent.end() ? leaf : manager;
    if (cause == silent.end() || !unseen.contains(host)) continue;
    reasons.try_emplace(host, fmt::format("it is unknown, since {} could not be read: {}",
                                          cause->first, cause->second));
  }
}

/// A large fabric always lacks a few links between its switches. The tests show what those cost.
Reasons reasonsToHold(const cabling::CheckResult& result, const Fabric& fabric,
                      const std::set<std::string>& trays, const Site& site) {
  Reasons reasons;
  std::map<std::string, std::size_t> more;
  for (const auto& problem : result.comparison.problems) {
    for (const auto& host : problem.hosts) {
      if (problem.costsOnlyBandwidth && !result.comparison.starvedHosts.contains(host)) continue;
      if (trays.contains(host) && !reasons.try_emplace(host, problem.detail).second) ++more[host];
    }
  }
  for (const auto& [host, count] : more) {
    reasons[host] += fmt::format("; and {} on the punch list", counted(count, "more problem"));
  }
  addUnknownCables(result, fabric, site, reasons);
  return reasons;
}

bool maySettle(const cabling::CheckResult& result) {
  using Kind = cabling::Problem::Kind;
  return !result.unreachable.empty() ||
         std::ranges::any_of(result.comparison.problems, [](const auto& problem) {
           return problem.kind == Kind::Missing || problem.kind == Kind::AbsentSwitch;
         });
}

void holdBack(const Reasons& reasons, const std::string& suite, Context& context) {
  Stages stages = stagesOf(suite, context.site());
  std::erase_if(stages, [](const DigestedStage& one) { return !usesPorts(*one.stage); });
  std::vector<std::string> names;
  for (const auto& entry : reasons) names.push_back(entry.first);
  EvidenceUpdate update{.evidence = context.store().evidenceOf(names)};
  for (auto& [tray, evidence] : update.evidence) {
    const std::string held = "held back by its cabling";
    auto reason = context.environment().safe(held + ": " + reasons.at(tray));
    if (std::ranges::count(dueStages(stages, evidence), true) == 0) {
      context.withdraw(tray, {.reason = reason});  // It was only to keep others company.
      continue;
    }
    for (const auto& [stage, digest] : stages) {
      evidence.stages[digest] = {
          .stage = stage->name, .reason = std::exchange(reason, held), .at = context.now()};
    }
  }
  if (!update.evidence.empty()) context.store().updateEvidence(update);
}

}  // namespace

Report checkCabling(const Step& step, const Attempt& attempt, Context& context) {
  const Environment& environment = context.environment();
  const Fabric* fabric = scaleOutFabricOf(context.site());
  if (fabric == nullptr) return Report::movedOn("the site no longer has this fabric");
  if (const auto why = cabling::whyUnaskable(*fabric, environment); !why.empty()) {
    return Report::done("they are not checked: " + why);
  }
  std::set<std::string> trays(step.targets.begin(), step.targets.end());
  for (const auto& tray : attempt.troubled) trays.erase(tray);
  if (trays.empty()) return Report::done();

  const auto focus = focusOfTrays(trays, *fabric);
  cabling::CheckResult result;
  try {
    result = cabling::checkLive(*fabric, focus, environment);
  } catch (const Error&) {
    if (environment.interrupts == 0) throw;
    return Report::ended(interruptedVerdict());
  }
  const auto reasons = reasonsToHold(result, *fabric, trays, context.site());
  if (!reasons.empty() && maySettle(result) && context.now() < attempt.firstLook + kLinksSettle) {
    return Report::waiting(kLinksSettle, "waiting for links to come up");
  }
  cabling::remember(result, focus, context.now(), environment.simulated, context.store());
  holdBack(reasons, valueOf(step.arguments, "suite"), context);

  const auto& found = result.comparison;
  std::string detail = fmt::format("{} of {} are as designed", found.sound, found.cables);
  if (found.unseen > 0) detail += fmt::format(", and {} unknown", found.unseen);
  if (!reasons.empty()) detail += "; this holds back " + counted(reasons.size(), "tray");
  if (reasons.empty() && !found.problems.empty()) {
    detail += fmt::format("; the punch list has {}, and no tray is held back",
                          counted(found.problems.size(), "problem"));
  }
  return Report::done(detail);
}

}  // namespace rackform::burn_in
