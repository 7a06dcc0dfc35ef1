#include "engine/kinds/settings.hpp"

#include <algorithm>

#include "engine/base/digest.hpp"
#include "engine/base/text.hpp"
#include "engine/kinds/address.hpp"

namespace rackform::kinds {
namespace {

struct Provenance {
  std::filesystem::path directory;
  std::vector<config::Document> documents;
  DeviceSources devices;
  std::map<std::string, const Node*> baselineSpecs;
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

  std::vector<Setting> collect() {
    add("bmc", device_.endpoint.origin(), *device_.address);
    if (device_.model != nullptr) add("model", device_.model->text, *device_.model);
    addField("lifecycle", std::string(nameOf(device_.profile->lifecycle)));
    for (const auto section : {Fields::kLabels, Fields::kBios}) {
      addMembers(std::string(section), fields_.section(section));
    }
    for (const auto* key : {"power", "firmware", "builder"}) addField(key, textOf(fields_[key]));
    if (!intent_.bootOrder.empty()) addField("bootOrder", listText(intent_.bootOrder));
    addAccess();
    if (device_.hostSource != nullptr) addHost(*device_.profile->ssh);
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
    if (!secret) return "";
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

  void addAccess() {
    const auto& access = *intent_.access;
    addField("bmcAccess.username", access.username);
    addField("bmcAccess.password", secretText(access.password));
    addField("bmcAccess.previousPassword", secretText(access.previousPassword));
    addField("bmcAccess.factoryPassword", secretText(access.factoryPassword));
    if (const auto ca = textOf(fields_["bmcAccess.tls"]["caFile"]); !ca.empty()) {
      addField("bmcAccess.tls", ca.starts_with('/') ? ca : fromSite(access.caFile), ".caFile");
    }
    addField("bmcAccess.tls", access.fingerprint, ".fingerprint");
    addField("bmcAccess.proxy", access.proxy);
    addField("bmcAccess.timeout", exactDuration(access.timeout));
    addField("bmcAccess.lockoutWindow", exactDuration(access.lockoutWindow));
    if (intent_.ntpServers) addField("bmcAccess.ntp", listText(*intent_.ntpServers));
    for (const auto& account : intent_.accounts) {
      const auto path = std::string(Fields::kAccounts) + "." + account.username;
      add(path + ".password", secretText(account.password), fields_[path]["password"]);
      add(path + ".role", account.role, fields_[path]["role"]);
    }
  }

  void addHost(const SshAccess& ssh) {
    add("host", addressText(device_.host), *device_.hostSource);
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

}  // namespace

std::function<std::vector<Setting>(const std::string&)> settingsLookup(
    const Site& site, std::vector<config::Document> documents, DeviceSources sources) {
  auto provenance = std::make_shared<Provenance>(
      Provenance{site.directory, std::move(documents), std::move(sources)});
  for (const auto& document : provenance->documents) {
    if (document.kind() != "FirmwareBaseline") continue;
    provenance->baselineSpecs[document.name().text] = &document.spec();
  }
  return [provenance](const std::string& device) {
    const auto found = provenance->devices.find(device);
    if (found == provenance->devices.end()) {
      throw Error("no device is named " + config::inQuotes(device));
    }
    return SettingsList(*provenance, found->second).collect();
  };
}

}  // namespace rackform::kinds
