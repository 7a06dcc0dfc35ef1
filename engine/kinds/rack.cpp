#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "engine/kinds/layers.hpp"
#include "engine/kinds/rack_overrides.hpp"

namespace rackform::kinds {
namespace {

constexpr std::size_t kMostCoolingUnits = 64;

/// Turns one Rack document into racks and trays. Layers are merged once for each distinct set of
/// overrides, so a range of racks costs little more than its names and addresses.
class RackExpansion {
 public:
  RackExpansion(const Document& document, Lowering& lowering)
      : lowering_(lowering),
        fleet_(lowering.fleet),
        name_(document.name()),
        modelName_(document.spec()["model"]),
        rackFields_(readDocumentLayers(document, lowering)),
        overrides_(document.spec()["overrides"], lowering) {
    lowering.checkReference(modelName_, "RackModel", lowering.rackModels);
    const auto model = lowering.rackModels.find(textOf(modelName_));
    if (model != lowering.rackModels.end() && model->second.usable) model_ = &model->second;
    for (const auto& group : kRackGroups) {
      groupFields_[group.role] =
          rackFields_.under(readGroupLayer(document.spec(), group, lowering));
    }
  }

  void run() {
    const auto racks = fleet_.expandNames(name_);
    if (racks.empty() || model_ == nullptr) {
      checkAddressesAlone(racks.empty() ? "r1" : racks.front());
      return;
    }
    if (!fleet_.hasRoomFor(racks.size() * std::max<std::size_t>(traysPerRack(), 1), name_)) return;
    for (const auto& rack : racks) {
      if (fleet_.full()) return;
      addRack(rack);
    }
    if (madeEveryTray_ && !fleet_.full()) overrides_.reportUnmatched();
  }

 private:
  using Matches = RackOverrides::Matches;

  /// With no names or no model there are no trays, but an address can still be wrong in itself.
  void checkAddressesAlone(const std::string& rack) {
    for (const auto& group : groupFields_) {
      for (const auto listener : {Listener::Bmc, hostListenerOf(group.first)}) {
        fleet_.expandAddresses(listener, group.second[keyOf(listener)], rack, 0, "");
      }
    }
  }

  std::size_t traysPerRack() const {
    std::size_t trays = 0;
    for (const auto& [role, fields] : groupFields_) {
      if (fields[Fields::kGroup].isMap()) trays += model_->groups.at(role).slots.size();
    }
    return trays;
  }

  void addRack(const std::string& name) {
    const auto matches = overrides_.match(name, nullptr);
    const auto fields = rackFields_.under(overrides_.layer(matches, name, nullptr));
    Rack rack{name, modelName_.text, lifecycleOf(fields), coolingOf(name, fields["cooling"]),
              minimumShelvesOf(name, matches)};
    if (!fleet_.addRack(std::move(rack), name_)) {
      madeEveryTray_ = false;
      return;
    }
    trays_.clear();
    for (const auto& group : kRackGroups) addGroup(name, group, matches);
  }

  std::vector<std::string> coolingOf(const std::string& rack, const Node& patterns) {
    std::vector<std::string> units;
    for (const auto& pattern : patterns.items) {
      for (auto& unit : fleet_.expandForRack(*pattern, rack)) {
        if (std::ranges::count(units, unit) != 0) continue;
        if (units.size() == kMostCoolingUnits) {
          lowering_.errors.addOnce(
              *pattern, fmt::format("a rack has at most {} cooling units", kMostCoolingUnits));
          return {};
        }
        lowering_.coolingReferences.emplace(unit, pattern.get());
        units.push_back(std::move(unit));
      }
    }
    return units;
  }

  int minimumShelvesOf(const std::string& rack, const Matches& matches) {
    const auto& shelves = *std::ranges::find(kRackGroups, Role::PowerShelf, &RackGroup::role);
    const Fields& fields = fieldsOf(rack, shelves, matches);
    const int count = model_->groups.at(Role::PowerShelf).count;
    if (!fields[Fields::kGroup].isMap() || count == 0) return 0;
    const int minimum = integerOf(fields["minimum"]).value_or(0);
    if (minimum > count) {
      lowering_.errors.addOnce(fields["minimum"],
                               fmt::format("{} has only {} power shelves", modelName_.text, count));
    }
    return minimum;
  }

  const Fields& fieldsOf(const std::string& rack, const RackGroup& group, const Matches& matches) {
    const auto [cached, fresh] = overriddenFields_.try_emplace({group.role, matches});
    if (fresh) {
      cached->second = groupFields_.at(group.role).under(overrides_.layer(matches, rack, &group));
    }
    return cached->second;
  }

  /// Says whether the rack has the group and can have it.
  bool hasGroup(const std::string& rack, const RackGroup& group, const Matches& rackMatches) {
    const Fields& fields = fieldsOf(rack, group, rackMatches);
    if (fields[Fields::kGroup].isInvalid()) madeEveryTray_ = false;
    if (!fields[Fields::kGroup].isMap()) return false;
    std::string mistake;
    if (model_->groups.at(group.role).count == 0) {
      mistake = fmt::format("{} has no {}", modelName_.text, group.plural);
    } else if (group.role == Role::Dpu) {
      const Node& trays = fieldsOf(rack, kRackGroups.front(), rackMatches)[Fields::kGroup];
      if (trays.isAbsent() || trays.isNull()) mistake = "'dpus' needs 'compute', where they sit";
    }
    if (mistake.empty()) return true;
    lowering_.errors.addOnce(*fields.find(Fields::kGroup)->key, mistake);
    madeEveryTray_ = false;
    return false;
  }

