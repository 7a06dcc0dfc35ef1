#include "engine/kinds/fleet.hpp"

#include <algorithm>
#include <cctype>

#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "engine/config/limits.hpp"
#include "engine/domain/addressing.hpp"
#include "engine/kinds/address.hpp"

namespace rackform::kinds {
namespace {

bool isSafeName(const std::string& name) {
  const auto isSafe = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
  };
  return !name.empty() && name.size() <= 63 && name[0] != '-' && name[0] != '.' &&
         std::ranges::all_of(name, isSafe);
}

/// The last number in the name, without its padding.
std::string rackNumber(const std::string& rack) {
  if (rack.empty()) throw Error("{rack} has no meaning outside a Rack");
  const auto last = rack.find_last_of("0123456789");
  if (last == std::string::npos) {
    throw Error("{rack} is the number in the rack's name, and " + config::inQuotes(rack) +
                " has none");
  }
  auto first = rack.find_last_not_of("0123456789", last) + 1;
  while (first < last && rack[first] == '0') ++first;
  return rack.substr(first, last - first + 1);
}

std::string withRackNumber(std::string pattern, const std::string& rack) {
  constexpr std::string_view kPlaceholder = "{rack}";
  constexpr std::size_t kLongestPattern = 4096;
  if (pattern.size() > kLongestPattern) throw Error("this is too long for an address");
  for (auto at = pattern.find('{'); at != std::string::npos; at = pattern.find('{', at)) {
    if (pattern.compare(at, kPlaceholder.size(), kPlaceholder) != 0) {
      throw Error("the only placeholder in an address is {rack}");
    }
    pattern.replace(at, kPlaceholder.size(), rackNumber(rack));
  }
  return pattern;
}

Endpoint parseAddress(Listener listener, const std::string& text) {
  if (listener != Listener::Host) return parseEndpoint(text);
  auto host = parseSshAddress(text);
  return {.host = std::move(host.host), .port = host.port};
}

}  // namespace

const char* keyOf(Listener listener) {
  return listener == Listener::Bmc ? "bmc" : "host";
}

bool Fleet::checkLimit(std::size_t count, std::size_t limit, const char* what, const Node& source) {
  if (!full_ && count > limit) {
    errors_.add(source, "the site has more than " + std::to_string(limit) + " " + what);
    full_ = true;
  }
  return !full_;
}

bool Fleet::hasRoomFor(std::size_t devices, const Node& name) {
  return checkLimit(std::max(devices_.size(), racks_.size()) + devices, config::kMaxDevices,
                    "devices", name);
}

std::vector<std::string> Fleet::expand(const std::string& pattern, const Node& source) {
  if (full_) return {};
  try {
    auto names = expandRanges(pattern);
    expandedNames_ += names.size();
    if (checkLimit(expandedNames_, config::kMaxExpandedNames, "names and addresses", source)) {
      return names;
    }
  } catch (const Error& error) {
    errors_.addOnce(source, error.what());
  }
  return {};
}

std::vector<std::string> Fleet::expandNames(const Node& name) {
  if (!name.isScalar()) return {};
  auto names = expand(name.text, name);
  const auto unsafe = std::ranges::find_if_not(names, isSafeName);
  if (unsafe == names.end()) return names;
  errors_.add(name, config::inQuotes(*unsafe) +
                        " is not a name: up to 63 letters, digits, '-', '_' and '.', not starting "
                        "with '-' or '.'");
  return {};
}

std::vector<std::string> Fleet::expandForRack(const Node& pattern, const std::string& rack) {
  try {
    if (pattern.isScalar()) return expand(withRackNumber(pattern.text, rack), pattern);
  } catch (const Error& error) {
    errors_.addOnce(pattern, error.what());
  }
  return {};
}

bool Fleet::appendAddresses(Listener listener, const Node& pattern, const std::string& rack,
                            std::vector<Address>& found) {
  if (!pattern.isScalar()) return false;
  try {
    refuseCredentials(pattern.text);
    const auto texts = expand(withRackNumber(pattern.text, rack), pattern);
    for (const auto& text : texts) found.push_back({parseAddress(listener, text), &pattern});
    return !texts.empty();
  } catch (const Error& error) {
    errors_.addOnce(pattern, error.what());
    return false;
  }
}

