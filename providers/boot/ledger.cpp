#include "providers/boot/ledger.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <ranges>

#include "engine/base/digest.hpp"

namespace rackform::boot {
namespace {

constexpr const char* kNotesFormat = "1";
constexpr std::array<std::string_view, 8> kPhaseNames{
    "", "armed", "loading", "erasing", "installed", "reported", "verified", "failed"};

// No device has a '/' in its name.
constexpr const char* kSharedNotes = "boot/shared";
std::string notesOfMac(const std::string& mac) {
  return "boot/mac/" + mac;
}

const char* nameOf(Ledger::Slot slot) {
  return slot == Ledger::Slot::Armed ? "armed" : "proven";
}

Duration millisecondsIn(const std::string& text) {
  Duration::rep count = 0;
  std::from_chars(text.data(), text.data() + text.size(), count);
  return Duration(count);
}

std::string textOfTime(Time time) {
  return std::to_string(time.time_since_epoch().count());
}

NodeRecord recordIn(const Values& notes) {
  const Values own = withPrefix(notes, "boot.");
  if (!own.empty() && valueOf(own, "format") != kNotesFormat) {
    throw Error("the state's record of its boots is from a newer release of rackform");
  }
  const auto phase = std::ranges::find(kPhaseNames, valueOf(own, "phase")) - kPhaseNames.begin();
  NodeRecord record{.runs = parseMarker(valueOf(own, "runs")),
                    .pin = valueOf(notes, kHostKeyNote),
                    .boot = {.phase = static_cast<NetBoot::Phase>(phase % std::ssize(kPhaseNames)),
                             .mac = valueOf(own, "mac"),
                             .digest = valueOf(own, "digest"),
                             .timeout = millisecondsIn(valueOf(own, "timeoutMs")),
                             .attendant = valueOf(own, "attendant"),
                             .mayErase = own.contains("mayErase"),
                             .tokenDigest = valueOf(own, "tokenDigest"),
                             .hostKey = valueOf(own, "hostKey"),
                             .stage = valueOf(own, "stage"),
                             .stageAt = Time(millisecondsIn(valueOf(own, "stageAt")))}};
  if (own.contains("started")) record.boot.started = Time(millisecondsIn(own.at("started")));
  return record;
}

void putRecord(const NodeRecord& record, Values& notes) {
  const NetBoot& boot = record.boot;
  const bool any = record.runs || boot.phase != NetBoot::Phase::None;
  const Values values{
      {kHostKeyNote, record.pin},
      {"boot.format", any ? kNotesFormat : ""},
      {"boot.runs", record.runs ? markerText(*record.runs) : ""},
      {"boot.phase", std::string(kPhaseNames.at(static_cast<std::size_t>(boot.phase)))},
      {"boot.mac", boot.mac},
      {"boot.digest", boot.digest},
      {"boot.timeoutMs", boot.timeout.count() == 0 ? "" : std::to_string(boot.timeout.count())},
      {"boot.attendant", boot.attendant},
      {"boot.mayErase", boot.mayErase ? "yes" : ""},
      {"boot.started", boot.started ? textOfTime(*boot.started) : ""},
      {"boot.tokenDigest", boot.tokenDigest},
      {"boot.hostKey", boot.hostKey},
      {"boot.stage", boot.stage},
      {"boot.stageAt", boot.stage.empty() ? "" : textOfTime(boot.stageAt)}};
  for (const auto& [key, value] : values) {
    if (value.empty()) {
      notes.erase(key);
    } else {
      notes[key] = value;
    }
  }
}

}  // namespace

NodeRecord Ledger::read(const std::string& device) const {
  return recordIn(notes_.notes(device));
}

void Ledger::edit(const std::string& device, const std::function<void(NodeRecord&)>& edit) {
  notes_.editNotes(device, [&](Values& notes) {
    NodeRecord record = recordIn(notes);
    edit(record);
    putRecord(record, notes);
  });
}

std::optional<Order> Ledger::order(const std::string& mac, Slot slot) const {
  return parseOrder(valueOf(notes_.notes(notesOfMac(mac)), nameOf(slot)));
}

void Ledger::setOrder(const Order& order, Slot slot) {
  notes_.editNotes(notesOfMac(order.mac),
                   [&](Values& notes) { notes[nameOf(slot)] = orderText(order); });
}

void Ledger::verify(const std::string& device, const Marker& runs) {
  if (const auto armed = order(read(device).boot.mac, Slot::Armed); armed && armed->stateless) {
    setOrder(*armed, Slot::Proven);
  }
  edit(device, [&](NodeRecord& record) {
    record.runs = runs;
    record.boot.phase = NetBoot::Phase::Verified;
    record.boot.mayErase = false;
  });
}

std::string Ledger::shared(const std::string& key) const {
  return valueOf(notes_.notes(kSharedNotes), key);
}

void Ledger::share(const std::string& key, const std::string& value) {
  notes_.editNotes(kSharedNotes, [&](Values& notes) { notes[key] = value; });
}

std::string Ledger::identity() {
  std::string identity;
  notes_.editNotes(kSharedNotes, [&](Values& notes) {
    identity = notes.try_emplace("identity", randomHex(16)).first->second;
  });
  return identity;
}

bool Ledger::isHeld(const std::string& device) const {
  return store_ != nullptr && store_->holds().contains(device);
}

std::optional<Ledger::Start> Ledger::startSinceArming(const std::string& device) const {
  constexpr int kRecentEntries = 200;
  if (store_ == nullptr) return std::nullopt;
  const auto history = store_->history(device, kRecentEntries);
  for (const StepRecord& record : history | std::views::reverse) {
    if (record.step.owner == kOwner && record.step.verb == verbs::kArm) break;
    if (record.step.boots && record.writes > 0) {
      return Start{record.startedAt, record.state == StepRecord::State::Ended};
    }
  }
  return std::nullopt;
}

}  // namespace rackform::boot
