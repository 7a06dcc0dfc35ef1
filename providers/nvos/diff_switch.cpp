#include "providers/nvos/diff_switch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "engine/base/text.hpp"
#include "engine/domain/versions.hpp"
#include "providers/nvos/steps.hpp"

namespace rackform::nvos {
namespace {

using namespace std::chrono_literals;

constexpr Duration kPowerCycleTime = 8min + 30s;
constexpr Duration kControllerStart = 1min;

std::string secondControllerText(const std::string& leader) {
  return fmt::format(
      "it runs an NVLink controller, and its rack's leader is {}; name it under the Fabric's "
      "'leaders', or run 'nv set cluster state disabled' on it",
      leader);
}

/// One part that has yet to be installed, power-cycled or verified.
struct Install {
  const Part* part;
  const Bundle* bundle;
  Values outdated;  // Inventory ID -> version.
  bool written = false;
  bool cycled = false;

  bool awaitsCycle() const { return !outdated.empty() && !cycled; }
};

class SwitchDiffer {
 public:
  SwitchDiffer(const Site& site, const Device& device, const Observation& observation)
      : site_(site),
        device_(device),
        running_(observation.facts.firmware),
        state_(std::any_cast<const SwitchState&>(observation.detail)) {}

  Diff run() && {
    if (state_.login.credential != Credential::Declared) {
      add(passwordStep("password", "set the NVOS password")).fields = {
          {"nvos.password", "(" + credentialName(state_.login.credential) + ")", "(declared)"}};
      add(saveStep("save-password"));
    } else if (state_.unfinished.unsaved) {
      add(saveStep("save-password")).fields = {{"nvos.password", "(applied)", "(saved)"}};
    }
    if (state_.assumed || !state_.login.expired) {
      diffSoftware();
      diffCluster();
    }
    return std::move(diff_);
  }

 private:
  Step step(const std::string& name, const char* verb, std::string summary,
            Duration estimate) const {
    return {.id = device_.name + "/nvos-" + name,
            .owner = kProviderName,
            .verb = verb,
            .summary = std::move(summary),
            .targets = {device_.name},
            .claims = {{.pool = "writes to " + device_.name}},
            .estimate = estimate};
  }

  Step passwordStep(const std::string& name, std::string summary) const {
    return step(name, verb::kPassword, std::move(summary), 3s);
  }
  Step saveStep(const std::string& name) const {
    return step(name, verb::kSave, "save NVOS's configuration", 1s);
  }

  Change& append(Change change) {
    if (!diff_.changes.empty()) change.afterActive = {diff_.changes.back().key};
    return diff_.changes.emplace_back(std::move(change));
  }
  Change& add(Step write) {
    std::string key = write.id.substr(device_.name.size() + 1);
    return append({.key = std::move(key), .write = std::move(write)});
  }
  Change& addRackWide(Step write, const Bundle& bundle) {
    Change& change = add(std::move(write));
    change.rackWide = true;
    change.bundle = bundle.sha256;
    return change;
  }

  void block(std::string reason) {
    if (!diff_.obstacle) diff_.obstacle = {Outcome::Blocked, std::move(reason), Remedy::Explain};
  }

  /// What the bundle would change. Of an assumed switch, the bundle's own globs.
  Values outdatedBy(const Bundle& bundle) {
    if (state_.assumed) return bundle.versions;
    // One that is missing after an install is left to the verification.
    const bool underWay = std::ranges::any_of(state_.unfinished.staged, [&](const auto& part) {
      return part.second.sha256 == bundle.sha256;
    });
    if (const auto missing = globsMissingFrom(running_, bundle.versions);
        !missing.empty() && !underWay) {
      block(fmt::format("NVOS shows no version of {}, which the {} bundle lists",
                        joined(missing, " or "), bundle.role));
    }
    return outdatedIn(running_, bundle.versions);
  }

