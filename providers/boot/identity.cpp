#include "providers/boot/identity.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <set>

#include "engine/base/text.hpp"
#include "engine/contract/system_notes.hpp"

namespace rackform::boot {
namespace {

std::string lettersAndDigitsOf(std::string_view text) {
  std::string kept = lowercase(text);
  std::erase_if(kept, [](unsigned char c) { return std::isalnum(c) == 0; });
  return kept;
}

/// The same whichever way round the bytes of each field are, on which BMCs and firmware disagree.
/// Empty if it is no UUID, or one that firmware has when none was programmed.
std::string comparableUuid(std::string_view text) {
  const std::string digits = lettersAndDigitsOf(text);
  if (digits.size() != 32 || digits.find_first_not_of(digits.front()) == std::string::npos)
    return {};
  std::string uuid;
  for (const std::size_t length : std::array<std::size_t, 5>{8, 4, 4, 4, 12}) {
    const std::string field = digits.substr(uuid.size(), length);
    std::string reversed;
    for (std::size_t at = length; at > 0; at -= 2) reversed += field.substr(at - 2, 2);
    uuid += std::min(field, reversed);
  }
  constexpr std::string_view kAmiDefault = "00020003000400050006000700080009";
  return uuid == kAmiDefault ? "" : uuid;
}

/// Without the leading zeros that spreadsheets drop. Empty for a placeholder.
std::string comparableSerial(std::string_view text) {
  std::string serial = lettersAndDigitsOf(text);
  serial.erase(0, serial.find_first_not_of('0'));
  const bool placeholder = serial.find_first_of("0123456789") == std::string::npos ||
                           serial.find("xxxxxx") != std::string::npos ||
                           std::string_view("1234567890").starts_with(serial);
  return placeholder ? "" : serial;
}

struct KnownUnit {
  std::string uuid;
  std::set<std::string> serials;
};

KnownUnit shownByBmcOf(const std::string& device, Notes& notes) {
  const Values noted = notes.notes(device);
  KnownUnit unit{comparableUuid(valueOf(noted, kSystemUuidNote)),
                 {comparableSerial(valueOf(noted, kSystemSerialNote)),
                  comparableSerial(valueOf(noted, std::string(Notes::kIdentity) + "serial"))}};
  unit.serials.erase("");
  return unit;
}

}  // namespace

std::string Smbios::describe() const {
  const auto shown = [](const std::string& text) {
    return trimmed(text).empty() ? "none" : printable(trimmed(text), 64);
  };
  return "UUID " + shown(uuid) + ", serial " + shown(serial);
}

std::optional<OtherMachine> otherThan(const std::string& expected, const Smbios& machine,
                                      const Site& site, Notes& notes) {
  const std::string uuid = comparableUuid(machine.uuid);
  const std::string serial = comparableSerial(machine.serial);
  if (uuid.empty() && serial.empty()) return std::nullopt;
  const KnownUnit own = shownByBmcOf(expected, notes);
  const bool comparable = !uuid.empty() && !own.uuid.empty();
  if (comparable ? uuid == own.uuid : own.serials.contains(serial)) return std::nullopt;

  std::vector<std::string> byUuid;
  std::vector<std::string> bySerial;
  for (const Device& device : site.inventory.devices()) {
    if (device.name == expected || (device.role != Role::Compute && device.role != Role::Server))
      continue;
    const KnownUnit unit = shownByBmcOf(device.name, notes);
    if (!uuid.empty() && unit.uuid == uuid) byUuid.push_back(device.name);
    if (unit.serials.contains(serial) ||
        (!serial.empty() && comparableSerial(device.serial) == serial)) {
      bySerial.push_back(device.name);
    }
  }
  // What several have names none of them.
  if (byUuid.size() == 1) return OtherMachine{byUuid.front()};
  if (own.serials.contains(serial) && bySerial.empty()) return std::nullopt;
  if (bySerial.size() == 1 && !own.serials.contains(serial)) return OtherMachine{bySerial.front()};
  return comparable ? std::optional(OtherMachine()) : std::nullopt;
}

}  // namespace rackform::boot
