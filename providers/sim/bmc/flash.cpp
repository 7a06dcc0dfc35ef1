#include "providers/sim/bmc/flash.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "providers/sim/bmc/rack_wiring.hpp"
#include "providers/sim/seeded.hpp"

namespace rackform::sim {
namespace {

constexpr std::chrono::seconds kShortestFlash{9 * 60 + 46};
constexpr std::chrono::seconds kLongestFlash{11 * 60 + 35};
constexpr std::chrono::seconds kTimeToGiveUp{30};
constexpr std::chrono::seconds kTaskLostAfter{60};
constexpr std::size_t kMaxTasks = 100;

/// Stands in for the comparison stamps, by nvfwupd's rule: fields are padded with zeros and
/// compared as text, and a version of another shape counts as newer.
bool isDowngrade(const std::string& running, const std::string& offered) {
  const auto fields = [](const std::string& version) {
    std::string text = lowercase(version);
    std::ranges::replace(text, '-', '.');
    auto parts = split(text, '.');
    for (auto& part : parts) part = fmt::format("{:0>32}", part);
    return parts;
  };
  const auto from = fields(running);
  const auto to = fields(offered);
  return from.size() == to.size() && to < from;
}

/// An exact ID wins over a glob.
const std::string* imageFor(const BundleDescription& bundle, const std::string& id) {
  if (const auto exact = bundle.versions.find(id); exact != bundle.versions.end()) {
    return &exact->second;
  }
  for (const auto& [glob, version] : bundle.versions) {
    if (globMatches(glob, id)) return &version;
  }
  return nullptr;
}

void chooseWrites(Machine& machine, const BundleDescription& bundle, const Upload& upload,
                  Flash& flash) {
  const Versions& staged = machine.state().staged;
  bool offersAny = false;
  bool offersNews = false;
  for (const Component* component : upload.targets) {
    const std::string* offered = imageFor(bundle, component->id);
    if (offered == nullptr) continue;
    const std::string running = machine.version(*component);
    const auto waiting = staged.find(component->id);
    offersAny = true;
    offersNews |= *offered != (waiting == staged.end() ? running : waiting->second);

    if (machine.has(Trap::SkippedFlash) || (!upload.force && *offered == running)) {
      flash.skipped[component->id] = "the image is the same as the running one";
    } else if (!upload.force && isDowngrade(running, *offered)) {
      flash.skipped[component->id] = "the image has a lower comparison stamp";
    } else {
      flash.writes[component->id] = *offered;
    }
  }
  if (offersAny && !offersNews) {
    machine.violation("a second flash of a bundle that is already staged or running");
  }
}

FlashOutcome outcomeOf(const Machine& machine, const Flash& flash) {
  if (flash.writes.empty() && flash.skipped.empty()) return FlashOutcome::Unverified;
  if (onHmc(flash.taskId) && !machine.state().host.on) return FlashOutcome::TransferFailed;
  const bool hasErot = std::ranges::any_of(machine.profile().chassis, [&](const Board& board) {
    return board.id.find("ERoT") != std::string::npos && onHmc(board.id) == onHmc(flash.taskId);
  });
  if (hasErot && machine.copyingInBackground()) return FlashOutcome::TransferFailed;
  if (machine.has(Trap::FlashFails)) return FlashOutcome::ApplyFailed;
  if (machine.has(Trap::CriticalTask)) return FlashOutcome::Critical;
  return FlashOutcome::Staged;
}

Duration flashTime(const Machine& machine, const Flash& flash, const std::string& sha256) {
  if (flash.writes.empty() || flash.outcome == FlashOutcome::TransferFailed) return kTimeToGiveUp;
  const Profile& profile = machine.profile();
  const bool supplies = flash.writes.begin()->first.starts_with("FW_PSU");
  if (const Duration longest = supplies ? profile.supplyFlashTime : profile.managerFlashTime;
      longest > Duration(0)) {
    return longest - std::chrono::seconds(seeded(machine.description().name, sha256) % 60);
  }
  const auto spread = static_cast<std::uint64_t>((kLongestFlash - kShortestFlash).count());
  return kShortestFlash + std::chrono::seconds(seeded(machine.description().name, sha256) % spread);
}

/// A shelf verifies who made an image.
bool fromOtherMaker(const Machine& machine, const BundleDescription& bundle) {
  const Hardware hardware = machine.description().hardware;
  return (hardware == Hardware::PowerShelf && bundle.role.starts_with("liteon-")) ||
         (hardware == Hardware::LiteOnShelf && bundle.role.starts_with("delta-"));
}

}  // namespace

const Flash& startFlash(Machine& machine, const Upload& upload) {
  DeviceState& state = machine.edit();
  Flash flash{.taskId = onHmc(upload.targets.front()->id)
                            ? fmt::format("HGX_{}", state.nextHmcTask++)
                            : std::to_string(state.nextTask++),
              .pushUri = upload.pushUri,
              .start = machine.now()};
  const auto bundle =
      std::ranges::find(machine.bundles(), upload.sha256, &BundleDescription::sha256);
  if (bundle != machine.bundles().end() && !fromOtherMaker(machine, *bundle))
    chooseWrites(machine, *bundle, upload, flash);
  flash.outcome = outcomeOf(machine, flash);
  flash.end = flash.start + flashTime(machine, flash, upload.sha256);
  machine.note("flash", {{"sha256", upload.sha256},
                         {"task", flash.taskId},
                         {"takesMs", (flash.end - flash.start).count()}});
  if (machine.has(Trap::LostTask)) flash.taskLostAt = flash.start + kTaskLostAfter;

  if (state.flashes.size() == kMaxTasks) state.flashes.erase(state.flashes.begin());
  state.flashes.push_back(std::move(flash));
  if (isPowerShelf(machine.description().hardware) && state.host.on && machine.rack() != nullptr &&
      !machine.rack()->halfTheShelvesServe(machine.now())) {
    machine.violation("a flash that leaves fewer than half of the rack's shelves supplying it");
  }
  return state.flashes.back();
}

}  // namespace rackform::sim
