#include "engine/domain/delivery/vocabulary.hpp"

#include <algorithm>

#include "engine/base/text.hpp"

namespace rackform::delivery {
namespace {

using Words = std::initializer_list<std::string_view>;

bool isOneOf(std::string_view text, Words words) {
  return std::ranges::find(words, text) != words.end();
}

/// Takes out the first of `words` that `text` has.
bool takeOut(std::string& text, Words words) {
  for (const auto word : words) {
    if (const auto at = text.find(word); at != std::string::npos) {
      text.erase(at, word.size());
      return true;
    }
  }
  return false;
}

bool mentions(std::string text, Words words) {
  return takeOut(text, words);
}

bool takeOutDpu(std::string& text) {
  // "BlueField-3 DPU" has two of them.
  const bool product = takeOut(text, {"bluefield3", "bluefield", "bf3"});
  return takeOut(text, {"dpu"}) || product;
}

std::optional<int> dpuNumberOf(std::string_view rest) {
  if (rest.empty()) return kUnnumberedDpu;
  if (rest.size() == 2 && rest.front() == '0') rest.remove_prefix(1);
  if (rest.size() == 1 && rest.front() >= '0' && rest.front() <= '9') return rest.front() - '0';
  return std::nullopt;
}

/// `owner` is what is left of a heading without the word for its field.
std::optional<Heading> ownedHeading(Field field, std::string owner) {
  while (takeOut(owner, {"address", "addr", "number", "factory", "default", "initial", "unique"})) {
  }
  const bool bmc = takeOut(owner, {"bmc", "ipmi", "idrac", "xcc", "pmc"});
  if (takeOutDpu(owner)) {
    const auto number = dpuNumberOf(owner);
    // A DPU's other MACs are those of its network ports.
    if (!number || (field == Field::BmcMac && !bmc)) return std::nullopt;
    return Heading{{field, number}};
  }
  if (field == Field::Serial) {
    if (bmc) return std::nullopt;
    if (isOneOf(owner, {"", "no", "nr", "num"})) return Heading{{field}};
    if (!isOneOf(owner, {"tray", "device", "system", "chassis", "node"})) return std::nullopt;
    return Heading{{field}, true};
  }
  if (bmc) {
    if (!isOneOf(owner, {"", "root", "admin", "tray", "host", "eth0"})) return std::nullopt;
    return Heading{{field}};
  }
  if (owner.empty() || owner == "oob") return Heading{{field}, true};
  const bool nvos = isOneOf(owner, {"nvos", "nvosadmin", "nvoseth0", "switchos"});
  const bool host = isOneOf(owner, {"host", "os"});
  if (field == Field::Password && (nvos || host)) return Heading{{Field::NvosPassword}, host};
  if (field != Field::BmcMac) return std::nullopt;
  if (nvos) return Heading{{Field::NvosMac}};
  if (host || isOneOf(owner, {"pxe", "boot", "hostnic", "hosteth0", "hostnvos"})) {
    return Heading{{Field::HostMac}};
  }
  if (isOneOf(owner, {"eth0", "nic", "lan"})) return Heading{{Field::HostMac}, true};
  return std::nullopt;
}

std::optional<Heading> placeHeading(std::string name) {
  if (isOneOf(name, {"type", "devicetype", "traytype", "componenttype"})) {
    return Heading{{Field::Type}};
  }
  if (isOneOf(name, {"role", "kind", "component", "category"})) return Heading{{Field::Type}, true};
  for (const std::string_view suffix : {"number", "name", "label", "num", "no", "nr", "id"}) {
    if (!name.ends_with(suffix)) continue;
    name.resize(name.size() - suffix.size());
    break;
  }
  if (name == "rack") return Heading{{Field::Rack}};
  if (name == "cabinet") return Heading{{Field::Rack}, true};
  if (isOneOf(name, {"physicalslot", "chassisslot"})) return Heading{{Field::PhysicalSlot}};
  if (isOneOf(name, {"slot", "trayslot", "rackslot"})) return Heading{{Field::Slot}};
  if (isOneOf(name, {"position", "bay"})) return Heading{{Field::Slot}, true};
  if (name == "tray") return Heading{{Field::Tray}};
  return std::nullopt;
}

}  // namespace

std::string squashed(std::string_view text) {
  std::string kept = lowercase(text);
  std::erase_if(kept, [](char c) { return (c < 'a' || c > 'z') && (c < '0' || c > '9'); });
  return kept;
}

std::optional<Heading> headingOf(std::string_view text) {
  constexpr std::size_t kLongestHeading = 100;
  if (text.size() > kLongestHeading) return std::nullopt;
  std::string name = squashed(text);
  if (const auto place = placeHeading(name)) return place;
  if (takeOut(name, {"mac"})) return ownedHeading(Field::BmcMac, name);
  if (takeOut(name, {"password", "passwd", "pass", "pwd", "pw"})) {
    return ownedHeading(Field::Password, name);
  }
  if (takeOut(name, {"username", "user", "login"})) return ownedHeading(Field::Username, name);
  if (takeOut(name, {"serial", "servicetag", "sn"})) return ownedHeading(Field::Serial, name);
  return std::nullopt;
}

std::optional<DeviceType> deviceTypeOf(std::string_view text) {
  std::string name = squashed(text);
  if (takeOutDpu(name) || name == "d") {
    takeOut(name, {"bmc"});
    return DeviceType{Role::Dpu, dpuNumberOf(name).value_or(kUnnumberedDpu)};
  }
  if (name.starts_with("tor") || name == "psu" ||
      mentions(name, {"management", "mgmt", "oob", "ethernet", "infiniband", "leaf", "cdu", "pdu",
                      "cooling", "supply", "cartridge", "manifold"})) {
    return DeviceType{};
  }
  if (mentions(name, {"switch", "nvlink", "nvsw"}) || isOneOf(name, {"s", "sw", "st"})) {
    return DeviceType{Role::Switch};
  }
  if (mentions(name, {"shelf", "shelves", "power", "pmc"}) || isOneOf(name, {"p", "ps"})) {
    return DeviceType{Role::PowerShelf};
  }
  if (mentions(name, {"compute", "node", "server", "gpu"}) || isOneOf(name, {"c", "ct", "tray"})) {
    return DeviceType{Role::Compute};
  }
  return std::nullopt;
}

}  // namespace rackform::delivery
