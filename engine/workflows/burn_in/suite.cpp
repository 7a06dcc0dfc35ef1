#include "engine/workflows/burn_in/suite.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/digest.hpp"
#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "engine/workflows/burn_in/checks.hpp"

namespace rackform::burn_in {
namespace {

/// Taken from the job that the stage would run, so that a setting which it does not use, such as
/// another tool's path, expires nothing.
std::string digestOf(const SuiteStage& stage, const Site& site) {
  const BurnIn& burnIn = site.burnIn;
  const Device any;
  const Job job = jobFor(stage, {&any}, burnIn);
  std::string text;
  const auto add = [&](const auto& value) { text += fmt::format("{}", value) + '\0'; };
  add(stage.name);
  add(static_cast<int>(stage.scope));
  add(stage.mpi);
  add(stage.reads ? nameOf(*stage.reads) : "");
  add(stage.minimum.value_or(0));
  add(stage.precision);
  const auto workload = site.catalog.workloads.find(stage.workload);
  add(workload == site.catalog.workloads.end() ? "" : workload->second.digest);
  if (toolOf(stage) == Tool::Xid) add(site.catalog.xids.digest);
  std::ranges::for_each(job.command, add);
  for (const auto& [name, value] : job.environment) add(name + "=" + value);
  add(job.container.image);
  std::ranges::for_each(job.container.arguments, add);
  if (usesPorts(stage)) {
    add(joined(burnIn.network.ports, ","));
    add(burnIn.network.portsPerTray);
    add(burnIn.network.portGbps);
  }
  if (loads(stage)) {
    add(burnIn.peerTolerance);
    add(burnIn.watch.maxCelsius.value_or(0));
    add(burnIn.watch.maxWatts.value_or(0));
  }
  return sha256(text).substr(0, 16);
}

}  // namespace

bool usesPorts(const SuiteStage& stage) {
  return stage.check == Check::Ibstat || stage.scope >= Scope::Fabric;
}

Stages stagesOf(const std::string& suite, const Site& site) {
  const auto found = site.suites.find(suite);
  if (found == site.suites.end()) {
    std::vector<std::string> names;
    names.reserve(site.suites.size());
    for (const auto& known : site.suites) names.push_back(known.first);
    throw Error(fmt::format("there is no suite '{}'; there are: {}", printable(suite),
                            joined(names, ", ")));
  }
  Stages stages;
  for (const auto& stage : found->second.stages) {
    if (whyLeftOut(stage, site).empty()) stages.push_back({&stage, digestOf(stage, site)});
  }
  return stages;
}

std::string whyLeftOut(const SuiteStage& stage, const Site& site) {
  if (stage.scope != Scope::Tray && site.inventory.racks().empty()) {
    return "it takes more than one machine";
  }
  return usesPorts(stage) && site.burnIn.network.fabric == "none" ? "no fabric is declared" : "";
}

std::vector<bool> dueStages(const Stages& stages, const Evidence& evidence) {
  std::vector<bool> due;
  bool loaded = false;
  for (const auto& [stage, digest] : stages) {
    const auto result = evidence.stages.find(digest);
    const bool passed = result != evidence.stages.end() && result->second.grade == Grade::Pass;
    due.push_back(!passed || (loaded && !loads(*stage) && stage->scope == Scope::Tray));
    loaded = loaded || (!passed && loads(*stage));
  }
  return due;
}

int minimumOf(int trays, const BurnIn& burnIn) {
  return std::min(trays, burnIn.minimumTrays.value_or((trays * 8 + 8) / 9));
}

}  // namespace rackform::burn_in