  std::vector<Install> findInstalls() {
    const auto bundles = bundlesFor(site_, device_, Route::SwitchOs);
    std::map<std::string, Values> left;  // By role.
    for (const Bundle* bundle : bundles) left[bundle->role] = outdatedBy(*bundle);
    std::vector<Install> installs;
    for (const Part& part : allParts()) {
      const auto bundle = std::ranges::find(bundles, part.role, &Bundle::role);
      if (bundle == bundles.end()) continue;
      Install install{&part, *bundle};
      for (const auto& [id, version] : left[(*bundle)->role]) {
        const bool anything = state_.assumed && id.find_first_of("*?") < part.idPrefix.size();
        if (part.changes(id) || anything) install.outdated[id] = version;
      }
      takeOver(install, left);
      const auto* staged = state_.unfinished.find(part.name(), (*bundle)->sha256);
      install.written = staged != nullptr;
      install.cycled = staged != nullptr && staged->cycled;
      if (part.isImage() && !state_.assumed) judgeImage(install);
      if (!install.outdated.empty() || staged != nullptr) installs.push_back(std::move(install));
    }
    for (const auto& [role, versions] : left) {
      if (versions.empty() || state_.assumed) continue;
      block(fmt::format("a {} bundle does not install {}", role, versions.begin()->first));
    }
    return installs;
  }

  /// Two bundles hold the root of trust's firmware, which is installed once.
  void takeOver(const Install& install, std::map<std::string, Values>& left) {
    for (const auto& [id, version] : install.outdated) {
      if (state_.assumed && !install.part->changes(id)) continue;
      for (auto& [role, versions] : left) {
        const auto other = versions.find(id);
        if (other == versions.end()) continue;
        if (!sameVersion(other->second, version)) {
          block(fmt::format("the {} and {} bundles give {} different versions",
                            install.bundle->role, role, id));
        }
        versions.erase(other);
      }
    }
  }

  /// NVOS itself shows which image is installed, so that outranks the notes.
  void judgeImage(Install& install) {
    if (install.outdated.contains(kImageId)) {
      install.written =
          install.cycled || sameVersion(install.outdated[kImageId], state_.images.next);
    } else if (!install.outdated.empty() && !install.written) {
      const auto& [id, version] = *install.outdated.begin();
      block(fmt::format("it runs the declared image, yet {} is {}, not {}", id, running_.at(id),
                        version));
    }
  }

  void prepareForImage(const Install& install) {
    const Images& images = state_.images;
    const bool needed = !images.spare.empty() && images.next == images.current &&
                        !sameVersion(valueOf(install.outdated, kImageId), images.spare);
    if (needed) {
      Step free = step("free-partition", verb::kFreePartition,
                       "uninstall the unused image " + images.spare, 30s);
      free.expected["spare"] = images.spare;
      addRackWide(std::move(free), *install.bundle).fields = {
          {"nvos.unusedImage", images.spare, "(none)"}};
    }
    // The new image starts with what is saved, and so would lose whatever is only applied.
    Step save = saveStep("save");
    save.arguments["always"] = "true";
    addRackWide(std::move(save), *install.bundle);
  }

