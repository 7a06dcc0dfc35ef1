#include "engine/kinds/fleet.hpp"

#include <algorithm>
#include <cctype>

#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "engine/config/limits.hpp"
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
  if (listener == Listener::Bmc) return parseEndpoint(text);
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
  if (patterns.isAbsent() || badAddresses_.contains({listener, &patterns})) return {};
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

void Fleet::claimAddress(const std::string& device, const Address& address) {
  if (address.source == nullptr) return;
  const auto& endpoint = address.endpoint;
  const auto [first, fresh] =
      deviceByAddress_.emplace(endpoint.host + " " + std::to_string(endpoint.port), device);
  if (!fresh) {
    errors_.addOnce(*address.source,
                    "the BMC address " + endpoint.origin() + " is used twice: by " + device +
                        ", and by " + first->second + " at " +
                        sources_.at(first->second).address->place.position().text());
  }
  if (!endpoint.tls && !endpoint.isLoopback()) {
    warnings_.addOnce(*address.source,
                      "http:// sends the BMC's password unencrypted; use https://");
  }
}

void Fleet::claimHost(const Device& device, const Address& host) {
  if (host.source == nullptr) return;
  const SshAddress address{host.endpoint.host, host.endpoint.port};
  const auto [first, fresh] = deviceByHost_.emplace(addressText(address), device.name);
  if (!fresh) {
    errors_.addOnce(*host.source,
                    "the host " + first->first + " is used twice: by " + device.name + ", and by " +
                        first->second + " at " +
                        sources_.at(first->second).hostSource->place.position().text());
  }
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
  device.lifecycle = profile->lifecycle;
  device.origin = name.place.position();
  sources_.emplace(device.name, DeviceSource{std::move(profile),
                                             &name,
                                             model,
                                             address.source,
                                             device.bmc,
                                             host.source,
                                             {host.endpoint.host, host.endpoint.port}});
  devices_.push_back(std::move(device));
}

void Fleet::checkPasswords(const Node& siteName) {
  std::map<const Node*, std::vector<std::string>> devicesByCause;
  for (const auto& [device, source] : sources_) {
    const Node& password = source.profile->fields["bmcAccess.password"];
    if (password.isNull()) devicesByCause[&password].push_back(device);
    if (password.isAbsent()) devicesByCause[&siteName].push_back(device);
  }
  for (const auto& [cause, devices] : devicesByCause) {
    errors_.add(*cause, "no BMC password for " + printable(joined(foldNames(devices), ", "), 120) +
                            "; set spec.bmc.password in the Site, or bmcAccess.password");
  }
}

DeviceSources Fleet::moveInto(Site& site) {
  for (auto& device : devices_) {
    const auto& source = sources_.at(device.name);
    device.labels = source.profile->labels;
    device.labels["role"] = nameOf(device.role);
    if (source.model != nullptr) {
      device.labels["rack"] = device.rack;
      device.labels["model"] = source.model->text;
    }
    auto& machine = site.machines.emplace(device.name, source.profile->intent).first->second;
    if (source.hostSource != nullptr) machine.host = HostIntent{source.host, source.profile->ssh};
  }
  site.inventory = Inventory(std::move(racks_), std::move(devices_));
  return std::move(sources_);
}

}  // namespace rackform::kinds
