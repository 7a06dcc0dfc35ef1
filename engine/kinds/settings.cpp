#include "engine/kinds/settings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/digest.hpp"
#include "engine/base/text.hpp"
#include "engine/contract/node_image.hpp"
#include "engine/contract/node_settings.hpp"
#include "engine/domain/addressing.hpp"
#include "engine/kinds/address.hpp"

namespace rackform::kinds {
namespace {

struct Provenance {
  std::filesystem::path directory;
  std::vector<config::Document> documents;
  DeviceSources devices;
  AddedSettings added;
  std::map<std::string, const Node*> baselineSpecs;
  std::map<std::pair<std::string, std::string>, Role> bundleDevices;  // By baseline and role.
};

std::string listText(std::vector<std::string> items) {
  for (auto& item : items) {
    if (item.find(',') != std::string::npos) item.insert(0, 1, '"').push_back('"');
  }
  return "[" + joined(items, ", ") + "]";
}

/// Unlike formatDuration, this loses nothing.
std::string exactDuration(Duration duration) {
  const auto count = duration.count();
  if (count % 60'000 == 0) return std::to_string(count / 60'000) + "m";
  return count % 1000 == 0 ? std::to_string(count / 1000) + "s" : std::to_string(count) + "ms";
}

/// Gives each value in one spelling, with defaults filled in and paths from the site's folder, so
/// that two checkouts, or two ways of writing one thing, compare equal.
class SettingsList {
 public:
  SettingsList(const Provenance& provenance, const DeviceSource& device)
      : provenance_(provenance),
        device_(device),
        fields_(device.profile->fields),
        intent_(device.profile->intent) {}

  std::vector<Setting> collect(const std::string& name) {
    if (const auto added = provenance_.added.find(name); added != provenance_.added.end()) {
      settings_ = added->second;
    }
    if (device_.address != nullptr) add("bmc", device_.endpoint.origin(), *device_.address);
    if (device_.model != nullptr) add("model", device_.model->text, *device_.model);
    addField("lifecycle", std::string(nameOf(device_.profile->lifecycle)));
    for (const auto section : {Fields::kLabels, Fields::kBios}) {
      addMembers(std::string(section), fields_.section(section));
    }
    for (const auto* key : {"power", "firmware", "builder"}) addField(key, textOf(fields_[key]));
    if (!intent_.bootOrder.empty()) addField("bootOrder", listText(intent_.bootOrder));
    addIdentity();
    addPower();
    addSystem();
    if (intent_.api) {
      addLogin("access.", *intent_.api->access);
    } else if (device_.profile->role == Role::Service) {
      if (device_.profile->ssh) addSsh(*device_.profile->ssh);
    } else {
      addLogin("bmcAccess.", *intent_.access);
      addBmcSettings();
    }
    if (device_.hostSource != nullptr) addHost();
    if (!intent_.firmware.empty()) addBaseline(*provenance_.baselineSpecs.at(intent_.firmware));
    std::ranges::sort(settings_, {}, &Setting::path);
    return std::move(settings_);
  }

 private:
  void add(std::string path, std::string value, const Node& origin) {
    settings_.push_back({std::move(path), std::move(value), origin.place.position()});
  }

  /// Leaves out an empty value. A default comes from where the device is named.
  void addField(const std::string& field, std::string value, const std::string& suffix = "") {
    if (value.empty()) return;
    const auto* entry = fields_.find(field);
    add(field + suffix, std::move(value), entry != nullptr ? *entry->key : *device_.name);
  }

  void addMembers(const std::string& path, const std::vector<const Entry*>& members) {
    for (const auto* member : members) {
      add(path + "." + member->key->text, member->value->text, *member->key);
    }
  }

  std::string fromSite(const std::filesystem::path& path) const {
    return path.lexically_normal().lexically_relative(provenance_.directory).string();
  }

  std::string secretText(std::optional<SecretRef> secret) const {
    if (!secret || (secret->name.empty() && secret->command.empty())) return "";
    if (secret->source == SecretRef::Source::Exec) {
      // The arguments stay hidden, yet a change to them, or to where they run, must show.
      const auto call = fromSite(secret->directory) + '\0' + joined(secret->command, {"\0", 1});
      return secret->describe() + " #" + sha256(call).substr(0, 8);
    }
    if (secret->source != SecretRef::Source::Env && !secret->name.starts_with('/')) {
      secret->name = fromSite(secret->directory / secret->name);
    }
    return secret->describe();
  }

