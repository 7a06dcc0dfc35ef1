#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "engine/config/documents.hpp"
#include "engine/contract/site.hpp"
#include "engine/domain/addressing.hpp"
#include "engine/domain/fabric/switch_model.hpp"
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
    std::string builder;  // To assume when a device cannot be asked; may be empty.
  };

  std::map<Role, Group> groups;
  std::string nvlinkTopology;
  bool usable = true;  // False after a mistake that leaves a count unknown.
};

/// What came in one rack, as its Delivery says.
struct Delivery {
  struct Item {
    const Entry* entry = nullptr;
    Fields fields;
    bool used = false;  // Some Rack has this device.
  };

  const Document* document = nullptr;
  std::map<std::string, Item> devices;
};

/// A device of a Rack that stays out of the inventory until an import gives it an address.
struct AwaitedDevice {
  std::string rack;
  std::shared_ptr<const Profile> profile;
  const Node* name = nullptr;  // Of its Rack.
  std::string host;            // If the Rack gives one.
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
  std::map<std::pair<std::string, std::vector<const Node*>>, std::shared_ptr<const BmcAccess>>
      accessBySources;
  std::map<std::vector<const Node*>, std::shared_ptr<const SshAccess>> sshBySources;
  std::map<std::string, const Node*> suiteStages;   // Each suite's list, as it was written.
  std::map<std::string, const Node*> ncclProfiles;  // Each one's variables.
  const Document* burnInDocument = nullptr;
  const Document* networkDocument = nullptr;
  std::vector<Ipv4Range> reservedAddresses;                  // No import hands these out.
  std::map<std::string, std::set<std::string>> subnetRacks;  // Of the subnets that name theirs.
  bool importing = false;                      // Any device may still get its address.
  std::map<std::string, Delivery> deliveries;  // By rack.
  std::set<std::pair<std::string, const Node*>> coolingReferences;
  std::map<std::string, AwaitedDevice> awaited;  // By name.
  std::map<std::string, fabric::SwitchModel> switchModels;
  std::optional<Inventory> beforeFabrics;
  std::map<std::string, std::string> fabricSwitches;  // To their fabrics.
  std::vector<std::pair<std::string, Ipv4Range>> fabricAddresses;
  AddedSettings addedSettings;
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

/// With its network and broadcast addresses.
Ipv4Range rangeOf(const Subnet& subnet);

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
void lowerNetwork(const Document& document, Lowering& lowering);
void lowerDelivery(const Document& document, Lowering& lowering);
void lowerRack(const Document& document, Lowering& lowering);
void lowerServer(const Document& document, Lowering& lowering);
void lowerCoolingUnit(const Document& document, Lowering& lowering);
void lowerSwitchModel(const Document& document, Lowering& lowering);
void lowerFabric(const Document& document, Lowering& lowering);
void lowerBurnInSuite(const Document& document, Lowering& lowering);
void lowerNcclProfile(const Document& document, Lowering& lowering);
void lowerBurnIn(const Document& document, Lowering& lowering);

/// After every kind: gives a site with no BurnIn what an empty one would.
void lowerBurnInDefaults(Lowering& lowering);

/// Every document, in order of dependency.
void lowerAll(Lowering& lowering);

/// After lowerAll: the mistakes that show only between documents.
void checkAcrossDocuments(Lowering& lowering);

}  // namespace rackform::kinds