  void addGroup(const std::string& rack, const RackGroup& group, const Matches& rackMatches) {
    if (!hasGroup(rack, group, rackMatches)) return;
    const Fields& fields = fieldsOf(rack, group, rackMatches);
    const auto& shape = model_->groups.at(group.role);
    const auto groupAddresses = [&](Listener listener) {
      auto addresses = fleet_.expandAddresses(
          listener, fields[keyOf(listener)], rack, shape.slots.size(),
          fmt::format("{} has {} {}", modelName_.text, shape.count, group.plural));
      addresses.resize(shape.slots.size());
      return addresses;
    };
    const auto bmcs = groupAddresses(Listener::Bmc);
    const auto hosts = groupAddresses(hostListenerOf(group.role));

    for (std::size_t at = 0; at < shape.slots.size() && !fleet_.full(); ++at) {
      Device tray{.name = deviceName(rack, group, at + 1),
                  .role = group.role,
                  .rack = rack,
                  .number = static_cast<int>(at + 1),
                  .slot = shape.slots[at],
                  .gpus = shape.gpus,
                  .gpuModel = shape.gpuModel};
      if (group.role == Role::Dpu) {
        const auto trays = model_->groups.at(Role::Compute).slots.size();
        tray.parent = deviceName(rack, kRackGroups.front(), at * trays / shape.slots.size() + 1);
      }
      auto profile = profileOf(tray, fields, overrides_.match(tray.name, &group));
      if (group.role == Role::Compute) trays_[tray.name] = profile;
      const auto trayAddress = [&](Listener listener, const Address& fromGroup) {
        const Node& pattern = profile->fields[keyOf(listener)];
        if (&pattern == &fields[keyOf(listener)]) return fromGroup;
        const auto own = fleet_.expandAddresses(listener, pattern, rack, 1, "a tray has one");
        return own.empty() ? Address{} : own.front();
      };
      const auto bmc = trayAddress(Listener::Bmc, bmcs[at]);
      const auto host = trayAddress(hostListenerOf(group.role), hosts[at]);
      if (profile->fields["bmc"].isAbsent() && mayAwaitAddress(tray, group, *profile)) {
        lowering_.awaited[tray.name] = {rack, profile, &name_, host.endpoint.host};
        continue;
      }
      fleet_.addDevice(std::move(tray), bmc, std::move(profile), name_, &modelName_, host);
    }
  }

  /// A device with no address is a mistake, unless an import can give it one.
  bool mayAwaitAddress(const Device& tray, const RackGroup& group, const Profile& profile) {
    if (lowering_.importing || lowering_.networkDocument != nullptr ||
        lowering_.documents.mightDeclare("Network")) {
      return true;
    }
    if (overrides_.complete()) {
      lowering_.errors.addOnce(
          *profile.fields.find(Fields::kGroup)->key,
          fmt::format("'{}' needs 'bmc': {} has no address", group.key, tray.name));
    }
    return false;
  }

  const Fields* deliveredFields(const Device& tray) {
    const auto delivery = lowering_.deliveries.find(tray.rack);
    if (delivery == lowering_.deliveries.end()) return nullptr;
    const auto item = delivery->second.devices.find(tray.name);
    if (item == delivery->second.devices.end()) return nullptr;
    item->second.used = true;
    for (const auto& [key, value] : item->second.entry->value->entries) {
      const auto misfit = misfitOn(tray.role, key->text);
      if (misfit.empty()) continue;
      lowering_.errors.add(
          *key, fmt::format("'{}' does not apply: {} is {}", key->text, tray.name, misfit));
      return nullptr;
    }
    return &item->second.fields;
  }

  /// The lifecycle of what is not there: a device that was not delivered, or a DPU's tray.
  const Entry* absenceOf(const Device& tray, const Fields* delivered) const {
    if (delivered != nullptr && lifecycleOf(*delivered) != Lifecycle::Active) {
      return delivered->find("lifecycle");
    }
    const auto parent = trays_.find(tray.parent);
    if (parent == trays_.end() || parent->second->lifecycle == Lifecycle::Active) return nullptr;
    return parent->second->fields.find("lifecycle");
  }

  std::shared_ptr<const Profile> profileOf(const Device& tray, const Fields& groupFields,
                                           const Matches& matches) {
    const auto* delivered = deliveredFields(tray);
    const auto* absence = absenceOf(tray, delivered);
    auto& profile = profiles_[{&groupFields, matches, delivered, absence}];
    if (profile) return profile;
    Fields fields = groupFields;
    if (lifecycleOf(fields) == Lifecycle::Active) fields.set("lifecycle", absence);
    fields = fields.under(overrides_.layer(matches, tray.name, nullptr));
    if (delivered != nullptr) {
      const bool unmanagedHost = fields["host"].isNull() && fields["hostMac"].isAbsent();
      fields.slideUnder(*delivered, lowering_.defaults);
      if (unmanagedHost) fields.erase("hostMac");
    }
    profile =
        makeProfile(std::move(fields), tray.role, model_->groups.at(tray.role).builder, lowering_);
    return profile;
  }

  Lowering& lowering_;
  Fleet& fleet_;
  const Node& name_;
  const Node& modelName_;
  const RackModel* model_ = nullptr;
  Fields rackFields_;
  RackOverrides overrides_;
  std::map<Role, Fields> groupFields_;
  std::map<std::pair<Role, Matches>, Fields> overriddenFields_;
  std::map<std::tuple<const Fields*, Matches, const Fields*, const Entry*>,
           std::shared_ptr<const Profile>>
      profiles_;
  std::map<std::string, std::shared_ptr<const Profile>> trays_;  // Of the rack being made.
  bool madeEveryTray_ = true;  // If not, an override that matched nothing may still be right.
};

}  // namespace

void lowerRack(const Document& document, Lowering& lowering) {
  RackExpansion(document, lowering).run();
}

}  // namespace rackform::kinds
