#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "cli/fabric/commands.hpp"
#include "cli/views/cabling_view.hpp"
#include "cli/views/output.hpp"
#include "cli/workspace.hpp"
#include "engine/base/files.hpp"
#include "engine/base/text.hpp"
#include "engine/domain/cabling/dump.hpp"
#include "engine/domain/cabling/pattern.hpp"
#include "engine/domain/cabling/plan_sheet.hpp"
#include "engine/workflows/cabling/focus.hpp"

namespace rackform::cli {
namespace {

constexpr std::size_t kLargestDump = 256'000'000;

using CablingOutcomes = std::vector<CablingOutcome>;
using CabledFabrics = std::vector<const Fabric*>;

void checkCablingFlags(const Options& options) {
  const bool site = !options.site.empty();
  if (site && !options.plans.empty()) {
    throw Error("give a SITE or --plan; a site names its own plan under its Fabric's 'cabling'");
  }
  const std::filesystem::path given = options.site;
  if (std::filesystem::is_regular_file(given) && options.observed.empty() &&
      given.extension() != ".yaml" && given.extension() != ".yml") {
    throw Error("a SITE is a folder or a YAML file; for a dump, give --observed " +
                shellWord(options.site));
  }
  if (!site && options.observed.empty()) {
    throw Error("give --observed DUMP, or a SITE whose fabric is to be asked");
  }
  if (!site && (options.sim || !options.fabric.empty() || !options.state.empty())) {
    throw Error("--fabric, --sim and --state need a SITE");
  }
  if (!options.observed.empty() && (!options.faults.empty() || options.timeScale)) {
    throw Error("--sim-fault and --time-scale are for a live check, and --observed reads a dump");
  }
  if (std::ranges::count(options.observed, "-") > 1) {
    throw Error("standard input can be read only once");
  }
}

std::string dumpFromStandardInput() {
  std::string text;
  std::array<char, 65536> chunk{};
  while (const auto size = std::fread(chunk.data(), 1, chunk.size(), stdin)) {
    text.append(chunk.data(), size);
    if (text.size() > kLargestDump) throw Error("standard input is too large for a dump");
  }
  if (std::ferror(stdin) != 0) throw systemError("cannot read standard input");
  return text;
}

cabling::Seen readObserved(const std::vector<std::string>& files) {
  std::vector<cabling::Seen> parts;
  parts.reserve(files.size());
  for (const auto& file : files) {
    parts.push_back(file == "-" ? cabling::readDump(dumpFromStandardInput(), "standard input")
                                : cabling::readDump(readFile(file, kLargestDump), file));
  }
  return parts.size() == 1 ? std::move(parts.front()) : cabling::merged(std::move(parts));
}

/// Every switch would be called absent, and every one that was seen unwanted.
void refuseUnrelatedDump(const cabling::Comparison& comparison, const std::string& design) {
  if (!comparison.unrelated) return;
  throw Error(fmt::format(
      "no cable of the dump is in a port of {}: it is of another network, or names its switches "
      "and hosts differently; --observed DUMP alone checks it against its own pattern",
      design));
}

CablingOutcome checkByPattern(const Options& options) {
  const auto seen = readObserved(options.observed);
  if (seen.links.empty()) throw Error("nothing was checked, since the dump shows no cable");
  fabric::Design named;
  for (const auto& node : seen.nodes) {
    if (!node.name.empty()) named.nodes.push_back({.name = node.name});
  }
  const auto focus = cabling::focusOn(options.targets, options.excludes, {&named});
  auto pattern = cabling::inferPattern(seen);
  std::erase_if(pattern.problems, [&](const auto& problem) { return !focus.covers(problem); });
  auto result = cabling::resultFor(seen);
  result.comparison.problems = std::move(pattern.problems);
  return {"With no design", std::move(result), std::move(pattern.rules)};
}

CablingOutcome checkByPlan(const Options& options) {
  std::vector<cabling::Sheet> sheets;
  sheets.reserve(options.plans.size());
  for (const auto& file : options.plans) sheets.push_back({file, readFile(file, kLargestDump)});
  const auto design = cabling::readPlan(sheets);
  const auto focus = cabling::focusOn(options.targets, options.excludes, {&design});
  const auto seen = readObserved(options.observed);
  auto result = cabling::resultFor(seen);
  result.comparison = cabling::compare(design, seen, {}, focus);
  refuseUnrelatedDump(result.comparison, "the plan");
  return {"Against " + joined(options.plans, ", "), std::move(result)};
}

std::string namesOfFabrics(const CabledFabrics& fabrics) {
  std::vector<std::string> names;
  for (const Fabric* fabric : fabrics) names.push_back(fabric->name);
  return joined(names, ", ");
}

CabledFabrics fabricsToCheck(const Site& site, const std::string& name) {
  CabledFabrics cabled;
  for (const auto& entry : site.fabrics) {
    if (!entry.second->design.cables.empty()) cabled.push_back(entry.second.get());
  }
  if (cabled.empty()) {
    throw Error(
        "the site declares no Fabric with cables; without the SITE, --observed DUMP is checked "
        "against its own pattern");
  }
  if (name.empty()) return cabled;
  const auto found = std::ranges::find(cabled, name, &Fabric::name);
  if (found != cabled.end()) return {*found};
  throw Error(fmt::format("there is no fabric '{}' with cables; there are: {}", name,
                          namesOfFabrics(cabled)));
}

/// Of several with the dump's medium, the one that has most of its switches.
const Fabric& fabricOfDump(const cabling::Seen& seen, const CabledFabrics& fabrics) {
  std::set<std::string> names;
  for (const auto& node : seen.nodes) {
    names.insert(lowercase(node.name.substr(0, node.name.find('.'))));
  }
  std::map<std::ptrdiff_t, CabledFabrics> byLikeness;
  for (const Fabric* fabric : fabrics) {
    if (fabric->design.medium != seen.medium) continue;
    const auto shared = std::ranges::count_if(fabric->design.nodes, [&](const auto& node) {
      return node.isSwitch() && names.contains(lowercase(node.name));
    });
    byLikeness[shared].push_back(fabric);
  }
  if (byLikeness.empty()) {
    throw Error(
        fmt::format("the dump is of {} network, unlike {}",
                    seen.medium == fabric::Medium::InfiniBand ? "an InfiniBand" : "an Ethernet",
                    namesOfFabrics(fabrics)));
  }
  const auto& best = byLikeness.rbegin()->second;
  if (best.size() == 1) return *best.front();
  throw Error("say with --fabric which of these the dump is of: " + namesOfFabrics(best));
}

cabling::Focus focusOfFlags(const Options& options, const CabledFabrics& fabrics,
                            const Site& site) {
  std::vector<const fabric::Design*> designs;
  for (const Fabric* fabric : fabrics) designs.push_back(&fabric->design);
  return cabling::focusOn(options.targets, options.excludes, designs, site.inventory);
}

std::string titleOfCheck(const Fabric& fabric, const Workspace& workspace) {
  return fmt::format("Fabric {} of {}", fabric.name, workspace.title());
}

CablingOutcome checkSiteByDump(const Options& options, Workspace& workspace) {
  const Site& site = workspace.site();
  const auto fabrics = fabricsToCheck(site, options.fabric);
  const auto seen = readObserved(options.observed);
  const Fabric& fabric = fabricOfDump(seen, fabrics);
  const auto focus = focusOfFlags(options, {&fabric}, site);
  auto result = cabling::checkDump(fabric, seen, focus, site);
  refuseUnrelatedDump(result.comparison, "the fabric " + fabric.name);
  try {
    cabling::remember(result, focus, workspace.now(), workspace.simulated(), workspace.store());
  } catch (const std::runtime_error& error) {
    // A dump can be checked against a checkout that is only readable.
    printProgress(
        fmt::format("rackform: warning: the findings are not kept: {}\n", printable(error.what())));
  }
  return {titleOfCheck(fabric, workspace), std::move(result)};
}

CablingOutcomes checkSiteLive(const Options& options, Workspace& workspace) {
  auto fabrics = fabricsToCheck(workspace.site(), options.fabric);
  const auto focus = focusOfFlags(options, fabrics, workspace.site());
  std::erase_if(fabrics, [&](const Fabric* fabric) {
    return std::ranges::none_of(fabric->design.nodes,
                                [&](const auto& node) { return focus.has(node.name); });
  });
  const Environment& environment = workspace.connect();
  for (const Fabric* fabric : fabrics) {
    const auto why = cabling::whyUnaskable(*fabric, environment);
    if (why.empty()) continue;
    throw Error(fmt::format("the fabric {} cannot be checked live: {}; give --observed DUMP{}",
                            fabric->name, why,
                            fabrics.size() > 1 ? ", or choose another with --fabric" : ""));
  }
  CablingOutcomes outcomes;
  for (const Fabric* fabric : fabrics) {
    auto result = cabling::checkLive(*fabric, focus, environment);
    cabling::remember(result, focus, workspace.now(), workspace.simulated(), workspace.store());
    outcomes.push_back({titleOfCheck(*fabric, workspace), std::move(result)});
  }
  return outcomes;
}

CablingOutcomes checkAsAsked(const Options& options) {
  if (options.site.empty()) {
    return {options.plans.empty() ? checkByPattern(options) : checkByPlan(options)};
  }
  // The selectors may name switches that are not among the site's devices.
  Options whole = options;
  whole.targets.clear();
  whole.excludes.clear();
  Workspace workspace(whole);
  if (options.observed.empty()) return checkSiteLive(options, workspace);
  return {checkSiteByDump(options, workspace)};
}

}  // namespace

int runCablingCheck(const Options& options) {
  checkCablingFlags(options);
  const auto outcomes = checkAsAsked(options);
  if (options.json) printJson(cablingJson(outcomes, options.sim || options.timeScale));
  std::vector<std::string> unreachable;
  bool found = false;
  for (const auto& outcome : outcomes) {
    if (!options.json)
      printResult((&outcome == outcomes.data() ? "" : "\n") + cablingText(outcome));
    for (const auto& entry : outcome.result.unreachable) unreachable.push_back(entry.first);
    found = found || !outcome.result.comparison.problems.empty();
  }
  if (!unreachable.empty()) {
    throw Error("the check is incomplete, since it could not read " + folded(unreachable));
  }
  const auto isBlind = [](const CablingOutcome& outcome) {
    return outcome.result.comparison.sound == 0 && outcome.result.comparison.unseen > 0;
  };
  if (!found && std::ranges::any_of(outcomes, isBlind)) {
    throw Error("nothing was checked, since no switch of these cables was read");
  }
  return found ? kExitFound : kExitSuccess;
}

}  // namespace rackform::cli
