#include "engine/kinds/import/import.hpp"

#include <algorithm>
#include <set>

#include "engine/base/names.hpp"
#include "engine/kinds/import/ledger.hpp"
#include "engine/kinds/load_site.hpp"

namespace rackform::delivery {
namespace {

constexpr const char* kSiteExample = R"(apiVersion: rackform/v1
kind: Site
metadata: {name: my-site}
spec:
  bmc: {password: {env: BMC_PASSWORD}} # What replaces the factory passwords.
  nvos: {password: {env: NVOS_PASSWORD}}
)";

/// The site as it would be after an import.
class DraftSite final : public config::SiteFiles {
 public:
  DraftSite(const SiteFiles& present, const std::vector<FileChange>& changes) : present_(present) {
    for (const auto& change : changes) {
      if (!change.secret) changes_[change.location] = &change;
    }
  }

  std::string name() const override { return present_.name(); }
  std::filesystem::path directory() const override { return present_.directory(); }

  std::vector<config::SourceFile> list(config::Diagnostics& errors) const override {
    auto files = present_.list(errors);
    for (const auto& [location, change] : changes_) {
      if (!present_.isFile(location)) files.push_back({change->name, location});
    }
    std::ranges::sort(files, {}, &config::SourceFile::name);
    return files;
  }

  std::string read(const std::filesystem::path& file) const override {
    const auto found = changes_.find(file);
    return found != changes_.end() ? found->second->content : present_.read(file);
  }
  bool isFile(const std::filesystem::path& path) const override {
    return changes_.contains(path) || present_.isFile(path);
  }
  std::filesystem::path identity(const std::filesystem::path& file) const override {
    return present_.identity(file);
  }

 private:
  const SiteFiles& present_;
  std::map<std::filesystem::path, const FileChange*> changes_;
};

void stopAt(const config::Diagnostics& errors) {
  if (!errors.empty()) throw InvalidInput(errors.list());
}

config::SecretTable storedPasswords(const config::SiteFiles& site) {
  const auto file = site.directory() / kPasswordFile;
  try {
    return site.isFile(file) ? config::parseSecretTable(site.read(file)) : config::SecretTable{};
  } catch (const Error& error) {
    throw InvalidInput({{{std::filesystem::path(site.name()) / kPasswordFile}, error.what()}});
  }
}

std::optional<DeviceChange> changeOf(const LedgerDevice& device, const std::string& rack) {
  using enum DeviceChange::Kind;
  const auto& [before, after] = std::tie(device.before, device.after);
  DeviceChange change{.device = device.name, .rack = rack, .kind = Updated};
  const auto compare = [&](const char* field, std::string Listing::* member) {
    if (before.*member == after.*member) return;
    change.values.push_back({field, before.*member, after.*member});
  };
  for (const auto& one : kIdentifiers) compare(one.key, one.listed);
  compare("bmc", &Listing::bmc);
  compare("host", &Listing::host);
  compare("bmcAccess.username", &Listing::username);
  if (before.password != after.password) change.values.push_back({"bmcAccess.factoryPassword"});
  if (before.nvosPassword != after.nvosPassword) {
    change.values.push_back({"hostAccess.factoryPassword"});
  }
  if (change.values.empty()) return std::nullopt;
  if (!before.identifies() && after.identifies()) {
    change.kind = Added;
  } else if (device.replaced) {
    change.kind = Replaced;
  } else if (before.lifecycle != after.lifecycle) {
    change.kind = Planned;
  }
  return change;
}

void summarise(const Ledger& ledger, ImportPlan& plan) {
  for (const auto& [rack, devices] : ledger) {
    if (!rack.declared) plan.newRacks.push_back(rack.name);
    for (const auto& device : devices) {
      if (auto change = changeOf(device, rack.name)) {
        plan.changes.push_back(std::move(*change));
      } else if (!device.rows.empty()) {
        ++plan.unchanged;
      }
    }
  }
  std::ranges::sort(plan.changes, naturalLess, &DeviceChange::device);
}

/// Gives the warnings of the site that the plan makes.
std::vector<Diagnostic> checkResult(const config::SiteFiles& site, const ImportPlan& plan) {
  try {
    return loadSite(DraftSite(site, plan.files), EmptySite::Allow).warnings;
  } catch (const InvalidInput& invalid) {
    auto mistakes = invalid.diagnostics();
    for (auto& [position, message] : mistakes) {
      message.insert(0, "after this import: ");
      // Its lines are not the ones on disk.
      if (std::ranges::count(plan.files, position.file, &FileChange::name) != 0) {
        position = {position.file};
      }
    }
    throw InvalidInput(std::move(mistakes));
  }
}

}  // namespace

ImportPlan planImport(const config::SiteFiles& site, const std::vector<SheetFile>& sheets,
                      const std::string& model) {
  config::Diagnostics errors;
  config::Diagnostics warnings;
  // What a site lacks between its documents may be just what the sheets bring.
  const auto documents = config::readDocuments(site, errors);
  kinds::Lowering lowering{site, documents, errors};
  lowering.importing = true;
  kinds::lowerAll(lowering);
  stopAt(errors);
  if (lowering.siteDocument == nullptr)
    throw noSiteIn(site.name(), lowering.networkDocument == nullptr);

  Placement placement(lowering, model, errors);
  std::vector<PlacedRow> rows;
  for (const auto& sheet : sheets) {
    const auto placed = placement.place(readSheet(sheet.name, sheet.bytes, errors, warnings));
    checkRowsDiffer(placed, errors);
    rows.insert(rows.end(), placed.begin(), placed.end());
  }
  stopAt(errors);

  const auto passwords = storedPasswords(site);
  auto ledger = openLedger(lowering, placement, rows, passwords);
  mergeRows(ledger, warnings);
  checkDevicesDiffer(ledger, lowering, errors);
  allocateAddresses(ledger, lowering, errors);
  stopAt(errors);

  ImportPlan plan{.files = changedFiles(ledger, lowering, passwords)};
  summarise(ledger, plan);
  for (auto& [position, message] : checkResult(site, plan))
    warnings.add(position, std::move(message));
  plan.warnings = warnings.list();
  return plan;
}

MissingDocument noSiteIn(const std::string& folder, bool lacksNetwork) {
  return {"there is no Site to import into; put this in " +
              (std::filesystem::path(folder) / "site.yaml").string() + ", with your own values",
          kSiteExample + (lacksNetwork ? std::string("---\n") + kNetworkExample : "")};
}

}  // namespace rackform::delivery
