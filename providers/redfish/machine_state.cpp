#include "providers/redfish/machine_state.hpp"

#include <fmt/format.h>

#include <charconv>
#include <set>

#include "engine/base/text.hpp"
#include "engine/contract/enum_names.hpp"

namespace rackform::redfish {
namespace {

constexpr std::string_view kStagedPrefix = "staged.";  // + role -> "<aux cycles>:<sha256>"
constexpr const char* kResumePowerNote = "resume-power";
constexpr const char* kBootedNote = "booted-at";
constexpr const char* kBootOrderNote = "wrote-boot-order";
constexpr const char* kAuxCycleNote = "owes-aux-cycle";

std::int64_t leadingNumber(const std::string& text) {
  std::int64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

}  // namespace

std::optional<std::string> asBiosType(const std::string& declared, BiosValue::Type type) {
  if (type == BiosValue::Type::Text) return declared;
  if (type == BiosValue::Type::Boolean) {
    const auto word = lowercase(declared);
    return word == "true" || word == "false" ? std::optional(word) : std::nullopt;
  }
  std::int64_t number = 0;
  const char* last = declared.data() + declared.size();
  const auto [end, problem] = std::from_chars(declared.data(), last, number);
  if (problem != std::errc() || end != last) return std::nullopt;
  return std::to_string(number);
}

std::string NtpState::text() const {
  if (servers.empty()) return "none";
  return joined(servers, ", ") + (enabled ? "" : " (disabled)");
}

bool allGpusShow(const Device& device, const std::vector<GpuCap>& caps) {
  return !caps.empty() && std::ssize(caps) >= device.gpus;
}

std::string capsText(const std::vector<GpuCap>& caps) {
  std::set<double> values;
  for (const auto& cap : caps) values.insert(cap.watts);
  return fmt::format("{:.0f}", fmt::join(values, ", "));
}

std::string whyOutOfRange(const std::vector<GpuCap>& caps, int watts) {
  for (const auto& cap : caps) {
    const bool low = cap.lowest && watts < *cap.lowest;
    if (!low && !(cap.highest && watts > *cap.highest)) continue;
    return fmt::format("gpuPowerCap is {} W, and {} takes at {} {:.0f} W", watts, cap.gpu,
                       low ? "least" : "most", low ? *cap.lowest : *cap.highest);
  }
  return {};
}

Unfinished Unfinished::from(const Values& notes) {
  Unfinished unfinished{.wroteBootOrder = notes.contains(kBootOrderNote),
                        .owesAuxCycle = notes.contains(kAuxCycleNote)};
  for (const auto& [key, value] : notes) {
    if (key.starts_with(kStagedPrefix)) {
      unfinished.staged[key.substr(kStagedPrefix.size())] = {
          value.substr(value.find(':') + 1), static_cast<int>(leadingNumber(value))};
    } else if (key == kResumePowerNote) {
      unfinished.resumePower = enumNamed<Power>(value);
    } else if (key == kBootedNote) {
      unfinished.bootedAt = Time(Duration(leadingNumber(value)));
    }
  }
  return unfinished;
}

void Unfinished::storeIn(Values& notes) const {
  std::erase_if(notes, [](const auto& note) {
    return note.first.starts_with(kStagedPrefix) || note.first == kResumePowerNote ||
           note.first == kBootedNote || note.first == kBootOrderNote || note.first == kAuxCycleNote;
  });
  for (const auto& [role, bundle] : staged) {
    notes[std::string(kStagedPrefix) + role] =
        std::to_string(bundle.auxCycles) + ":" + bundle.sha256;
  }
  if (wroteBootOrder) notes[kBootOrderNote] = "true";
  if (owesAuxCycle) notes[kAuxCycleNote] = "true";
  if (resumePower) notes[kResumePowerNote] = enumName(*resumePower);
  if (bootedAt) notes[kBootedNote] = std::to_string(bootedAt->time_since_epoch().count());
}

}  // namespace rackform::redfish