  void addInstall(const Install& install) {
    const Part& part = *install.part;
    const Bundle& bundle = *install.bundle;
    const std::string name = part.name();
    std::vector<FieldChange> fields;
    Step write = step("install-" + name, verb::kInstall,
                      part.isImage() ? std::string("install the NVOS image")
                                     : fmt::format("install the {} firmware", part.component),
                      part.installTime);
    write.arguments = {{"part", name}, {"sha256", bundle.sha256}};
    write.bundles = {bundle.sha256};
    const Values which = write.arguments;
    for (const auto& [id, version] : install.outdated) {
      const std::string to = id == kImageId ? imageVersion(version) : version;
      write.arguments[kWanted + id] = to;
      fields.push_back({"firmware." + id, {}, to});
      if (!state_.assumed) fields.back().from = write.expected[kSeen + id] = running_.at(id);
    }
    if (install.written) {
      if (fields.empty()) fields = {{"firmware." + name, "installed", "verified"}};
      diff_.notices.push_back(fmt::format("its {} is already installed", name));
      append({.key = "nvos-install-" + name,
              .fields = std::move(fields),
              .rackWide = install.awaitsCycle(),
              .bundle = bundle.sha256});
      return;
    }
    if (part.isImage()) prepareForImage(install);
    const RolloutPolicy& policy = site_.rollout;
    const Duration upload(bundle.bytes * 1000 * policy.parallelUploads /
                          policy.uploadBytesPerSecond);
    Step copy = step("copy-" + name, verb::kCopy,
                     fmt::format("copy the {} bundle for {}", bundle.role, part.component), upload);
    copy.arguments = which;
    copy.claims.push_back({.pool = "uploads",
                           .capacity = policy.parallelUploads,
                           .span = Claim::Span::Start,
                           .atLeast = upload});
    addRackWide(std::move(copy), bundle);
    addRackWide(std::move(write), bundle).fields = std::move(fields);
  }

  void diffSoftware() {
    const auto installs = findInstalls();
    const bool cycles = std::ranges::any_of(installs, &Install::awaitsCycle);
    const bool newImage =
        !installs.empty() && installs.back().part->isImage() && installs.back().awaitsCycle();
    noteStrangers(installs, cycles, newImage);
    if (installs.empty()) return;

    Values arguments;
    for (const Install& install : installs) {
      addInstall(install);
      arguments[kParts + install.part->name()] = install.bundle->sha256;
      for (const auto& [glob, version] : install.bundle->versions) {
        arguments[kWanted + glob] = version;
      }
    }
    if (cycles) {
      Step cycle =
          step("power-cycle", verb::kPowerCycle, "power-cycle the switch", kPowerCycleTime);
      cycle.arguments = arguments;
      cycle.disruption = Activation::AuxCycle;
      cycle.cuts = {device_.name};
      cycle.boots = true;
      addRackWide(std::move(cycle), *installs.back().bundle);
    }
    if (newImage) {
      add(passwordStep("password-again", "set the NVOS password if the new image has lost it"));
      add(saveStep("save-password-again"));
    }
    Step verify = step("verify", verb::kVerify, "verify the switch's versions", 1s);
    verify.arguments = arguments;
    verify.claims.clear();
    verify.writes = false;
    append({.key = "nvos-verify", .verify = std::move(verify)});
    Step tidy = step("tidy", verb::kTidy, "delete the copied bundles", 1s);
    tidy.arguments = std::move(arguments);
    add(std::move(tidy));
  }

  /// What a power cycle would bring into effect though the site does not ask for it.
  void noteStrangers(const std::vector<Install>& installs, bool cycles, bool newImage) {
    const Images& images = state_.images;
    if (images.next != images.current && !newImage) {
      const auto what = "its next boot starts the image " + images.next + ", which is not declared";
      cycles ? block(what) : diff_.notices.push_back(what);
    }
    for (const auto& entry : state_.unfinished.staged) {
      const auto planned = [&](const Install& one) { return one.part->name() == entry.first; };
      if (entry.second.cycled || std::ranges::any_of(installs, planned)) continue;
      diff_.notices.push_back(fmt::format(
          "another {} is installed, and its next power cycle activates that", entry.first));
    }
  }

