#include "cli/views/site_yaml.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "cli/views/output.hpp"
#include "engine/base/text.hpp"
#include "engine/contract/enum_names.hpp"

namespace rackform::cli {
namespace {

namespace fs = std::filesystem;

/// One device's settings as YAML text, by section ("" for none) and key.
using Entries = std::map<std::pair<std::string, std::string>, std::string>;

/// A JSON string is a YAML scalar too, and no text can break out of one.
std::string scalar(std::string_view text) {
  return json::serialize(json::string(text));
}

std::string flowList(std::vector<std::string> items) {
  for (auto& item : items) item = scalar(item);
  return "[" + joined(items, ", ") + "]";
}

std::string blockOf(const Entries& entries, std::size_t depth) {
  const std::string indent(depth, ' ');
  std::string text;
  std::string section;
  for (const auto& [place, value] : entries) {
    if (place.first != std::exchange(section, place.first))
      text += fmt::format("{}{}:\n", indent, section);
    text += fmt::format("{}{}{}: {}\n", indent, section.empty() ? "" : "  ", place.second, value);
  }
  return text;
}

/// What every member has a value for, with the value that most of them have.
Entries sharedBy(const std::vector<Entries>& members) {
  Entries shared;
  if (members.empty()) return shared;
  for (const auto& [place, first] : members.front()) {
    std::map<std::string, std::size_t> votes;
    const bool everywhere = std::ranges::all_of(members, [&, &key = place](const Entries& member) {
      return member.contains(key) && ++votes[member.at(key)] > 0;
    });
    if (!everywhere) continue;
    shared[place] =
        std::ranges::max_element(votes, {}, [](auto& vote) { return vote.second; })->first;
  }
  return shared;
}

/// What a member must override. One that was not read has none of the shared settings.
Entries beyond(Entries entries, const Entries& shared) {
  for (const auto& [place, value] : shared) {
    if (entries.contains(place)) continue;
    entries[place.first == "bios" ? Entries::key_type{"", "bios"} : place] = "null";
  }
  std::erase_if(entries, [&](const auto& entry) {
    return shared.contains(entry.first) && shared.at(entry.first) == entry.second;
  });
  return entries;
}

class SiteWriter {
 public:
  SiteWriter(const Site& site, const std::map<std::string, Facts>& found, const fs::path& directory)
      : site_(site), found_(found), directory_(directory) {}

  std::string write() const {
    std::string text =
        "# What `rackform discover` found running. Delete what you do not want managed.\n" +
        head("Site", site_.name, {}) + "  bmc: {}\n";
    for (const auto& rack : site_.inventory.racks()) text += rackDocument(rack);
    for (const auto& device : site_.inventory.devices()) {
      const bool cooling = device.role == Role::Cooling;
      if ((device.role != Role::Server && !cooling) || !found_.contains(device.name)) continue;
      Entries entries = entriesOf(device);
      addSerial(device, entries);
      text += "---\n" + firmwareComment({&device}) +
              head(cooling ? "CoolingUnit" : "Server", device.name, device.labels) +
              "  bmc: " + scalar(device.bmc.origin()) + "\n" + blockOf(entries, 2);
    }
    return text;
  }

 private:
  static std::string labelMap(Labels labels) {
    for (const auto* automatic : {"role", "rack", "model"}) labels.erase(automatic);
    std::vector<std::string> pairs;
    for (const auto& [key, value] : labels) pairs.push_back(scalar(key) + ": " + scalar(value));
    return pairs.empty() ? "" : "{" + joined(pairs, ", ") + "}";
  }

  static void addSerial(const Device& device, Entries& entries) {
    if (!device.serial.empty()) entries[{"", "serial"}] = scalar(device.serial);
  }

  static std::string head(const char* kind, const std::string& name, const Labels& labels) {
    const auto map = labelMap(labels);
    return fmt::format("apiVersion: rackform/v1\nkind: {}\nmetadata: {{name: {}{}}}\nspec:\n", kind,
                       scalar(name), map.empty() ? "" : ", labels: " + map);
  }

  std::string path(const fs::path& file) const {
    return scalar(fs::proximate(file, directory_).string());
  }

  std::string secret(const SecretRef& reference) const {
    switch (reference.source) {
      case SecretRef::Source::Env:
        return "{env: " + scalar(reference.name) + "}";
      case SecretRef::Source::File:
        return "{file: " + path(reference.directory / reference.name) + "}";
      case SecretRef::Source::Sops:
        return "{sops: " + path(reference.directory / reference.name) +
               ", key: " + scalar(reference.key) + "}";
      default:
        return "{exec: " + flowList(reference.command) + "}";
    }
  }

