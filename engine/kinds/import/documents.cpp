// The text of the files that an import writes.

#include <fmt/format.h>

#include <algorithm>

#include "engine/config/decode.hpp"
#include "engine/config/yaml_edit.hpp"
#include "engine/kinds/import/ledger.hpp"
#include "engine/kinds/rack_groups.hpp"

namespace rackform::delivery {
namespace {

namespace fs = std::filesystem;
using config::YamlEdit;
using config::yamlQuoted;

constexpr std::string_view kDeliveryHead =
    R"(# What came in this rack, and its addresses. A later import keeps your edits and comments.
apiVersion: rackform/v1
kind: Delivery
metadata: {{name: {}}}
spec:
  devices:
)";

constexpr std::string_view kRackHead =
    R"(# What you ask of this rack. Its addresses, serials and MACs are in its Delivery.
# A field that is left out is not managed, and no import changes this file.
apiVersion: rackform/v1
kind: Rack
metadata: {{name: {}}}
spec:
  model: {}
)";

std::string_view groupHint(Role role) {
  if (role == Role::Compute) {
    return "{power: On, firmware: BASELINE, image: NODEIMAGE, settings: NODESETTINGS}";
  }
  return role == Role::Dpu ? "{firmware: BASELINE}" : "{power: On, firmware: BASELINE}";
}

std::string rackText(const LedgerRack& rack) {
  auto text = fmt::format(kRackHead, yamlQuoted(rack.rack.name), yamlQuoted(rack.rack.model));
  for (const auto& group : kinds::kRackGroups) {
    if (std::ranges::count(rack.devices, group.role, &LedgerDevice::role) == 0) continue;
    text += fmt::format("  {}: {{}} # Such as {}\n", group.key, groupHint(group.role));
  }
  return text;
}

/// With paths from the device. `table` is the way from its file to the passwords.
std::vector<YamlEdit> editsOf(const LedgerDevice& device, const fs::path& table) {
  std::vector<YamlEdit> edits;
  const auto text = [&](std::vector<std::string> path, std::string Listing::* member) {
    const auto& value = device.after.*member;
    if (value == device.before.*member) return;
    const auto yaml = member == &Listing::lifecycle ? value : yamlQuoted(value);
    edits.push_back({std::move(path), value.empty() ? std::nullopt : std::optional(yaml)});
  };
  const auto password = [&](const char* access, FactoryPassword Listing::* member,
                            const std::string& key) {
    const auto kept = (device.after.*member).kept;
    if (kept == (device.before.*member).kept) return;
    auto& edit = edits.emplace_back(YamlEdit{{access, "factoryPassword"}});
    if (kept == FactoryPassword::Kept::InTable) {
      edit.value = fmt::format("{{file: {}, key: {}}}", table.string(), key);
    }
  };
  text({"lifecycle"}, &Listing::lifecycle);
  text({"bmc"}, &Listing::bmc);
  text({"host"}, &Listing::host);
  for (const auto& one : kIdentifiers) text({one.key}, one.listed);
  text({"bmcAccess", "username"}, &Listing::username);
  password("bmcAccess", &Listing::password, device.name);
  password("hostAccess", &Listing::nvosPassword, nvosKeyOf(device.name));
  text({"imported"}, &Listing::imported);
  return edits;
}

std::string deliveryText(const LedgerRack& rack, const fs::path& table) {
  auto text = fmt::format(kDeliveryHead, yamlQuoted(rack.rack.name));
  for (const auto& device : rack.devices) {
    const auto edits = editsOf(device, table);
    if (!edits.empty()) text += "    " + device.name + ":\n";
    std::string open;
    for (const auto& [path, value] : edits) {
      if (path.size() == 2 && path.front() != open) text += "      " + path.front() + ":\n";
      open = path.front();
      text += std::string(4 + 2 * path.size(), ' ') + path.back() + ": " + *value + "\n";
    }
  }
  return text;
}

/// Line ends and a byte order mark stay as an editor left them.
std::string inTheFormOf(std::string_view original, std::string_view text) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  std::string formed(original.starts_with(kMark) ? kMark : "");
  const bool windows = original.find('\r') != std::string_view::npos;
  for (const char c : text) {
    if (c == '\n' && windows) formed += '\r';
    formed += c;
  }
  return formed;
}