std::vector<Address> Fleet::expandAddresses(Listener listener, const Node& patterns,
                                            const std::string& rack, std::size_t count,
                                            const std::string& holder) {
  if (patterns.isAbsent() || patterns.isNull() || badAddresses_.contains({listener, &patterns}))
    return {};
  std::vector<Address> found;
  bool right = patterns.isList() || appendAddresses(listener, patterns, rack, found);
  for (const auto& item : patterns.items) {
    right = appendAddresses(listener, *item, rack, found) && right;
  }
  if (right && (count == 0 || found.size() == count)) return found;
  if (right) {
    errors_.addOnce(patterns,
                    config::inQuotes(keyOf(listener)) + " gives " + std::to_string(found.size()) +
                        (found.size() == 1 ? " address" : " addresses") + ", but " + holder);
  }
  badAddresses_.emplace(listener, &patterns);
  return {};
}

bool Fleet::claimName(const std::string& name, const Node& source) {
  const auto [first, fresh] = names_.emplace(name, &source);
  if (!fresh) {
    errors_.addOnce(source, "the name " + config::inQuotes(name) +
                                " is used twice; it is also at " +
                                first->second->place.position().text());
  }
  return fresh;
}

void Fleet::claim(Claims& claims, const std::string& key, const std::string& what,
                  const Claim& mine) {
  const auto [first, fresh] = claims.emplace(key, mine);
  if (fresh) return;
  errors_.addOnce(*mine.source, what + " is used twice: by " + mine.holder + ", and by " +
                                    first->second.holder + " at " +
                                    first->second.source->place.position().text());
}

void Fleet::checkIdentities() {
  Claims serials;
  Claims macs;
  for (const auto& device : devices_) {
    const auto& fields = sourceOf(device).profile->fields;
    if (!device.serial.empty()) {
      claim(serials, lowercase(device.serial), "the serial " + config::inQuotes(device.serial),
            {device.name, &fields["serial"]});
    }
    for (const auto& [key, mac] :
         {std::pair{"bmcMac", device.bmcMac}, {"hostMac", device.hostMac}}) {
      if (!mac.empty()) claim(macs, mac, "the MAC " + mac, {device.name, &fields[key]});
    }
  }
}

void Fleet::claimAddress(const std::string& device, const Address& address) {
  if (address.source == nullptr) return;
  const auto& endpoint = address.endpoint;
  claim(endpoints_, endpoint.host + " " + std::to_string(endpoint.port),
        "the BMC address " + endpoint.origin(), {device, address.source});
  if (!endpoint.tls && !endpoint.isLoopback()) {
    warnings_.addOnce(*address.source,
                      "http:// sends the BMC's password unencrypted; use https://");
  }
}

void Fleet::claimApi(const std::string& device, const Address& address) {
  const auto& endpoint = address.endpoint;
  claim(endpoints_, endpoint.host + " " + std::to_string(endpoint.port),
        "the address " + endpoint.origin(), {device, address.source});
  if (!endpoint.tls && !endpoint.isLoopback()) {
    warnings_.addOnce(*address.source, "http:// sends the password unencrypted; use https://");
  }
}

void Fleet::claimHost(const Device& device, const Address& host) {
  if (host.source == nullptr) return;
  const SshAddress address{host.endpoint.host, host.endpoint.port};
  if (device.role == Role::Switch) {
    claim(endpoints_, address.host + " " + std::to_string(address.port),
          "the address " + host.endpoint.origin(), {"the host of " + device.name, host.source});
    if (!host.endpoint.tls && !host.endpoint.isLoopback()) {
      warnings_.addOnce(*host.source, "http:// sends NVOS's password unencrypted; use https://");
    }
    return;
  }
  const auto text = addressText(address);
  claim(hosts_, text, "the host " + text, {device.name, host.source});
  if (address.host == device.bmc.host && address.port == SshAddress{}.port &&
      !device.bmc.isLoopback()) {
    warnings_.addOnce(
        *host.source,
        "the host of " + device.name +
            " has the address of its BMC; 'host' is where its operating system listens");
  }
}

