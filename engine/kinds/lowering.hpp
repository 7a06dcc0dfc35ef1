#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "engine/config/documents.hpp"
#include "engine/contract/site.hpp"
#include "engine/kinds/fields.hpp"
#include "engine/kinds/fleet.hpp"

namespace rackform::kinds {

using config::Document;

struct RackModel {
  struct Group {
    int count = 0;  // 0 if the model has no such group.
    std::vector<int> slots;
    int gpus = 0;
    std::string gpuModel;
  };

  std::map<Role, Group> groups;
  std::string builder;
  bool usable = true;  // False after a mistake that leaves a count unknown.
};

/// What the kinds share while their documents become a Site. A kind goes on after a mistake, to
/// find the others; the Site is then thrown away.
struct Lowering {
  const config::SiteFiles& files;
  const config::DocumentSet& documents;
  config::Diagnostics& errors;
  config::Diagnostics warnings;

  Site site;
  std::map<std::string, RackModel> rackModels;
  const Document* siteDocument = nullptr;
  Fields defaults;                   // The Site's.
  const Node* rolloutKey = nullptr;  // Of the Policy that has it.
  std::map<std::vector<const Node*>, std::shared_ptr<const BmcAccess>> accessBySources;
  std::map<std::vector<const Node*>, std::shared_ptr<const SshAccess>> sshBySources;
  std::map<std::string, const Node*> suiteStages;   // Each suite's list, as it was written.
  std::map<std::string, const Node*> ncclProfiles;  // Each one's variables.
  const Document* burnInDocument = nullptr;
  Fleet fleet{errors, warnings};

  /// Reports a name that is not a key of `declared`.
  template <typename Value>
  void checkReference(const Node& name, const std::string& kind,
                      const std::map<std::string, Value>& declared) {
    if (!name.isScalar() || declared.contains(name.text)) return;
    if (errors.full() || documents.mightDeclare(name.text)) return;
    std::vector<std::string> names;
    names.reserve(declared.size());
    for (const auto& entry : declared) names.push_back(entry.first);
    errors.add(name, "no " + kind + " is named " + config::inQuotes(name.text) +
                         config::suggestion(name.text, names));
  }
};

// One for each kind. Each may refer to the kinds before it.
void lowerGpuModel(const Document& document, Lowering& lowering);
void lowerXidRules(const Document& document, Lowering& lowering);
void lowerWorkload(const Document& document, Lowering& lowering);
void lowerBuilder(const Document& document, Lowering& lowering);
void lowerRackModel(const Document& document, Lowering& lowering);
void lowerFirmwareBaseline(const Document& document, Lowering& lowering);
void lowerNodeImage(const Document& document, Lowering& lowering);
void lowerNodeSettings(const Document& document, Lowering& lowering);
void lowerPolicy(const Document& document, Lowering& lowering);
void lowerSiteDefaults(const Document& document, Lowering& lowering);
void lowerRack(const Document& document, Lowering& lowering);
void lowerServer(const Document& document, Lowering& lowering);
void lowerBurnInSuite(const Document& document, Lowering& lowering);
void lowerNcclProfile(const Document& document, Lowering& lowering);
void lowerBurnIn(const Document& document, Lowering& lowering);

/// After every kind: gives a site with no BurnIn what an empty one would.
void lowerBurnInDefaults(Lowering& lowering);

}  // namespace rackform::kinds