  /// It follows the firmware, whose power cycle the controller need then not come back from.
  void diffCluster() {
    using State = Controller::State;
    const auto* domain = nvlinkDomainOf(site_, device_.rack);
    const auto& [controller, topology, unsaved, restartOwed] = state_.cluster;
    if (domain == nullptr) return;
    if (domain->leader != device_.name) {
      if (controller.state != State::Disabled) block(secondControllerText(domain->leader));
      return;
    }
    const bool cycles = std::ranges::count(diff_.changes, "nvos-power-cycle", &Change::key) > 0;
    const auto first = diff_.changes.size();
    if (controller.state == State::Disabled) {
      add(step("enable-cluster", verb::kEnableCluster, "enable the NVLink cluster", 10s));
    }
    if (controller.state == State::Disabled || unsaved) {
      Change& save = add(step("save-cluster", verb::kSaveCluster, "save NVOS's configuration", 1s));
      if (controller.state != State::Disabled) {
        save.fields = {{"nvlink.cluster", "(applied)", "(saved)"}};
      }
    }
    if (controller.state != State::Configured || restartOwed ||
        (!topology.empty() && topology != domain->topology)) {
      configureController(domain->topology);
    } else if (topology.empty()) {
      add(readTopologyStep("adopt", domain->topology)).fields = {
          {"nvlink.knownTopology", "(never read)", domain->topology}};
    } else if (cycles) {
      Step await = step("await-controller", verb::kAwaitController,
                        "wait for the NVLink controller", kControllerStart);
      await.claims.clear();
      await.writes = false;
      append({.key = "nvos-await-controller", .verify = std::move(await)});
    }
    if (controller.state == State::Configured) return;
    auto& fields = diff_.changes.at(first).fields;
    fields.push_back({"nvlink.controller", controller.text(), "configured"});
    if (state_.assumed) fields.back().from.reset();
  }

  Step readTopologyStep(const std::string& purpose, const std::string& topology) const {
    Step read = step("topology-" + purpose, verb::kReadTopology,
                     purpose == "confirm" ? "wait for the NVLink controller, and read its topology"
                                          : "read the NVLink topology",
                     purpose == "adopt" ? Duration(5s) : kControllerStart);
    read.arguments = {{"purpose", purpose}, {"topology", topology}};
    return read;
  }

  /// Each step passes over what it finds in place, so the same chain mends any state.
  void configureController(const std::string& topology) {
    const ClusterState& cluster = state_.cluster;
    // A controller that has never been configured has no GPU to disturb.
    const bool rackWide = cluster.controller.state == Controller::State::Configured ||
                          (!cluster.topology.empty() && cluster.topology != topology);
    const auto addStep = [&](const char* verb, const char* summary) -> Change& {
      Step next = step(verb, verb, summary, 5s);
      next.arguments["topology"] = topology;
      next.completes = next.verb == verb::kStartController;
      Change& change = add(std::move(next));
      change.rackWide = rackWide;
      return change;
    };
    if (cluster.controller.state == Controller::State::Stopped) {
      add(step("resume-controller", verb::kStartController, "start the NVLink controller", 5s));
    }
    Step read = readTopologyStep("edit", topology);
    // One that was only stopped or starting may turn out to be at work, with another topology.
    if (!rackWide && cluster.controller.state != Controller::State::Disabled) {
      read.arguments["undrained"] = "true";
    }
    add(std::move(read));
    addStep(verb::kSendTopology, "send Fabric Manager's configuration");
    Change& install = addStep(verb::kInstallTopology, "set the NVLink topology");
    if (cluster.topology != topology || cluster.restartOwed) {
      install.fields = {{kNvlinkTopologyField, {}, topology}};
      if (!cluster.topology.empty() && !cluster.restartOwed)
        install.fields[0].from = cluster.topology;
    }
    addStep(verb::kStopController, "stop the NVLink controller");
    addStep(verb::kStartController, "start the NVLink controller");
    add(readTopologyStep("confirm", topology));
  }

  const Site& site_;
  const Device& device_;
  const Values& running_;
  const SwitchState& state_;
  Diff diff_;
};

}  // namespace

Diff diffSwitch(const Site& site, const Device& device, const Observation& observation) {
  return SwitchDiffer(site, device, observation).run();
}

}  // namespace rackform::nvos
