// The `nvlink` section of a Fabric.

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "engine/base/text.hpp"
#include "engine/contract/fabric_nvlink.hpp"
#include "engine/kinds/fabric/fabric_lowering.hpp"

namespace rackform::kinds {
namespace {

class NvlinkLowering {
 public:
  explicit NvlinkLowering(FabricLowering& from) : from_(from), spec_(from.spec()["nvlink"]) {}

  void lower() && {
    readLeaders();
    for (const auto& entry : spec_["partitions"].entries) readPartition(entry);
    for (const auto& rack : from_.fabric.racks) lowerRack(*from_.inventory.findRack(rack));
    from_.fabric.nvlink = std::make_shared<const NvlinkIntent>(std::move(intent_));
  }

 private:
  /// One mistake in a document of many racks is reported for the first.
  void refuseOnce(const char* sort, const Node& node, std::string message) {
    if (!reported_.insert(sort).second) return;
    from_.errors().add(node.isAbsent() ? from_.spec()["type"] : node, std::move(message));
  }

  void readLeaders() {
    std::vector<const Node*> selectors{&spec_["leaders"]};
    for (const auto& item : spec_["leaders"].items) selectors.push_back(&*item);
    for (const Node* selector : selectors) {
      try {
        if (selector->isScalar()) addLeaders(*selector);
      } catch (const Error& error) {
        from_.errors().add(*selector, error.what());
      }
    }
  }

  void addLeaders(const Node& selector) {
    const auto isSwitchHere = [&](const Device& device) {
      return device.role == Role::Switch && std::ranges::count(from_.fabric.racks, device.rack) > 0;
    };
    for (const Device* device : from_.select(selector, isSwitchHere, "switch tray")) {
      const Device* first = leaders_.try_emplace(device->rack, device).first->second;
      if (first == device) continue;
      throw Error(fmt::format("a rack has one leader, and {} would have {} and {}", device->rack,
                              first->name, device->name));
    }
  }

  void readPartition(const Entry& entry) {
    const std::string& name = entry.key->text;
    const Node& spec = *entry.value;
    const nvlink::Declared declared{integerOf(spec["id"]),
                                    nvlink::resiliencyNamed(textOf(spec["resiliency"])),
                                    integerOf(spec["multicastLimit"])};
    if (lowercase(name) == nvlink::kUnassigned || lowercase(name) == "default") {
      from_.errors().add(*entry.key, config::inQuotes(name) +
                                         " is reserved for the trays that no partition names");
    }
    if (declared.id == nvlink::kDefaultId) {
      from_.errors().add(spec["id"], "32766 is reserved for the default partition");
    }
    if (declared.multicastLimit.value_or(0) % 4 != 0) {
      from_.errors().add(spec["multicastLimit"], "'multicastLimit' must be a multiple of 4");
    }
    intent_.partitions[name] = declared;
    bool shared = false;
    for (const auto& tray : from_.hostsOf(spec["members"])) {
      const auto [first, fresh] = from_.fabric.partitionOf.emplace(tray, name);
      if (!fresh && !std::exchange(shared, true)) {
        from_.errors().add(spec["members"],
                           fmt::format("{} is also in the partition {}, and a GPU has only one",
                                       tray, config::inQuotes(first->second)));
      }
      from_.addSetting(tray, "nvlink.partition", name, spec["members"]);
      for (const char* key : {"id", "resiliency", "multicastLimit"}) {
        if (!spec[key].isScalar()) continue;
        from_.addSetting(tray, std::string("nvlink.") + key, spec[key].text, spec[key]);
      }
    }
  }

  bool lacksHost(const Device* device) const {
    return device->lifecycle == Lifecycle::Active && !from_.lowering.importing &&
           from_.lowering.fleet.sourceOf(*device).host.host.empty();
  }

