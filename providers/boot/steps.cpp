#include "providers/boot/steps.hpp"

#include <fmt/format.h>

#include <tuple>

#include "engine/base/text.hpp"
#include "providers/boot/nodes.hpp"

namespace rackform::boot {
namespace {

using namespace std::chrono_literals;

bool isFor(const NetBoot& boot, const NodeImage& image) {
  return boot.digest == image.digest && !boot.attendant.empty();
}

Duration pauseIn(const NetBoot& boot, Time now) {
  const Duration usual = boot.phase == NetBoot::Phase::Erasing    ? 60s
                         : boot.phase == NetBoot::Phase::Reported ? 10s
                                                                  : 30s;
  return std::min(usual, *boot.started + boot.timeout - now);
}

std::string lastStage(const NetBoot& boot, const std::string& bmcStage, const std::string& server,
                      Time now) {
  if (!boot.stage.empty()) {
    return fmt::format("its last boot stage, {} ago: {}", formatDuration(now - boot.stageAt),
                       boot.stage);
  }
  return fmt::format("it fetched nothing from {}, and {}", server,
                     bmcStage.empty() ? "its BMC gives no boot stage"
                                      : "its last boot stage by its BMC is " + bmcStage);
}

}  // namespace

std::string Context::bootStage(const std::string& device) const {
  auto* controls = others.capability<Controls>(device);
  try {
    return controls == nullptr ? "" : printable(controls->bootStage(device), 80);
  } catch (const Error&) {
    return {};  // The boot does not depend on it.
  }
}

bool Context::aimsElsewhere(const std::string& device, const NetBoot& boot) const {
  const NodeImage& image = imageOf(site, device);
  if (image.stateless || !boot.isOpen() || boot.phase >= NetBoot::Phase::Erasing) return false;
  const auto keysOf = [](const NodeImage::Disk& disk) {
    return std::tie(disk.model, disk.serial, disk.busPath, disk.smallest);
  };
  const auto order = ledger.order(boot.mac, Ledger::Slot::Armed);
  return !order || order->mac != site.inventory.at(device).hostMac ||
         keysOf(order->disk) != keysOf(image.disk);
}

Server& Steps::serverFor(const NodeImage& image) {
  const std::scoped_lock lock(mutex_);
  if (!offered_.contains(image.name)) {
    shelf_.stock(image);
    if (!server_) server_.emplace(context_.site, context_.ledger, shelf_, context_.clock);
    server_->offer(image);
    offered_.insert(image.name);
  }
  return *server_;
}

void Steps::preflight(const std::vector<const Step*>& steps) {
  const Site& site = context_.site;
  std::set<std::string> devices;
  for (const Step* step : steps) devices.insert(step->targets.front());
  for (const auto& device : devices) {
    if (const auto reason = whyNotBootable(site, site.inventory.at(device))) {
      throw Error(device + " cannot be booted: " + *reason);
    }
    siteKeyOf(site, device, context_.secrets);
    serverFor(imageOf(site, device));
  }
  // A host that an earlier run has started may ask for its script before any step of ours runs.
  // It may load its system then, but not erase.
  for (const auto& device : devices) {
    context_.ledger.edit(device, [&](NodeRecord& record) {
      NetBoot& boot = record.boot;
      if (!boot.isOpen() || !isFor(boot, imageOf(site, device)) ||
          Attendant::isPresent(boot.attendant)) {
        return;
      }
      boot.attendant = server_->attendant();
      boot.mayErase = false;
    });
  }
}

Report Steps::check(const Step& step, const Attempt& attempt) {
  const std::string& device = step.targets.front();
  // These write only to the state, so this run's own steps do again whatever is still needed.
  if (step.carriedFrom) return Report::done();
  const NodeImage& image = imageOf(context_.site, device);
  if (valueOf(step.arguments, "digest") != image.digest) {
    return Report::movedOn("its image has changed since the plan was made");
  }
  serverFor(image).takeOver();
  if (step.verb == verbs::kArm) return checkArm(device, image, attempt);
  if (context_.aimsElsewhere(device, context_.ledger.read(device).boot)) {
    return Report::movedOn(
        "its disk or hostMac has changed since it was armed; nothing was erased");
  }
  if (step.verb == verbs::kAttend) return checkAttend(step, image);
  if (step.verb == verbs::kAwait) return checkAwait(device, image);
  throw Error("the boot provider has no step '" + printable(step.verb) + "'");
}

Report Steps::checkArm(const std::string& device, const NodeImage& image, const Attempt& attempt) {
  const NetBoot boot = context_.ledger.read(device).boot;
  if (attempt.stage != Attempt::Stage::Fresh) {
    const bool armed = isFor(boot, image) && boot.attendant == server_->attendant();
    return armed && boot.isOpen() ? Report::done() : Report::ready();
  }
  if (!image.stateless) {
    if (const auto runs = context_.look(device).marker; runs && runs->digest == image.digest) {
      return Report::movedOn("it already runs " + image.name + ", so nothing was erased");
    }
  }
  return Report::ready();
}

Report Steps::checkAttend(const Step& step, const NodeImage& image) {
  const NetBoot boot = context_.ledger.read(step.targets.front()).boot;
  // A plan that saw the disk erased already asked for no consent, so it covers no later arming.
  const bool lacksConsent =
      !image.stateless && !step.erases && boot.phase < NetBoot::Phase::Erasing;
  if (!isFor(boot, image) || lacksConsent)
    return Report::movedOn("the boot that the plan saw is over");
  const bool attended = boot.attendant == server_->attendant() && boot.mayErase != image.stateless;
  return attended || !boot.isOpen() ? Report::done() : Report::ready();
}

Report Steps::start(const Step& step) {
  const Site& site = context_.site;
  const std::string& device = step.targets.front();
  const NodeImage& image = imageOf(site, device);
  if (step.verb != verbs::kArm) {
    attend(device, image);
    return Report::done();
  }
  const std::string& attendant = serverFor(image).attendant();
  const Order order =
      orderFor(site, site.inventory.at(device), siteKeyOf(site, device, context_.secrets));
  context_.ledger.setOrder(order, Ledger::Slot::Armed);
  context_.ledger.edit(device, [&](NodeRecord& record) {
    record.boot = {.phase = NetBoot::Phase::Armed,
                   .mac = order.mac,
                   .digest = image.digest,
                   .timeout = image.timeout,
                   .attendant = attendant,
                   .mayErase = step.erases};
  });
  return Report::done();
}

/// Only steps that have consent, or that follow one that had, come here.
void Steps::attend(const std::string& device, const NodeImage& image) {
  const Time now = context_.clock.now();
  const std::string& attendant = serverFor(image).attendant();
  const auto start = context_.ledger.read(device).boot.started
                         ? std::nullopt
                         : context_.ledger.startSinceArming(device);
  context_.ledger.edit(device, [&](NodeRecord& record) {
    NetBoot& boot = record.boot;
    if (!boot.isOpen() || !isFor(boot, image)) return;
    boot.attendant = attendant;
    boot.mayErase = !image.stateless;
    // A run on a faster clock may have left a time that lies ahead of this one.
    boot.started = std::min(boot.started.value_or(start ? start->at : now), now);
  });
}

Report Steps::giveUp(const std::string& device, const std::string& reason) {
  context_.ledger.edit(device, [](NodeRecord& record) {
    record.boot.phase = NetBoot::Phase::Failed;
    record.boot.mayErase = false;
    record.boot.tokenDigest.clear();
  });
  return Report::failed(reason);
}

Report Steps::checkAwait(const std::string& device, const NodeImage& image) {
  using enum NetBoot::Phase;
  attend(device, image);
  const std::string bmcStage = context_.bootStage(device);
  const NetBoot boot = context_.ledger.read(device).boot;
  if (!isFor(boot, image)) return Report::movedOn("it is no longer armed to boot " + image.name);
  if (boot.phase == Verified) return Report::done();
  if (boot.phase == Failed) {
    return giveUp(device, boot.stage.empty() ? "it did not come up" : boot.stage);
  }

  const Time now = context_.clock.now();
  std::string waiting = !boot.stage.empty() ? boot.stage
                        : bmcStage.empty()  ? "it has fetched nothing yet"
                                            : "its BMC shows " + bmcStage;
  if (boot.phase == Reported) {
    const Look look = context_.look(device);
    if (look.marker && look.marker->digest == image.digest) {
      context_.ledger.verify(device, *look.marker);
      return Report::done();
    }
    waiting =
        "it reported in, but " + (look.answer == Look::Answer::LoggedIn
                                      ? std::string("its ") + kMarkerPath + " is not this image's"
                                      : look.trouble);
    if (look.answer != Look::Answer::Silent) return giveUp(device, waiting);
  }
  if (!boot.isOverdue(now)) return Report::waiting(pauseIn(boot, now), waiting);
  return giveUp(
      device,
      fmt::format("it did not come up within {}: {}", formatDuration(boot.timeout),
                  boot.phase == Reported
                      ? waiting
                      : lastStage(boot, bmcStage, context_.site.network.bootServer->url(), now)));
}

}  // namespace rackform::boot
