#include <fmt/format.h>

#include <algorithm>

#include "engine/kinds/layers.hpp"
#include "engine/kinds/rack_overrides.hpp"

namespace rackform::kinds {
namespace {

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
      for (const auto listener : {Listener::Bmc, Listener::Host}) {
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

  void addRack(const std::string& rack) {
    const auto matches = overrides_.match(rack, nullptr);
    const auto lifecycle =
        lifecycleOf(matches.empty() ? rackFields_
                                    : rackFields_.under(overrides_.layer(matches, rack, nullptr)));
    if (!fleet_.addRack({rack, modelName_.text, lifecycle}, name_)) {
      madeEveryTray_ = false;
      return;
    }
    for (const auto& group : kRackGroups) addGroup(rack, group, matches);
  }

  const Fields& fieldsOf(const std::string& rack, const RackGroup& group, const Matches& matches) {
    const auto [cached, fresh] = overriddenFields_.try_emplace({group.role, matches});
    if (fresh) {
      cached->second = groupFields_.at(group.role).under(overrides_.layer(matches, rack, &group));
    }
    return cached->second;
  }

  void addGroup(const std::string& rack, const RackGroup& group, const Matches& rackMatches) {
    const Fields& fields = fieldsOf(rack, group, rackMatches);
    if (fields[Fields::kGroup].isInvalid()) madeEveryTray_ = false;
    if (!fields[Fields::kGroup].isMap()) return;
    const Node& groupKey = *fields.find(Fields::kGroup)->key;
    const auto& shape = model_->groups.at(group.role);
    if (shape.count == 0) {
      lowering_.errors.addOnce(groupKey,
                               fmt::format("{} has no {}", modelName_.text, group.plural));
      madeEveryTray_ = false;
      return;
    }
    const auto groupAddresses = [&](Listener listener) {
      auto addresses = fleet_.expandAddresses(
          listener, fields[keyOf(listener)], rack, shape.slots.size(),
          fmt::format("{} has {} {}", modelName_.text, shape.count, group.plural));
      addresses.resize(shape.slots.size());
      return addresses;
    };
    const auto bmcs = groupAddresses(Listener::Bmc);
    const auto hosts = groupAddresses(Listener::Host);

    for (std::size_t at = 0; at < shape.slots.size() && !fleet_.full(); ++at) {
      Device tray{.name = fmt::format("{}-{}{:02}", rack, group.letter, at + 1),
                  .role = group.role,
                  .rack = rack,
                  .number = static_cast<int>(at + 1),
                  .slot = shape.slots[at],
                  .gpus = shape.gpus,
                  .gpuModel = shape.gpuModel};
      auto profile = profileOf(tray, fields, overrides_.match(tray.name, &group));
      const auto trayAddress = [&](Listener listener, const Address& fromGroup) {
        const Node& pattern = profile->fields[keyOf(listener)];
        if (&pattern == &fields[keyOf(listener)]) return fromGroup;
        const auto own = fleet_.expandAddresses(listener, pattern, rack, 1, "a tray has one");
        return own.empty() ? Address{} : own.front();
      };
      const auto bmc = trayAddress(Listener::Bmc, bmcs[at]);
      const auto host = trayAddress(Listener::Host, hosts[at]);
      if (profile->fields["bmc"].isAbsent() && overrides_.complete()) {
        lowering_.errors.addOnce(
            groupKey, fmt::format("'{}' needs 'bmc': {} has no address", group.key, tray.name));
      }
      fleet_.addDevice(std::move(tray), bmc, std::move(profile), name_, &modelName_, host);
    }
  }

  std::shared_ptr<const Profile> profileOf(const Device& tray, const Fields& groupFields,
                                           const Matches& matches) {
    auto& profile = profiles_[{&groupFields, matches}];
    if (!profile) {
      profile = makeProfile(groupFields.under(overrides_.layer(matches, tray.name, nullptr)),
                            tray.role == Role::Compute ? model_->builder : "", lowering_);
    }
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
  std::map<std::pair<const Fields*, Matches>, std::shared_ptr<const Profile>> profiles_;
  bool madeEveryTray_ = true;  // If not, an override that matched nothing may still be right.
};

}  // namespace

void lowerRack(const Document& document, Lowering& lowering) {
  RackExpansion(document, lowering).run();
}

}  // namespace rackform::kinds