  void lowerRack(const Rack& rack) {
    const auto model = from_.lowering.rackModels.find(rack.model);
    if (model == from_.lowering.rackModels.end()) return;
    const auto trays = from_.inventory.devicesIn(rack.name, Role::Compute);
    const auto switches = from_.inventory.devicesIn(rack.name, Role::Switch);
    checkPartitionsOf(rack, trays);
    // Until all its switches have been imported, another might be taken for the leader.
    const bool awaited = std::ranges::any_of(from_.lowering.awaited, [&](const auto& one) {
      return one.second.rack == rack.name && one.second.profile->role == Role::Switch;
    });
    if (rack.lifecycle != Lifecycle::Active || awaited) return;
    if (switches.empty() || std::ranges::any_of(switches, [&](auto* s) { return lacksHost(s); })) {
      refuseOnce("switches", from_.spec()["racks"],
                 fmt::format("NVLink is managed through NVOS, so the switch trays of {} need a "
                             "'host'; or leave the rack out of 'racks'",
                             rack.name));
      return;
    }
    const bool chosen = leaders_.contains(rack.name);
    const Device& leader = chosen ? *leaders_.at(rack.name) : *switches.front();
    const std::string topology = textOf(spec_["topology"], model->second.nvlinkTopology);
    if (topology.empty() && !spec_["topology"].isInvalid()) {
      refuseOnce("topology", {},
                 fmt::format("the model of {} has no 'nvlinkTopology', so 'nvlink' needs a "
                             "'topology'",
                             rack.name));
    }
    if (leader.lifecycle != Lifecycle::Active) {
      from_.lowering.warnings.add(
          from_.spec()["type"],
          fmt::format("{} leads the NVLink of {} and is not active; name another under 'leaders'",
                      leader.name, rack.name));
    }
    intent_.racks[rack.name] = {leader.name, topology};
    const Node absent;
    for (const Device* one : switches) {
      from_.addSetting(one->name, "nvlink.leader", leader.name, chosen ? spec_["leaders"] : absent);
    }
    from_.addSetting(leader.name, kNvlinkTopologyField, topology, spec_["topology"]);
  }

  void checkPartitionsOf(const Rack& rack, const std::vector<const Device*>& trays) {
    std::set<std::string> names;  // The empty one stands for the trays that none names.
    for (const Device* tray : trays) names.insert(valueOf(from_.fabric.partitionOf, tray->name));
    if (names.size() == names.count("")) return;
    const Node& partitions = spec_["partitions"];
    if (const auto bare = std::ranges::find_if(trays, [&](auto* tray) { return lacksHost(tray); });
        bare != trays.end()) {
      refuseOnce("hosts", partitions,
                 fmt::format("{} has no 'host', and only its host can say which GPUs it has",
                             (*bare)->name));
    }
    for (const Device* tray : trays) {
      const auto name = valueOf(from_.fabric.partitionOf, tray->name);
      const auto shares = [&](const Device* other) {
        return valueOf(from_.fabric.partitionOf, other->name) == name;
      };
      if (trays.size() == 1 || std::ranges::count_if(trays, shares) > 1) continue;
      from_.lowering.warnings.addOnce(name.empty() ? partitions : partitions[name]["members"],
                                      tray->name +
                                          " is alone in its NVLink partition, so it cannot pass a "
                                          "burn-in's stages for groups of trays");
    }
    int groups = 0;
    std::map<int, std::string> ids;
    for (const auto& name : names) {
      const auto declared = name.empty() ? nvlink::Declared{} : intent_.partitions.at(name);
      groups += declared.multicastLimit.value_or(nvlink::kUsualMulticastLimit);
      if (!declared.id || ids.emplace(*declared.id, name).second) continue;
      refuseOnce("ids", partitions[name]["id"],
                 fmt::format("the partition {} has this ID too, and both are in {}",
                             config::inQuotes(ids.at(*declared.id)), rack.name));
    }
    if (groups <= nvlink::kMulticastGroups) return;
    refuseOnce(
        "groups", partitions,
        fmt::format("the partitions of {} need {} multicast groups{}, and a rack has {}", rack.name,
                    groups,
                    names.contains("") ? fmt::format(", with {} for the trays that none names",
                                                     nvlink::kUsualMulticastLimit)
                                       : "",
                    nvlink::kMulticastGroups));
  }

  FabricLowering& from_;
  const Node& spec_;
  NvlinkIntent intent_;
  std::map<std::string, const Device*> leaders_;  // By rack.
  std::set<std::string> reported_;
};

}  // namespace

void lowerNvlink(FabricLowering& from) {
  NvlinkLowering(from).lower();
}

}  // namespace rackform::kinds