  Entries entriesOf(const Device& device) const {
    const BmcAccess& access = *site_.machines.at(device.name).access;
    Entries entries;
    const auto put = [&](const char* key, const std::string& value) {
      entries[{"bmcAccess", key}] = value;
    };
    put("username", scalar(access.username));
    put("password", secret(access.password));
    if (access.previousPassword) put("previousPassword", secret(*access.previousPassword));
    if (access.factoryPassword) put("factoryPassword", secret(*access.factoryPassword));
    if (!access.caFile.empty()) put("tls", "{caFile: " + path(access.caFile) + "}");
    if (!access.fingerprint.empty())
      put("tls", "{fingerprint: " + scalar(access.fingerprint) + "}");
    if (!access.proxy.empty()) put("proxy", scalar(access.proxy));
    const BmcAccess usual;
    const auto seconds = [](Duration span) {
      return fmt::format("{}s", std::chrono::ceil<std::chrono::seconds>(span).count());
    };
    if (access.timeout != usual.timeout) put("timeout", seconds(access.timeout));
    if (access.lockoutWindow != usual.lockoutWindow)
      put("lockoutWindow", seconds(access.lockoutWindow));

    const CoolingLimits& limits = site_.machines.at(device.name).cooling;
    if (limits.minimumLitersPerMinute)
      entries[{"", "minimumFlow"}] = fmt::format("{}", *limits.minimumLitersPerMinute);
    if (limits.maximumSupplyCelsius)
      entries[{"", "maximumSupplyCelsius"}] = fmt::format("{}", *limits.maximumSupplyCelsius);

    const auto facts = found_.find(device.name);
    if (facts == found_.end()) return entries;
    const Facts& seen = facts->second;
    if (!seen.ntpServers.empty()) put("ntp", flowList(seen.ntpServers));
    if (seen.power && device.role != Role::Dpu)
      entries[{"", "power"}] = scalar(enumName(*seen.power));
    if (device.role != Role::Compute && device.role != Role::Server) return entries;
    if (!seen.bootOrder.empty()) entries[{"", "bootOrder"}] = flowList(seen.bootOrder);
    for (const auto& [name, value] : seen.bios) entries[{"bios", scalar(name)}] = scalar(value);
    return entries;
  }

  std::string firmwareComment(const std::vector<const Device*>& devices) const {
    std::map<std::string, std::vector<std::string>> running;
    for (const Device* device : devices) {
      const auto facts = found_.find(device->name);
      if (facts == found_.end()) continue;
      for (const auto& [id, version] : facts->second.firmware) {
        running[fmt::format("{} {}", id, version)].push_back(device->name);
      }
    }
    std::string text =
        running.empty() ? "" : "# Firmware; a FirmwareBaseline also needs the bundles:\n";
    for (const auto& [what, names] : running)
      text += printable("#   " + folded(names) + ": " + what) + "\n";
    return text;
  }

  /// A device that was not read keeps its place in the group, with nothing managed.
  std::string groupBlock(const char* key, const std::vector<const Device*>& group,
                         std::string& overrides) const {
    if (group.empty()) return {};
    std::vector<Entries> members;
    std::string text = fmt::format("  {}:\n    bmc:\n", key);
    for (const Device* device : group) {
      text += "      - " + scalar(device->bmc.origin()) + "\n";
      if (found_.contains(device->name)) members.push_back(entriesOf(*device));
    }
    const Entries shared = sharedBy(members);
    for (const Device* member : group) {
      const Device& device = *member;
      Entries own = beyond(entriesOf(device), shared);
      if (device.lifecycle != Lifecycle::Active) own[{"", "lifecycle"}] = nameOf(device.lifecycle);
      addSerial(device, own);
      if (!own.empty()) overrides += "    " + scalar(device.name) + ":\n" + blockOf(own, 6);
    }
    return text + blockOf(shared, 4);
  }

  std::string rackDocument(const Rack& rack) const {
    std::vector<const Device*> all;
    for (const auto& device : site_.inventory.devices()) {
      if (device.rack == rack.name) all.push_back(&device);
    }
    if (std::ranges::none_of(all, [&](const Device* one) { return found_.contains(one->name); }))
      return {};
    std::string text = "---\n" + firmwareComment(all) +
                       head("Rack", rack.name, all.back()->labels) +
                       "  model: " + scalar(rack.model) + "\n";
    auto cooling = rack.cooling;
    std::erase_if(cooling, [&](const std::string& unit) { return !found_.contains(unit); });
    if (!cooling.empty()) text += "  cooling: " + flowList(cooling) + "\n";
    std::string overrides;
    for (const auto& [key, role] :
         {std::pair{"compute", Role::Compute}, std::pair{"switches", Role::Switch},
          std::pair{"powerShelves", Role::PowerShelf}, std::pair{"dpus", Role::Dpu}}) {
      auto group = all;
      std::erase_if(group, [wanted = role](const Device* one) { return one->role != wanted; });
      text += groupBlock(key, group, overrides);
      if (role == Role::PowerShelf && !group.empty() && rack.minimumShelves > 0)
        text += fmt::format("    minimum: {}\n", rack.minimumShelves);
    }
    return overrides.empty() ? text : text + "  overrides:\n" + overrides;
  }

  const Site& site_;
  const std::map<std::string, Facts>& found_;
  const fs::path& directory_;
};

}  // namespace

std::string adoptingSite(const Site& site, const std::map<std::string, Facts>& found,
                         const fs::path& directory) {
  return SiteWriter(site, found, directory).write();
}

}  // namespace rackform::cli
