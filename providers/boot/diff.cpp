#include "providers/boot/diff.hpp"

#include <fmt/format.h>

#include "engine/base/text.hpp"
#include "providers/boot/nodes.hpp"

namespace rackform::boot {
namespace {

using Answer = Look::Answer;
using EarlierBoot = NodeSighting::EarlierBoot;

// From when the firmware has handed over, which is when the step that boots a host ends.
constexpr Duration kUsualInstall = std::chrono::minutes(13);
constexpr Duration kUsualStatelessBoot = std::chrono::seconds(15);

std::string describe(const Marker& marker) {
  return fmt::format("{} ({})", marker.image, marker.digest.substr(0, 12));
}

Step stepOf(const NodeImage& image, const std::string& device, std::string id, const char* verb,
            std::string summary) {
  return {.id = std::move(id),
          .owner = kOwner,
          .verb = verb,
          .summary = std::move(summary),
          .targets = {device},
          .arguments = {{"digest", image.digest}},
          .estimate = std::chrono::seconds(1)};
}

Step armStep(const NodeImage& image, const std::string& device, std::string id) {
  Step step = stepOf(image, device, std::move(id), verbs::kArm,
                     image.stateless ? "get ready to boot " + image.name
                                     : "get ready to erase its disk and install " + image.name);
  step.erases = !image.stateless;
  return step;
}

Step awaitStep(const NodeImage& image, const std::string& device, std::string id) {
  Step step = stepOf(
      image, device, std::move(id), verbs::kAwait,
      fmt::format("wait for {} to {}", image.name, image.stateless ? "boot" : "install and boot"));
  step.estimate = image.stateless ? kUsualStatelessBoot : kUsualInstall;
  step.writes = false;
  step.completes = true;  // The node cannot come up without the server.
  return step;
}

std::optional<std::string> describePresent(const NodeSighting& seen) {
  const Look& look = seen.look;
  if (look.answer == Answer::LoggedIn) {
    return look.marker ? describe(*look.marker) : "a system that rackform did not install";
  }
  if (seen.record.runs) return describe(*seen.record.runs);
  if (look.answer == Answer::Silent) return std::nullopt;
  return "a system that rackform cannot log in to";
}

Change imageChange(const Site& site, const Device& device, const NodeSighting& seen) {
  const NodeImage& image = imageOf(site, device.name);
  Change change{.key = "image",
                .fields = {{"image", describePresent(seen), describe(markerOf(image))}},
                .write = armStep(image, device.name, device.name + "/image"),
                .verify = awaitStep(image, device.name, device.name + "/image/await"),
                .activation = Activation::Reboot,
                .bundle = image.digest,
                .replacesHost = true,
                .bootsFrom = image.boot};
  if (site.network.dhcp) change.needs.push_back({{site.network.dhcp->device}});
  if (seen.earlier != EarlierBoot::UnderWay) return change;

  change.fields.front().from = "a boot that is under way";
  change.write->verb = verbs::kAttend;
  change.write->summary = "take over its boot of " + image.name;
  change.write->erases &= seen.record.boot.phase < NetBoot::Phase::Erasing;
  change.activation = Activation::None;
  change.bootsFrom.reset();
  change.disturbs = true;
  return change;
}

/// What the node runs: as it says, or else as it last said.
std::optional<Marker> runningImage(const NodeImage& image, const NodeSighting& seen) {
  if (seen.look.answer != Answer::LoggedIn) return seen.record.runs;
  // A deleted file is no reason to erase a disk that still has its pinned key.
  if (!seen.look.marker && !image.stateless && !seen.record.pin.empty()) return seen.record.runs;
  return seen.look.marker;
}

void remarkOnRunning(Diff& diff, const NodeImage& image, const Marker& runs,
                     const NodeSighting& seen) {
  const NetBoot& boot = seen.record.boot;
  if (seen.look.answer == Answer::OtherKey && boot.attendant.empty() && !boot.hostKey.empty()) {
    diff.obstacle = {
        Outcome::Blocked,
        fmt::format("it booted by itself at {} and reported the host key {}, which nothing vouches "
                    "for; power cycle it through rackform, or compare that key on its console",
                    formatTime(boot.started.value_or(boot.stageAt)), boot.hostKey),
        Remedy::Accept};
  }
  if (seen.look.answer == Answer::LoggedIn && !seen.look.marker) {
    diff.notices.push_back(
        fmt::format("{} is gone; by the state, it runs {}", kMarkerPath, describe(runs)));
  }
  if (runs.detailsDigest != image.detailsDigest) {
    diff.notices.push_back(
        "it was installed with other kernelArguments or authorizedKeys than " + image.name +
        " has now; they take effect at its next install, or through NodeSettings");
  }
}

}  // namespace

bool needsImage(const NodeImage& image, const NodeSighting& seen) {
  const auto runs = runningImage(image, seen);
  return !runs || runs->digest != image.digest || seen.earlier != EarlierBoot::None;
}

Diff diffNode(const Site& site, const Device& device, const NodeSighting& seen) {
  if (!seen.damage.empty()) throw InvalidInput(seen.damage);
  const NodeImage& image = imageOf(site, device.name);
  Diff diff;
  if (!needsImage(image, seen)) {
    if (const auto runs = runningImage(image, seen)) remarkOnRunning(diff, image, *runs, seen);
    return diff;
  }
  diff.changes.push_back(imageChange(site, device, seen));
  if (const auto reason = whyNotBootable(site, device)) {
    diff.obstacle = {Outcome::Blocked, *reason, Remedy::Explain};
  }
  return diff;
}

BootGuide::Boot guideBoot(const Site& site, const std::string& device, const std::string& prefix) {
  const NodeImage& image = imageOf(site, device);
  return {image.boot, armStep(image, device, prefix + "/arm"),
          awaitStep(image, device, prefix + "/await")};
}

}  // namespace rackform::boot
