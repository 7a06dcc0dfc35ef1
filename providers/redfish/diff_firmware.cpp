#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "engine/contract/enum_names.hpp"
#include "engine/domain/versions.hpp"
#include "providers/redfish/diff_machine.hpp"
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

Step flashStep(const Differ& differ, const Bundle& bundle, const RecipeStage& stage) {
  const RolloutPolicy& policy = differ.site.rollout;
  const Duration upload(bundle.bytes * 1000 * policy.parallelUploads / policy.uploadBytesPerSecond);
  Step step = writeStep(differ.device, "flash-" + bundle.role, verb::kFlash,
                        "flash the " + bundle.role + " bundle", upload + stage.flashTime);
  step.arguments = {{"role", bundle.role},
                    {"sha256", bundle.sha256},
                    {"targets", joined(stage.targets, "\n")},
                    {"flashMs", std::to_string(stage.flashTime.count())}};
  for (const auto& [glob, version] : bundle.versions) step.arguments[kSet + glob] = version;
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

std::vector<FieldChange> versionChanges(const Differ& differ, const Bundle& bundle, Step& flash) {
  std::vector<FieldChange> fields;
  if (differ.state.assumed) {
    for (const auto& [glob, version] : bundle.versions)
      fields.push_back({"firmware." + glob, {}, version});
    return fields;
  }
  const auto& inventory = differ.facts.firmware;
  flash.arguments["inventorySize"] = std::to_string(inventory.size());
  for (const auto& [id, version] : outdatedBy(bundle.versions, inventory)) {
    const auto& running = inventory.at(id);
    fields.push_back({"firmware." + id, running, version});
    flash.expected[kWas + id] = running;
    if (!isUpgrade(version, running)) flash.arguments["force"] = "true";
  }
  return fields;
}

std::optional<Change> diffBundle(Differ& differ, const Bundle& bundle, const RecipeStage& stage) {
  Step flash = flashStep(differ, bundle, stage);
  Change change{
      .key = kFirmwareKey + bundle.role,
      .fields = versionChanges(differ, bundle, flash),
      .verify = verifyStep(flash, verb::kVerifyFirmware, "verify the " + bundle.role + " firmware"),
      .activation = stage.activation,
      .disturbs = true,
      .bundle = bundle.sha256};
  const auto& stagedBundles = differ.state.unfinished.staged;
  const auto found = stagedBundles.find(bundle.role);
  const bool staged = found != stagedBundles.end() && found->second.sha256 == bundle.sha256;
  const auto missing = differ.state.assumed ? std::vector<std::string>{}
                                            : unmatchedIn(bundle.versions, differ.facts.firmware);
  for (const auto& glob : missing)
    change.fields.push_back({"firmware." + glob, {}, bundle.versions.at(glob)});
  if (!missing.empty() && !staged) {
    differ.block(fmt::format("its firmware inventory has no {}, which the {} bundle lists",
                             joined(missing, " or "), bundle.role));
  }
  if (!staged && change.fields.empty()) {
    if (found != stagedBundles.end()) {
      differ.diff.notices.push_back(
          "another " + bundle.role +
          " bundle is staged, and its next aux power cycle activates that");
    }
    return std::nullopt;
  }
  // The verification may ask for one more cycle.
  if (stage.activation == Activation::AuxCycle) change.verify->disruption = stage.activation;
  if (!staged) {
    change.write = std::move(flash);
    return change;
  }
  const bool running = change.fields.empty();
  if (running || found->second.auxCycles > 0) {
    // Of its activation only the boot may be left, which pending settings then share. A host that
    // stays off is booted only for versions that it may be hiding.
    const bool needsHost =
        differ.presentPower() == Power::Off && (!running || differ.finalPower() == Power::On);
    change.activation = needsHost ? Activation::Reboot : Activation::None;
    if (running) change.verify->disruption = Activation::None;
  }
  if (change.fields.empty()) change.fields = {{"firmware." + bundle.role, "flashed", "verified"}};
  differ.diff.notices.push_back("its " + bundle.role + " bundle is already flashed");
  return change;
}

/// A server outside a rack takes the bundles of a compute tray.
std::vector<const Bundle*> bmcBundlesOf(const Site& site, const Device& device) {
  if (device.role != Role::Server) return bundlesFor(site, device, Route::Bmc);
  return bundlesFor(site, {.name = device.name, .role = Role::Compute}, Route::Bmc);
}

/// Racks mix shelves of several makers, so one baseline holds the bundles of each.
bool passesOver(const Differ& differ, const Builder& builder, const Bundle& bundle) {
  return differ.device.role == Role::PowerShelf &&
         std::ranges::count(builder.recipe, bundle.role, &RecipeStage::role) == 0;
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

void diffFirmware(Differ& differ) {
  const auto bundles = bmcBundlesOf(differ.site, differ.device);
  if (bundles.empty()) return;
  const Builder* builder = differ.state.builder;
  if (builder == nullptr) {
    differ.block(
        fmt::format("no builder in the catalog matches {} {}, so it has no firmware recipe",
                    differ.facts.vendor, differ.facts.model));
    return;
  }
  for (const Bundle* bundle : bundles) {
    if (passesOver(differ, *builder, *bundle)) continue;
    if (std::ranges::count(builder->recipe, bundle->role, &RecipeStage::role) > 0) continue;
    differ.block(fmt::format("the recipe of {} has no role '{}'", builder->name, bundle->role));
  }
  std::vector<std::string> inEffect;  // What the present stage waits to see activated.
  // A shelf or a DPU's controller is flashed in whatever state it is found.
  bool hostOn = differ.presentPower() == Power::On || builder->device == Role::PowerShelf ||
                builder->device == Role::Dpu;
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
    differ.diff.changes.push_back(std::move(*change));
  }
}

}  // namespace rackform::redfish