  void addIdentity() {
    addField("serial", textOf(fields_["serial"]));
    for (const auto* key : {"bmcMac", "hostMac"}) {
      addField(key, normalMac(textOf(fields_[key])).value_or(""));
    }
  }

  void addPower() {
    for (const auto* key : {"gpuPowerCap", "minimum", "minimumFlow", "maximumSupplyCelsius"}) {
      if (const auto number = numberOf(fields_[key])) addField(key, fmt::to_string(*number));
    }
    addField("powerOffOnLeak", lowercase(textOf(fields_["powerOffOnLeak"])));
  }

  void addSystem() {
    if (intent_.image) {
      addField("image", intent_.image->name);
      addField("image", intent_.image->digest, ".digest");
    }
    if (intent_.settings) {
      addField("settings", intent_.settings->name);
      addField("settings", intent_.settings->digest, ".digest");
    }
  }

  void addLogin(const std::string& prefix, const BmcAccess& access) {
    addField(prefix + "username", access.username);
    addField(prefix + "password", secretText(access.password));
    addField(prefix + "previousPassword", secretText(access.previousPassword));
    addField(prefix + "factoryPassword", secretText(access.factoryPassword));
    if (const auto ca = textOf(fields_[prefix + "tls"]["caFile"]); !ca.empty()) {
      addField(prefix + "tls", ca.starts_with('/') ? ca : fromSite(access.caFile), ".caFile");
    }
    addField(prefix + "tls", access.fingerprint, ".fingerprint");
    addField(prefix + "proxy", access.proxy);
    addField(prefix + "timeout", exactDuration(access.timeout));
    addField(prefix + "lockoutWindow", exactDuration(access.lockoutWindow));
  }

  void addBmcSettings() {
    if (intent_.ntpServers) addField("bmcAccess.ntp", listText(*intent_.ntpServers));
    for (const auto& account : intent_.accounts) {
      const auto path = std::string(Fields::kAccounts) + "." + account.username;
      add(path + ".password", secretText(account.password), fields_[path]["password"]);
      add(path + ".role", account.role, fields_[path]["role"]);
    }
  }

  void addHost() {
    if (const auto& os = intent_.switchOs) {
      add("host", device_.host.origin(), *device_.hostSource);
      addLogin("hostAccess.", *os->access);
      addField("hostAccess.sshPort", std::to_string(os->sshPort));
    } else {
      add("host", addressText({device_.host.host, device_.host.port}), *device_.hostSource);
      addSsh(*device_.profile->ssh);
    }
  }

  void addSsh(const SshAccess& ssh) {
    addField("sshAccess.username", ssh.username);
    addField("sshAccess.key", secretText(ssh.key));
    addField("sshAccess.passphrase", secretText(ssh.passphrase));
    if (const auto file = textOf(fields_["sshAccess.knownHosts"]); !file.empty()) {
      addField("sshAccess.knownHosts", file.starts_with('/') ? file : fromSite(ssh.knownHosts));
    }
    if (ssh.jumpHost) {
      addField("sshAccess.jumpHost", ssh.jumpUsername + "@" + addressText(*ssh.jumpHost));
    }
    addField("sshAccess.timeout", exactDuration(ssh.timeout));
    addField("sshAccess.workDirectory", ssh.workDirectory);
  }

  void addBaseline(const Node& spec) {
    for (const auto& item : spec["bundles"].items) {
      const Node& bundle = *item;
      const auto meant = provenance_.bundleDevices.find({intent_.firmware, bundle["role"].text});
      if (meant == provenance_.bundleDevices.end() || meant->second != device_.profile->role) {
        continue;
      }
      const auto path = "firmware." + bundle["role"].text;
      add(path + ".sha256", lowercase(bundle["sha256"].text), bundle["sha256"]);
      for (const auto& [id, version] : bundle["versions"].entries) {
        add(path + ".versions." + id->text, version->text, *id);
      }
    }
  }

