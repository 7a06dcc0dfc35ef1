#include "engine/kinds/load_site.hpp"

#include <algorithm>
#include <array>

#include "engine/kinds/lowering.hpp"

namespace rackform {
namespace kinds {
namespace {

struct Kind {
  std::string_view name;
  void (*lower)(const Document&, Lowering&);
  bool checksOwnNames = false;
};

/// In order of dependency.
constexpr std::array kKinds{
    Kind{"GpuModel", lowerGpuModel},
    Kind{"XidRules", lowerXidRules},
    Kind{"Workload", lowerWorkload},
    Kind{"Builder", lowerBuilder},
    Kind{"RackModel", lowerRackModel},
    Kind{"FirmwareBaseline", lowerFirmwareBaseline},
    Kind{"NodeImage", lowerNodeImage},
    Kind{"NodeSettings", lowerNodeSettings},
    Kind{"Policy", lowerPolicy},
    Kind{"Site", lowerSiteDefaults, true},
    Kind{"Network", lowerNetwork, true},
    Kind{"Delivery", lowerDelivery},
    Kind{"Rack", lowerRack, true},
    Kind{"Server", lowerServer, true},
    Kind{"CoolingUnit", lowerCoolingUnit, true},
    Kind{"SwitchModel", lowerSwitchModel},
    Kind{"Fabric", lowerFabric},
    Kind{"BurnInSuite", lowerBurnInSuite},
    Kind{"NcclProfile", lowerNcclProfile},
    Kind{"BurnIn", lowerBurnIn, true},
};

/// Built-in documents come first, so one of the site's with the same name replaces it.
void lowerKind(const Kind& kind, Lowering& lowering) {
  std::map<std::string, const Node*> names;
  for (const auto& document : lowering.documents.documents) {
    if (document.kind() != kind.name) continue;
    const Node& name = document.name();
    if (!kind.checksOwnNames && !document.builtIn && name.isScalar()) {
      if (const auto [first, fresh] = names.emplace(name.text, &name); !fresh) {
        lowering.errors.add(name, "the name " + config::inQuotes(name.text) +
                                      " is used twice; it is also at " +
                                      first->second->place.position().text());
      }
    }
    kind.lower(document, lowering);
  }
}

void checkWholeSite(Lowering& lowering, EmptySite empty) {
  const auto& documents = lowering.documents.documents;
  const auto first = std::ranges::find(documents, false, &Document::builtIn);
  auto& errors = lowering.errors;
  if (first == documents.end()) {
    if (errors.empty()) {
      errors.add({lowering.files.name()}, "the site is empty: it has no YAML documents");
    }
  } else if (lowering.siteDocument == nullptr) {
    if (!lowering.documents.mightDeclare("Site")) {
      errors.add(*first->root, "the site has no document of kind Site; it needs exactly one");
    }
  } else {
    const Node& name = lowering.siteDocument->name();
    lowering.fleet.checkPasswords(name);
    checkAcrossDocuments(lowering);
    if (errors.empty() && lowering.fleet.empty() && empty == EmptySite::Refuse) {
      errors.add(name,
                 lowering.networkDocument != nullptr
                     ? "the site has no devices yet; `rackform import` adds them"
                     : "the site has no devices; add a Server, or a Rack with a group of trays");
    }
  }
}

Site lowerWithoutDevices(const config::SiteFiles& files, const config::DocumentSet& documents,
                         config::Diagnostics& errors) {
  Lowering lowering{files, documents, errors};
  lowerAll(lowering);
  if (!errors.empty()) throw InvalidInput(errors.list());
  return std::move(lowering.site);
}

}  // namespace

void lowerAll(Lowering& lowering) {
  for (const auto& kind : kKinds) lowerKind(kind, lowering);
  lowerBurnInDefaults(lowering);
}

}  // namespace kinds

Site loadSite(const config::SiteFiles& files, EmptySite empty) {
  config::Diagnostics errors;
  auto documents = config::readDocuments(files, errors);
  kinds::Lowering lowering{files, documents, errors};
  kinds::lowerAll(lowering);
  kinds::checkWholeSite(lowering, empty);
  if (!errors.empty()) throw InvalidInput(errors.list());

  Site site = std::move(lowering.site);
  site.directory = files.directory();
  site.warnings = lowering.warnings.list();
  auto sources = lowering.fleet.moveInto(site);
  site.settingsOf = kinds::settingsLookup(site, std::move(documents.documents), std::move(sources),
                                          std::move(lowering.addedSettings));
  return site;
}

Site loadBuiltIns() {
  config::Diagnostics errors;
  const config::DiskFiles none(".");  // No built-in document refers to a file.
  return kinds::lowerWithoutDevices(none, config::readBuiltInDocuments(errors), errors);
}

Site loadBurnIn(const std::filesystem::path& path) {
  config::Diagnostics errors;
  const config::DiskFiles files(path);
  return kinds::lowerWithoutDevices(files, config::readDocuments(files, errors), errors);
}

Site loadSite(const std::filesystem::path& path, EmptySite empty) {
  return loadSite(config::DiskFiles(path), empty);
}

}  // namespace rackform
