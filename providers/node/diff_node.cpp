#include "providers/node/diff_node.hpp"

#include <algorithm>

namespace rackform::node {
namespace {

constexpr std::array<const char*, kPartNames.size()> kPartSummaries{"write apt's files",
                                                                    "change packages",
                                                                    "write files",
                                                                    "write the boot settings",
                                                                    "set mounts, sysctls and units",
                                                                    "set its rail ports"};

/// By this the engine tells settings from firmware among the bundles of a rollout.
constexpr const char* kSettingsBundle = "settings:";

class NodeDiffer {
 public:
  NodeDiffer(const ManagedNode& node, const HostState& state) : node_(node), state_(state) {}

  Diff diff() && {
    if (!state_.system.empty()) {
      block("node settings need Ubuntu or Debian, and it runs " + state_.system);
      return std::move(diff_);
    }
    auto parts = settingsWork(node_, state_);
    if (node_.stateless && state_.assumed) {
      // The boot that it has yet to make brings them all.
      parts.erase(Part::Boot);
      if (parts.contains(Part::Services)) parts[Part::Services].estimate = kAfterBootTime;
    }
    installs_ = parts.contains(Part::Packages) && !parts.at(Part::Packages).actions.empty();
    auto services = parts.extract(Part::Services);
    auto rails = parts.extract(Part::Rails);
    for (const auto& [part, work] : parts) add(settingsChange(part, work), work);
    for (const Bundle* bundle : node_.bundles) addFirmware(*bundle);
    for (auto* last : {&services, &rails}) {
      if (last->empty()) continue;
      // A unit may need the new driver, and a boot restarts it anyway.
      Change& change = add(settingsChange(last->key(), last->mapped()), last->mapped());
      change.afterActive = change.afterWritten;
    }
    diff_.afterBoot.push_back(hostIsBack());
    return std::move(diff_);
  }

 private:
  static constexpr Duration kAfterBootTime = std::chrono::seconds(5);

  void block(std::string reason) {
    if (!diff_.obstacle) diff_.obstacle = {Outcome::Blocked, std::move(reason), Remedy::Explain};
  }

  Step stepOf(const std::string& key, const char* verb, std::string summary,
              Values arguments) const {
    return {.id = node_.device.name + "/" + key,
            .owner = kProviderName,
            .verb = verb,
            .summary = std::move(summary),
            .targets = {node_.device.name},
            .arguments = std::move(arguments)};
  }

  /// `exact` unless a boot, or another of our changes, may alter what `write` finds.
  static Change changeOf(const std::string& key, const Work& work, Step write, Step verify,
                         bool exact) {
    Change change{.key = key,
                  .fields = work.fields,
                  .activation = work.activation,
                  .disturbs = !work.disturbing.empty()};
    for (const auto& field : work.fields) {
      if (exact && field.from) write.expected[field.field] = *field.from;
      if (work.disturbing.contains(field.field) || work.newcomers.contains(field.field)) {
        write.arguments[argument::kMayDisturb + field.field] = "true";
      }
    }
    write.estimate += work.estimate;
    if (!work.actions.empty()) change.write = std::move(write);
    verify.writes = false;
    verify.estimate = std::chrono::seconds(2);
    if (work.activation != Activation::None) change.verify = std::move(verify);
    return change;
  }

  Change settingsChange(Part part, const Work& work) const {
    const auto index = static_cast<std::size_t>(part);
    const std::string key = std::string("node-") + kPartNames.at(index);
    const Values arguments{
        {argument::kPart, kPartNames.at(index)},
        {argument::kDigest, part == Part::Rails ? node_.rails->digest : node_.settings->digest}};
    const bool exact = part <= Part::Packages || (part == Part::Files && !installs_);
    Change change = changeOf(
        key, work,
        stepOf(key, verb::kConfigure,
               node_.stateless && part != Part::Rails ? "apply the node settings"
                                                      : kPartSummaries.at(index),
               arguments),
        stepOf(key + "/verify", verb::kVerifySettings,
               part == Part::Boot ? "verify the boot settings" : "verify the driver", arguments),
        exact);
    if (work.activation != Activation::None)
      change.bundle = kSettingsBundle + node_.settings->digest;
    change.lostAtBoot = node_.stateless && part >= Part::Services;
    return change;
  }

  /// Whoever boots the host, the apply ends only when the next plan could read it.
  Change hostIsBack() const {
    Step wait = stepOf("node-up", verb::kAwaitHost, "wait for its host", {});
    wait.writes = false;
    wait.estimate = std::chrono::seconds(2);
    return {.key = "node-up", .verify = std::move(wait), .lostAtBoot = true};
  }

  void addFirmware(const Bundle& bundle) {
    Work work = firmwareWork(node_, bundle, state_);
    if (work.fields.empty()) return;
    // The tools may be among the packages.
    if (installs_ && (state_.flint.empty() || !state_.listsAdapters)) work.obstacle.clear();

    const std::string key = "node-firmware-" + bundle.role;
    const Values arguments{{argument::kRole, bundle.role}, {argument::kDigest, bundle.sha256}};
    const RolloutPolicy& policy = node_.site.rollout;
    Step burn = stepOf(key, verb::kBurn, "burn the " + bundle.role + " bundle", arguments);
    burn.estimate =
        Duration(bundle.bytes * 1000 * policy.parallelUploads / policy.uploadBytesPerSecond);
    burn.claims = {{.pool = "uploads",
                    .capacity = policy.parallelUploads,
                    .span = Claim::Span::Start,
                    .atLeast = burn.estimate}};
    burn.bundles = {bundle.sha256};
    Change change = changeOf(key, work, std::move(burn),
                             stepOf(key + "/verify", verb::kVerifyAdapters,
                                    "verify the " + bundle.role + " firmware", arguments),
                             true);
    change.bundle = bundle.sha256;
    add(std::move(change), work);
    if (work.actions.empty())
      diff_.notices.back() = "its " + bundle.role + " bundle is already burned";
  }

  /// A host runs one of our jobs at a time.
  Change& add(Change change, const Work& work) {
    if (!work.obstacle.empty()) block(work.obstacle);
    change.afterWritten.reserve(diff_.changes.size());
    for (const Change& earlier : diff_.changes) change.afterWritten.push_back(earlier.key);
    if (work.actions.empty()) {
      diff_.notices.push_back(change.fields.front().field + " needs only a reboot");
    }
    return diff_.changes.emplace_back(std::move(change));
  }

  const ManagedNode& node_;
  const HostState& state_;
  bool installs_ = false;
  Diff diff_;
};

}  // namespace

Diff diffNode(const ManagedNode& node, const HostState& state) {
  return NodeDiffer(node, state).diff();
}

}  // namespace rackform::node