  const Provenance& provenance_;
  const DeviceSource& device_;
  const Fields& fields_;
  const MachineIntent& intent_;
  std::vector<Setting> settings_;
};

/// All that the service is asked to answer with.
std::string reservationsText(const Site& site) {
  Sha256 digest;
  std::size_t count = 0;
  const auto reserve = [&](const Device& device, const std::string& mac, const std::string& rest) {
    if (mac.empty()) return;
    ++count;
    digest.add(device.name + " " + mac + " " + rest + "\n");
  };
  for (const auto& device : site.inventory.devices()) {
    if (device.lifecycle != Lifecycle::Active) continue;
    const auto& machine = site.machines.at(device.name);
    reserve(device, device.bmcMac, "bmc " + device.bmc.host);
    if (machine.switchOs) reserve(device, device.hostMac, machine.switchOs->api.host);
    if (!machine.host) continue;
    const auto* boot = !machine.image                            ? ""
                       : machine.image->boot == NetworkBoot::Pxe ? "pxe"
                                                                 : "http";
    reserve(device, device.hostMac, machine.host->address.host + " " + boot);
  }
  return std::to_string(count) + " #" + digest.finish().substr(0, 16);
}

std::vector<Setting> addressServiceSettings(const Site& site, const Node& spec) {
  const auto& network = site.network;
  const auto& service = *network.dhcp;
  const Node& dhcp = spec["dhcp"];
  std::vector<Setting> settings;
  const auto add = [&](std::string path, std::string value, const Node& origin) {
    if (value.empty() || value == "[]") return;
    settings.push_back(
        {std::move(path), std::move(value), (origin.isAbsent() ? dhcp : origin).place.position()});
  };
  const auto addOwn = [&](const char* key, std::string value) {
    add(key, std::move(value), dhcp[key]);
  };
  add("domain", network.domain, spec["domain"]);
  for (const auto& subnet : network.subnets) {
    const Node& node = spec["subnets"][subnet.name];
    const auto path = "subnets." + subnet.name;
    add(path + ".cidr", subnet.address + "/" + std::to_string(subnet.prefixLength), node["cidr"]);
    add(path + ".gateway", subnet.gateway, node["gateway"]);
    auto holds = textsOf(node["holds"]);
    std::ranges::sort(holds);
    add(path + ".holds", listText(holds), node["holds"]);
  }
  if (network.bootServer) add("bootServer", network.bootServer->url(), spec["bootServer"]);
  if (service.host) addOwn("host", addressText(service.host->address));
  addOwn("interfaces", listText(service.interfaces));
  addOwn("configFile", textOf(dhcp["configFile"], service.configFile));
  addOwn("reload", listText(service.reload));
  addOwn("leaseTime", exactDuration(service.leaseTime));
  addOwn("upstreamDns", listText(service.upstreamDns));
  addOwn("ntp", listText(service.ntpServers));
  addOwn("reservations", reservationsText(site));
  return settings;
}

}  // namespace

std::function<std::vector<Setting>(const std::string&)> settingsLookup(
    const Site& site, std::vector<config::Document> documents, DeviceSources sources,
    AddedSettings added) {
  auto provenance = std::make_shared<Provenance>(
      Provenance{site.directory, std::move(documents), std::move(sources), std::move(added)});
  for (const auto& [name, baseline] : site.baselines) {
    for (const auto& bundle : baseline.bundles) {
      provenance->bundleDevices[{name, bundle.role}] = bundle.device;
    }
  }
  for (const auto& document : provenance->documents) {
    if (document.kind() == "Network" && site.network.dhcp) {
      provenance->added[site.network.dhcp->device] = addressServiceSettings(site, document.spec());
    }
    if (document.kind() != "FirmwareBaseline") continue;
    provenance->baselineSpecs[document.name().text] = &document.spec();
  }
  return [provenance](const std::string& device) {
    const auto found = provenance->devices.find(device);
    if (found == provenance->devices.end()) {
      throw Error("no device is named " + config::inQuotes(device));
    }
    return SettingsList(*provenance, found->second).collect(device);
  };
}

}  // namespace rackform::kinds
