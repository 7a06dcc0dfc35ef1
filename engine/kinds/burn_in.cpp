#include <algorithm>
#include <set>

#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "engine/kinds/burn_in_network.hpp"
#include "engine/kinds/stage.hpp"

namespace rackform::kinds {
namespace {

Node withOverride(Node stage, const Node& changes) {
  std::erase_if(stage.entries,
                [&](const Entry& own) { return changes.find(own.key->text) != nullptr; });
  stage.entries.insert(stage.entries.end(), changes.entries.begin(), changes.entries.end());
  return stage;
}

/// The stages of the suite `name` that `spec` keeps, as it changes them.
std::vector<SuiteStage> inheritedStages(const std::string& name, const Node& spec,
                                        Lowering& lowering) {
  const Node& written = *lowering.suiteStages.at(name);
  const auto skipped = textsOf(spec["skip"]);
  const auto isSkipped = [&](const std::string& stage) {
    return std::ranges::count(skipped, stage) != 0;
  };
  std::vector<std::string> names;
  std::vector<SuiteStage> stages;
  for (const auto& item : written.items) {
    const auto& stage = names.emplace_back(textOf((*item)["name"]));
    if (isSkipped(stage)) continue;
    stages.push_back(stageOf(withOverride(*item, spec["overrides"][stage]), lowering));
  }
  if (!written.isList() || std::ranges::count(names, "") != 0) return stages;

  const auto checkExists = [&](const Node& stage) {
    if (!stage.isScalar() || std::ranges::count(names, stage.text) != 0) return;
    lowering.errors.add(stage, "the suite " + config::inQuotes(name) + " has no stage named " +
                                   config::inQuotes(stage.text) +
                                   config::suggestion(stage.text, names));
  };
  for (const auto& stage : spec["skip"].items) checkExists(*stage);
  for (const auto& entry : spec["overrides"].entries) {
    checkExists(*entry.key);
    if (isSkipped(entry.key->text)) {
      lowering.errors.add(*entry.key, config::inQuotes(entry.key->text) +
                                          " is skipped, so its override does nothing");
    }
  }
  return stages;
}

/// Returns the suite's key in Site::suites. A changed suite goes there under the document's name.
std::string lowerOwnSuite(const Document& document, Lowering& lowering) {
  const Node& spec = document.spec();
  auto& errors = lowering.errors;
  auto& suites = lowering.site.suites;
  auto base = spec["suite"].isInvalid() ? "" : textOf(spec["suite"], BurnIn{}.suite);
  Suite suite{.name = textOf(document.name())};
  if (base == kNoSuite) {
    refuseIdle(spec, {"skip", "overrides"}, "with no suite", errors);
  } else {
    lowering.checkReference(spec["suite"], "BurnInSuite", suites);
    if (suites.contains(base)) suite.stages = inheritedStages(base, spec, lowering);
    if (spec["skip"].items.empty() && spec["overrides"].entries.empty() &&
        spec["stages"].items.empty()) {
      return base;
    }
  }
  appendStages(suite, spec["stages"], lowering);
  if (suite.stages.empty() && errors.empty()) {
    errors.add(spec, "this burn-in has no stages, so it would accept trays without testing them");
  }
  auto name = suite.name;
  if (!suites.emplace(name, std::move(suite)).second) {
    errors.add(document.name(),
               "a BurnIn with its own stages, 'skip' or 'overrides' gives its name to the new "
               "suite, and " +
                   config::inQuotes(name) + " is taken; use another name");
  }
  return name;
}

Container containerOf(const Node& spec, config::Diagnostics& errors) {
  if (spec["image"].isAbsent()) {
    refuseIdle(spec, {"runtime", "runArguments"}, "without an 'image'", errors);
  }
  return {textOf(spec["image"]), textOf(spec["runtime"], Container{}.runtime),
          textsOf(spec["runArguments"])};
}

std::map<std::string, std::string> toolsOf(const Node& map) {
  std::map<std::string, std::string> tools;
  for (const auto& [name, path] : map.entries) tools[name->text] = path->text;
  if (const auto folder = tools.extract("nccl-tests")) {
    for (const auto* program :
         {"all_reduce_perf", "alltoall_perf", "all_gather_perf", "reduce_scatter_perf"}) {
      tools.emplace(program, (std::filesystem::path(folder.mapped()) / program).string());
    }
  }
  return tools;
}

Watch watchOf(const Node& node, config::Diagnostics& errors) {
  return {positiveDuration(node, "interval", errors).value_or(Watch{}.interval),
          positiveNumber(node, "maxCelsius", errors), positiveNumber(node, "maxWatts", errors)};
}

std::string foldedList(const std::vector<std::string>& names) {
  return printable(joined(foldNames(names), ", "), 120);
}

void checkFailureDomains(const Node& domains, Lowering& lowering) {
  if (domains.items.empty()) return;
  std::set<const Profile*> profiles;
  std::set<std::string> labels{"rack", "model"};
  for (const auto& device : lowering.fleet.devices()) {
    const auto& profile = *lowering.fleet.sourceOf(device).profile;
    if (device.role != Role::Compute || !profiles.insert(&profile).second) continue;
    for (const auto& label : profile.labels) labels.insert(label.first);
  }
  for (const auto& name : domains.items) {
    if (!name->isScalar() || labels.contains(name->text)) continue;
    lowering.errors.add(*name, "no compute tray has the label " + config::inQuotes(name->text) +
                                   config::suggestion(name->text, {labels.begin(), labels.end()}));
  }
}

void warnOfUntestableTrays(const Document& document, Lowering& lowering) {
  std::vector<std::string> hostless;
  std::map<std::string, int> activeByRack;
  for (const auto& device : lowering.fleet.devices()) {
    if (device.role != Role::Compute || device.lifecycle != Lifecycle::Active) continue;
    ++activeByRack[device.rack];
    if (lowering.fleet.sourceOf(device).hostSource == nullptr) hostless.push_back(device.name);
  }
  if (!hostless.empty()) {
    lowering.warnings.add(
        document.name(),
        "no host for " + foldedList(hostless) +
            ", so a burn-in can only be rehearsed there; set compute.host in the Rack");
  }
  std::vector<std::string> racks;
  for (const auto& [rack, active] : activeByRack) {
    if (active < lowering.site.burnIn.minimumTrays.value_or(0)) racks.push_back(rack);
  }
  if (!racks.empty()) {
    lowering.warnings.add(
        document.spec()["minimumTrays"],
        foldedList(racks) + " cannot pass: 'minimumTrays' is more than the active compute trays");
  }
}

}  // namespace

void lowerBurnIn(const Document& document, Lowering& lowering) {
  auto& errors = lowering.errors;
  if (lowering.burnInDocument != nullptr) {
    errors.add((*document.root)["kind"],
               "a site has at most one BurnIn; the other is at " +
                   (*lowering.burnInDocument->root)["kind"].place.position().text());
    return;
  }
  lowering.burnInDocument = &document;
  const Node& spec = document.spec();
  // After a mistake, the trays that have a label may be missing.
  if (errors.empty()) checkFailureDomains(spec["failureDomains"], lowering);

  auto& burnIn = lowering.site.burnIn;
  burnIn = {.declared = true,
            .suite = lowerOwnSuite(document, lowering),
            .container = containerOf(spec, errors),
            .tools = toolsOf(spec["tools"]),
            .network = burnInNetworkOf(spec, lowering),
            .watch = watchOf(spec["watch"], errors),
            .minimumTrays = integerOf(spec["minimumTrays"]),
            .failureDomains = textsOf(spec["failureDomains"])};
  if (const auto percent = positiveNumber(spec, "peerTolerance", errors)) {
    burnIn.peerTolerance = *percent / 100;
  }
  warnOfUntestableTrays(document, lowering);
}

void lowerBurnInDefaults(Lowering& lowering) {
  if (lowering.burnInDocument == nullptr)
    lowering.site.burnIn.network = burnInNetworkOf({}, lowering);
}

}  // namespace rackform::kinds