class FileDrafts {
 public:
  explicit FileDrafts(const kinds::Lowering& site) : site_(site), root_(site.files.directory()) {}

  void addPasswords(const Ledger& ledger, const config::SecretTable& before) {
    auto table = before;
    const auto put = [&](const std::string& key, const FactoryPassword& password) {
      for (const auto& [name, text] :
           {std::pair{key, password.value}, {importedKeyOf(key), password.imported}}) {
        table[name] = text;
        if (text.empty()) table.erase(name);
      }
    };
    for (const auto& rack : ledger) {
      for (const auto& device : rack.devices) {
        const auto& [was, is] = std::tie(device.before, device.after);
        if (was.password != is.password) put(device.name, is.password);
        if (was.nvosPassword != is.nvosPassword) put(nvosKeyOf(device.name), is.nvosPassword);
        // Those on record stay: after an import that was stopped, `was` holds the new unit's.
        table.insert(device.formerPasswords.begin(), device.formerPasswords.end());
      }
    }
    const auto ignore = fs::path(kPasswordFile).parent_path() / ".gitignore";
    if (!table.empty() && !site_.files.isFile(root_ / ignore)) add(ignore, "*\n").secret = true;
    if (table != before) add(kPasswordFile, config::secretTableText(table)).secret = true;
  }

  void addDeliveries(const Ledger& ledger) {
    // By file, and from the bottom up, so that the lines above stay where they are.
    std::map<fs::path, std::map<int, const LedgerRack*, std::greater<>>> existing;
    for (const auto& rack : ledger) {
      const auto found = site_.deliveries.find(rack.rack.name);
      if (found != site_.deliveries.end()) {
        const auto& place = found->second.document->root->place;
        existing[place.file->location][place.line] = &rack;
      } else {
        add(freePath("deliveries", rack), deliveryText(rack, fs::path("..") / kPasswordFile));
      }
    }
    for (const auto& [location, racks] : existing) edit(location, racks);
  }

  void addRacks(const Ledger& ledger) {
    for (const auto& rack : ledger) {
      if (!rack.rack.declared) add(freePath("racks", rack), rackText(rack));
    }
  }

  std::vector<FileChange> take() { return std::move(files_); }

 private:
  FileChange& add(const fs::path& relative, std::string content) {
    return files_.emplace_back(FileChange{
        root_ / relative, (fs::path(site_.files.name()) / relative).string(), std::move(content)});
  }

  fs::path freePath(const fs::path& folder, const LedgerRack& rack) const {
    auto path = folder / (rack.rack.name + ".yaml");
    for (int copy = 2; site_.files.isFile(root_ / path); ++copy) {
      path = folder / fmt::format("{}+{}.yaml", rack.rack.name, copy);
    }
    return path;
  }

  void edit(const fs::path& location, const auto& racksByLine) {
    const auto table = (root_ / kPasswordFile).lexically_relative(location.parent_path());
    const auto original = site_.files.read(location);
    const auto before = config::decodeText(original);
    auto text = before;
    std::string name;
    for (const auto& [line, rack] : racksByLine) {
      std::vector<YamlEdit> edits;
      for (const auto& device : rack->devices) {
        for (auto& edit : editsOf(device, table)) {
          edit.path.insert(edit.path.begin(), {"spec", "devices", device.name});
          edits.push_back(std::move(edit));
        }
      }
      name = site_.deliveries.at(rack->rack.name).document->root->place.file->name;
      try {
        if (!edits.empty()) text = config::editYaml(text, line, edits);
      } catch (const Error& error) {
        throw InvalidInput({{{name, line, 1},
                             std::string("the import has news for this Delivery, "
                                         "but ") +
                                 error.what()}});
      }
    }
    if (text != before) files_.push_back({location, name, inTheFormOf(original, text)});
  }

  const kinds::Lowering& site_;
  fs::path root_;
  std::vector<FileChange> files_;
};

}  // namespace

std::vector<FileChange> changedFiles(const Ledger& ledger, const kinds::Lowering& site,
                                     const config::SecretTable& passwords) {
  FileDrafts drafts(site);
  drafts.addPasswords(ledger, passwords);
  drafts.addDeliveries(ledger);
  drafts.addRacks(ledger);
  return drafts.take();
}

}  // namespace rackform::delivery