bool Fleet::addRack(Rack rack, const Node& name) {
  if (!claimName(rack.name, name)) return false;
  racks_.push_back(std::move(rack));
  return true;
}

void Fleet::markUndelivered(const std::set<std::string>& racks) {
  for (auto& rack : racks_) {
    if (rack.lifecycle == Lifecycle::Active && racks.contains(rack.name)) {
      rack.lifecycle = Lifecycle::Planned;
    }
  }
}

void Fleet::addDevice(Device device, const Address& address, std::shared_ptr<const Profile> profile,
                      const Node& name, const Node* model, const Address& host) {
  settings_ += profile->weight;
  if (!checkLimit(devices_.size() + 1, config::kMaxDevices, "devices", name) ||
      !checkLimit(settings_, config::kMaxDeviceSettings, "settings over all its devices", name) ||
      !claimName(device.name, name)) {
    return;
  }
  claimAddress(device.name, address);
  device.bmc = address.endpoint;
  claimHost(device, host);
  device.serial = textOf(profile->fields["serial"]);
  device.bmcMac = normalMac(textOf(profile->fields["bmcMac"])).value_or("");
  device.hostMac = normalMac(textOf(profile->fields["hostMac"])).value_or("");
  device.lifecycle = profile->lifecycle;
  device.origin = name.place.position();
  sources_.emplace(device.name, DeviceSource{std::move(profile), &name, model, address.source,
                                             device.bmc, host.source, host.endpoint});
  devices_.push_back(std::move(device));
}

bool Fleet::empty() const {
  return std::ranges::none_of(devices_, &Device::hasBmc);
}

void Fleet::checkPasswords(const Node& siteName) {
  const auto check = [&](const char* field, const char* what, const char* remedy, auto needsOne) {
    std::map<const Node*, std::vector<std::string>> devicesByCause;
    for (const auto& device : devices_) {
      if (!needsOne(device)) continue;
      const Node& password = sourceOf(device).profile->fields[field];
      if (password.isNull()) devicesByCause[&password].push_back(device.name);
      if (password.isAbsent()) devicesByCause[&siteName].push_back(device.name);
    }
    for (const auto& [cause, devices] : devicesByCause) {
      errors_.add(*cause, std::string("no ") + what + " password for " +
                              printable(joined(foldNames(devices), ", "), 120) + "; set " + remedy);
    }
  };
  check("bmcAccess.password", "BMC", "spec.bmc.password in the Site, or bmcAccess.password",
        [](const Device& device) { return device.hasBmc(); });
  check("hostAccess.password", "NVOS", "spec.nvos.password in the Site, or hostAccess.password",
        [&](const Device& device) {
          return device.role == Role::Switch && sourceOf(device).hostSource != nullptr;
        });
}

Labels Fleet::labelsOf(const Device& device) const {
  const auto& source = sourceOf(device);
  Labels labels = source.profile->labels;
  labels["role"] = nameOf(device.role);
  if (source.model != nullptr) {
    labels["rack"] = device.rack;
    labels["model"] = source.model->text;
  }
  return labels;
}

Inventory Fleet::inventory() const {
  auto devices = devices_;
  for (auto& device : devices) device.labels = labelsOf(device);
  return {racks_, std::move(devices)};
}

DeviceSources Fleet::moveInto(Site& site) {
  for (auto& device : devices_) {
    const auto& source = sources_.at(device.name);
    device.labels = labelsOf(device);
    auto& machine = site.machines.emplace(device.name, source.profile->intent).first->second;
    if (source.hostSource == nullptr) continue;
    if (machine.switchOs) {
      machine.switchOs->api = source.host;
    } else {
      machine.host = HostIntent{{source.host.host, source.host.port}, source.profile->ssh};
    }
  }
  site.inventory = Inventory(std::move(racks_), std::move(devices_));
  return std::move(sources_);
}

}  // namespace rackform::kinds
