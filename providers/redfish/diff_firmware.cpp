#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "engine/contract/enum_names.hpp"
#include "engine/domain/versions.hpp"
#include "providers/redfish/diff_firmware_shelf.hpp"
#include "providers/redfish/diff_machine.hpp"
#include "providers/redfish/firmware_fit.hpp"
#include "providers/redfish/make_steps.hpp"

namespace rackform::redfish {
namespace {

/// Of several globs that match an ID, the one with the most literal text.
const Values::value_type* globFor(const Values& bundleVersions, const std::string& id) {
  const auto literal = [](const std::string& glob) {
    return std::ranges::count_if(glob, [](char c) { return c != '*' && c != '?'; });
  };
  const Values::value_type* best = nullptr;
  for (const auto& entry : bundleVersions) {
    if (!globMatches(entry.first, id)) continue;
    if (best == nullptr || literal(entry.first) > literal(best->first)) best = &entry;
  }
  return best;
}

/// A shelf, or a DPU's controller, is flashed in whatever state it is found.
bool isFlashedWithHost(const Device& device) {
  return device.role != Role::PowerShelf && device.role != Role::Dpu;
}

/// What the bundle makes this device run. A header may list parts that the device lacks.
Values versionsToReach(Differ& differ, const Bundle& bundle) {
  if (!bundle.package || !bundle.package->givesVersions || differ.state.assumed)
    return bundle.versions;
  auto found = versionsFromHeader(*bundle.package, differ.facts.firmware, differ.state.flash.skus);
  if (!found.problem.empty())
    differ.block(fmt::format("the {} bundle does not fit it: {}", bundle.role, found.problem));
  return found.versions.empty() ? bundle.versions : found.versions;
}

void checkPackageFits(Differ& differ, const Bundle& bundle, const Values& versions) {
  if (!bundle.package) return;
  const Package& package = *bundle.package;
  const auto why = whyWrongModel(
      package, differ.device, outdatedBy(versions, differ.facts.firmware), differ.state.flash.skus);
  if (!why.empty()) differ.block(wrongModelText(bundle, why));
  if (package.givesVersions && !package.untracked.empty()) {
    differ.diff.notices.push_back(fmt::format("its {} bundle also holds {}, which is not verified",
                                              bundle.role, joined(package.untracked, " and ")));
  }
}

Step flashStep(const Differ& differ, const Bundle& bundle, const Values& versions,
               const RecipeStage& stage) {
  const RolloutPolicy& policy = differ.site.rollout;
  const Duration upload(bundle.bytes * 1000 * policy.parallelUploads / policy.uploadBytesPerSecond);
  Step step = writeStep(differ.device, "flash-" + bundle.role, verb::kFlash,
                        "flash the " + bundle.role + " bundle", upload + stage.flashTime);
  step.arguments = {{"role", bundle.role},
                    {"sha256", bundle.sha256},
                    {"targets", joined(stage.targets, "\n")},
                    {"flashMs", std::to_string(stage.flashTime.count())}};
  for (const auto& [glob, version] : versions) step.arguments[kSet + glob] = version;
  for (const auto& [key, value] : stage.oemParameters) step.arguments[kOemParameter + key] = value;
  if (stage.push != RecipeStage::Push::Multipart)
    step.arguments["push"] = stage.push == RecipeStage::Push::Raw ? "raw" : kPushToService;
  step.claims.push_back({.pool = "uploads",
                         .capacity = policy.parallelUploads,
                         .span = Claim::Span::Start,
                         .atLeast = upload});
  step.bundles = {bundle.sha256};
  if (stage.restartsBmc) {
    step.disruption = Activation::BmcRestart;
    step.cuts = {differ.device.name};
    step.estimate += std::chrono::minutes(3);
  }
  return step;
}

std::vector<FieldChange> versionChanges(const Differ& differ, const Values& versions, Step& flash) {
  std::vector<FieldChange> fields;
  if (differ.state.assumed) {
    if (versions.empty())
      return {{"firmware." + flash.arguments["role"], {}, "(as its header says)"}};
    for (const auto& [glob, version] : versions)
      fields.push_back({"firmware." + glob, {}, version});
    return fields;
  }
  const auto& inventory = differ.facts.firmware;
  flash.arguments["inventorySize"] = std::to_string(inventory.size());
  for (const auto& [id, version] : outdatedBy(versions, inventory)) {
    const auto& running = inventory.at(id);
    fields.push_back({"firmware." + id, running, version});
    flash.expected[kWas + id] = running;
    if (!isUpgrade(version, running)) flash.arguments["force"] = "true";
  }
  return fields;
}

std::optional<Change> diffBundle(Differ& differ, const Bundle& bundle, const RecipeStage& stage) {
  const Values versions = versionsToReach(differ, bundle);
  Step flash = flashStep(differ, bundle, versions, stage);
  Change change{
      .key = kFirmwareKey + bundle.role,
      .fields = versionChanges(differ, versions, flash),
      .verify = verifyStep(flash, verb::kVerifyFirmware, "verify the " + bundle.role + " firmware"),
      .activation = stage.activation,
      .disturbs = true,
      .bundle = bundle.sha256};
  const auto& stagedBundles = differ.state.unfinished.staged;
  const auto found = stagedBundles.find(bundle.role);
  const bool staged = found != stagedBundles.end() && found->second.sha256 == bundle.sha256;
  const auto missing = differ.state.assumed ? std::vector<std::string>{}
                                            : unmatchedIn(versions, differ.facts.firmware);
  for (const auto& glob : missing)
    change.fields.push_back({"firmware." + glob, {}, versions.at(glob)});
  if (!missing.empty() && !staged) {
    differ.block(fmt::format("its firmware inventory has no {}, which the {} bundle lists",
                             joined(missing, " or "), bundle.role));
  }
  if (!staged && change.fields.empty()) {
    if (found != stagedBundles.end() && isFlashedWithHost(differ.device)) {
      differ.diff.notices.push_back(
          "another " + bundle.role +
          " bundle is staged, and its next aux power cycle activates that");
    }
    return std::nullopt;
  }
  // The verification may ask for one more cycle.
  if (stage.activation == Activation::AuxCycle) change.verify->disruption = stage.activation;
  if (!staged) {
    checkPackageFits(differ, bundle, versions);
    change.write = std::move(flash);
    return change;
  }
  const bool running = change.fields.empty();
  if (running || found->second.auxCycles > 0) {
    // Of its activation only the boot may be left, which pending settings then share. A host that
    // stays off is booted only for versions that it may be hiding.
    const bool needsHost = isFlashedWithHost(differ.device) &&
                           differ.presentPower() == Power::Off &&
                           (!running || differ.finalPower() == Power::On);
    change.activation = needsHost ? Activation::Reboot : Activation::None;
    if (running) change.verify->disruption = Activation::None;
  }
  if (change.fields.empty()) change.fields = {{"firmware." + bundle.role, "flashed", "verified"}};
  differ.diff.notices.push_back("its " + bundle.role + " bundle is already flashed");
  return change;
}

/// A diff is the one place that every command that plans comes through, and no other does.
void requireSoundBundles(const Differ& differ) {
  std::vector<Diagnostic> refusals;
  for (const Route route : {Route::Bmc, Route::Host, Route::SwitchOs}) {
    for (const Bundle* bundle : bundlesFor(differ.site, differ.device, route)) {
      const Package* package = bundle->package.get();
      if (package != nullptr && !package->refusal.empty()) {
        refusals.push_back({bundle->origin, package->refusal});
      } else if (!differ.state.assumed &&
                 (bundle->versions.empty() || (package != nullptr && package->standsIn))) {
        refusals.push_back({bundle->origin, "the " + bundle->role +
                                                " bundle has no 'versions', "
                                                "and its header was not read"});
      }
    }
  }
  if (!refusals.empty()) throw InvalidInput(std::move(refusals));
}

/// Null, with the device blocked, if there is none.
const Builder* builderToFlashBy(Differ& differ, const std::vector<const Bundle*>& bundles) {
  const Builder* builder = differ.state.builder;
  if (differ.state.assumed && !isFlashedWithHost(differ.device) && differ.intent.builder.empty())
    builder = likeliestBuilder(differ);
  if (builder == nullptr) {
    differ.block(
        fmt::format("no builder in the catalog matches {} {}, so it has no firmware recipe",
                    differ.facts.vendor, differ.facts.model));
    return nullptr;
  }
  // Racks mix shelves of several makers, so one baseline holds the bundles of each.
  if (differ.device.role == Role::PowerShelf) {
    const bool takesAny = std::ranges::any_of(builder->recipe, [&](const RecipeStage& stage) {
      return std::ranges::count(bundles, stage.role, &Bundle::role) > 0;
    });
    if (!takesAny)
      differ.diff.notices.push_back("its baseline has no bundle for a " + builder->name + " shelf");
    return builder;
  }
  for (const Bundle* bundle : bundles) {
    if (std::ranges::count(builder->recipe, bundle->role, &RecipeStage::role) > 0) continue;
    differ.block(fmt::format("the recipe of {} has no role '{}'", builder->name, bundle->role));
  }
  return builder;
}

void addShelfChange(Differ& differ, Change change, const Bundle& bundle) {
  auto& changes = differ.diff.changes;
  const bool supplies = change.write && flashesSupplies(bundle.role);
  if (change.write) keepRackSupplied(differ, *change.write);
  if (change.write && differ.state.assumed && differ.intent.builder.empty())
    coverEveryMaker(differ, *change.write);
  if (supplies && lacksASupply(differ.facts.readings))
    differ.diff.notices.emplace_back("its supplies will not be flashed until all of them work");
  if (supplies && differ.state.flash.suppliesOneByOne) {
    std::ranges::move(oneSupplyAtATime(change, differ.facts.firmware), std::back_inserter(changes));
  } else {
    changes.push_back(std::move(change));
  }
}

}  // namespace

Change& powerUp(Differ& differ) {
  Change change{.key = kPowerUpKey,
                .write = powerOnStep(differ.site, differ.device, kPowerUpKey, true),
                .leavesHost = Power::On};
  if (differ.finalPower() == Power::Off) {
    change.disturbs = true;
    change.write->expected["power"] = enumName(Power::Off);
    if (!differ.intent.power) change.write->arguments["resumeTo"] = enumName(Power::Off);
  }
  return differ.diff.changes.emplace_back(std::move(change));
}

Values outdatedBy(const Values& bundleVersions, const Values& inventory) {
  Values outdated;
  for (const auto& [id, running] : inventory) {
    const auto* glob = globFor(bundleVersions, id);
    if (glob != nullptr && !sameVersion(glob->second, running)) outdated[id] = glob->second;
  }
  return outdated;
}

std::vector<std::string> unmatchedIn(const Values& bundleVersions, const Values& inventory) {
  std::vector<std::string> unmatched;
  for (const auto& entry : bundleVersions) {
    const auto matches = [&](const auto& item) { return globMatches(entry.first, item.first); };
    if (std::ranges::none_of(inventory, matches)) unmatched.push_back(entry.first);
  }
  return unmatched;
}

bool lacksASupply(const std::map<std::string, double>& readings) {
  return readings.contains("fittedSupplies") &&
         readings.at("workingSupplies") < readings.at("fittedSupplies");
}

std::string wrongModelText(const Bundle& bundle, const std::string& why) {
  return fmt::format("the {} bundle is for another model: {}", bundle.role, why);
}

void diffFirmware(Differ& differ) {
  requireSoundBundles(differ);
  const auto bundles = bundlesFor(differ.site, differ.device, Route::Bmc);
  const Builder* builder = bundles.empty() ? nullptr : builderToFlashBy(differ, bundles);
  if (builder == nullptr) return;
  std::vector<std::string> inEffect;  // What the present stage waits to see activated.
  bool hostOn = differ.presentPower() == Power::On || !isFlashedWithHost(differ.device);
  for (const auto& stage : builder->recipe) {
    if (stage.afterActivation) {
      inEffect = differ.keys(kFirmwareKey);
      hostOn = hostOn || differ.startsHost();
    }
    const auto bundle = std::ranges::find(bundles, stage.role, &Bundle::role);
    auto change = bundle == bundles.end() ? std::nullopt : diffBundle(differ, **bundle, stage);
    if (!change) continue;
    if (change->write && !std::exchange(hostOn, true)) powerUp(differ);
    change->afterWritten = differ.keys(kFirmwareKey);
    change->afterWritten.emplace_back(kPowerUpKey);
    change->afterActive = inEffect;
    if (differ.device.role == Role::PowerShelf) {
      addShelfChange(differ, std::move(*change), **bundle);
    } else {
      differ.diff.changes.push_back(std::move(*change));
    }
  }
}

}  // namespace rackform::redfish
