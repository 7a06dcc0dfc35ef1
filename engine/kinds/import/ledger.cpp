#include "engine/kinds/import/ledger.hpp"

#include <algorithm>
#include <set>

#include "engine/base/names.hpp"
#include "engine/kinds/rack_groups.hpp"

namespace rackform::delivery {
namespace {

using kinds::textOf;

class LedgerOpening {
 public:
  LedgerOpening(const kinds::Lowering& site, const std::vector<PlacedRow>& rows,
                const config::SecretTable& passwords)
      : site_(site), passwords_(passwords), table_(site.files.directory() / kPasswordFile) {
    for (const auto& device : site.fleet.devices()) {
      declared_[device.name] = &site.fleet.sourceOf(device).profile->fields;
    }
    for (const auto& [name, device] : site.awaited) declared_[name] = &device.profile->fields;
    for (const auto& row : rows) {
      rows_[row.device].push_back(&row);
      delivered_.emplace(row.rack, row.role);
    }
  }

  LedgerRack open(const DeliveredRack& rack) {
    LedgerRack opened{rack};
    for (const auto& group : kinds::kRackGroups) {
      // Many racks come without the DPUs' BMCs on the network.
      const bool declared = rack.declared
                                ? declared_.contains(kinds::deviceName(rack.name, group, 1))
                                : group.role != Role::Dpu;
      if (!declared && !delivered_.contains({rack.name, group.role})) continue;
      const auto count = site_.rackModels.at(rack.model).groups.at(group.role).slots.size();
      for (std::size_t number = 1; number <= count; ++number) {
        opened.devices.push_back(
            deviceOf(rack.name, kinds::deviceName(rack.name, group, number), group.role));
      }
    }
    return opened;
  }

 private:
  LedgerDevice deviceOf(const std::string& rack, const std::string& name, Role role) {
    LedgerDevice device{.name = name,
                        .role = role,
                        .defaults = &site_.defaults,
                        .declared = declared_[name],
                        .rows = rows_[name]};
    const auto delivery = site_.deliveries.find(rack);
    if (delivery == site_.deliveries.end()) return device;
    const auto item = delivery->second.devices.find(name);
    if (item == delivery->second.devices.end()) return device;
    const auto& fields = item->second.fields;
    device.listed = &fields;
    device.before = {
        .lifecycle = textOf(fields["lifecycle"]),
        .bmc = textOf(fields["bmc"]),
        .host = textOf(fields["host"]),
        .serial = textOf(fields["serial"]),
        .bmcMac = normalMac(textOf(fields["bmcMac"])).value_or(""),
        .hostMac = normalMac(textOf(fields["hostMac"])).value_or(""),
        .username = textOf(fields["bmcAccess.username"]),
        .password = passwordAt(fields["bmcAccess.factoryPassword"], name),
        .nvosPassword = passwordAt(fields["hostAccess.factoryPassword"], nvosKeyOf(name)),
        .imported = textOf((*item->second.entry->value)["imported"])};
    device.after = device.before;
    return device;
  }

  FactoryPassword passwordAt(const kinds::Node& reference, const std::string& key) const {
    using enum FactoryPassword::Kept;
    const auto stored = [&](const std::string& name) {
      const auto found = passwords_.find(name);
      return found != passwords_.end() ? found->second : "";
    };
    const bool ours = reference["file"].isScalar() && textOf(reference["key"]) == key &&
                      reference["file"].path().lexically_normal() == table_;
    return {reference.isAbsent() ? Nowhere : (ours ? InTable : Elsewhere), stored(key),
            stored(importedKeyOf(key))};
  }

  const kinds::Lowering& site_;
  const config::SecretTable& passwords_;
  std::filesystem::path table_;
  std::map<std::string, const kinds::Fields*> declared_;
  std::map<std::string, std::vector<const PlacedRow*>> rows_;
  std::set<std::pair<std::string, Role>> delivered_;
};

}  // namespace

bool LedgerDevice::rackSets(const char* key) const {
  const auto* entry = declared != nullptr ? declared->find(key) : nullptr;
  return entry != nullptr && entry != defaults->find(key) &&
         (listed == nullptr || entry != listed->find(key));
}

Ledger openLedger(const kinds::Lowering& site, const Placement& placement,
                  const std::vector<PlacedRow>& rows, const config::SecretTable& passwords) {
  LedgerOpening opening(site, rows, passwords);
  Ledger ledger;
  ledger.reserve(placement.racks().size());
  for (const auto& rack : placement.racks()) ledger.push_back(opening.open(rack.second));
  std::ranges::sort(ledger, naturalLess, [](const LedgerRack& one) { return one.rack.name; });
  return ledger;
}

}  // namespace rackform::delivery
