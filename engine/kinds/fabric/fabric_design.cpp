// The racks of a Fabric, and its design: generated, or read from the site's own plan.

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>

#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "engine/domain/cabling/plan_sheet.hpp"
#include "engine/domain/fabric/generator.hpp"
#include "engine/kinds/fabric/fabric_lowering.hpp"

namespace rackform::kinds {
namespace {

constexpr std::uint32_t kUsualFirstAsn = 4'200'000'000;
constexpr int kMostHostPorts = 300'000;

/// The last number in the name.
std::optional<int> numberIn(const std::string& name) {
  const auto last = name.find_last_of("0123456789");
  if (last == std::string::npos) return std::nullopt;
  const auto first = name.find_last_not_of("0123456789", last) + 1;
  int number = 0;
  const auto parsed = std::from_chars(name.data() + first, name.data() + last + 1, number);
  return parsed.ec == std::errc() ? std::optional(number) : std::nullopt;
}

class DesignLowering {
 public:
  explicit DesignLowering(FabricLowering& from)
      : from_(from), spec_(from.spec()), fabric_(from.fabric) {}

  bool lower() {
    if (std::ranges::any_of(spec_.entries, [](const Entry& entry) {
          return entry.value->isInvalid() && entry.key->text != "infiniband" &&
                 entry.key->text != "ethernet" && entry.key->text != "nvlink";
        })) {
      return false;
    }
    listRacks();
    if (sound_) warnOfMistypedRacks();
    if (fabric_.type == Fabric::Type::Nvlink) return sound_;
    spec_["cabling"].isAbsent() ? generate() : readOwnPlan();
    return sound_;
  }

 private:
  void refuse(const Node& node, std::string message) {
    from_.errors().add(node.isAbsent() ? from_.document.name() : node, std::move(message));
    sound_ = false;
  }

  fabric::Medium medium() const {
    return fabric_.type == Fabric::Type::InfiniBand ? fabric::Medium::InfiniBand
                                                    : fabric::Medium::Ethernet;
  }

  void listRacks() {
    if (spec_["racks"].isAbsent()) {
      for (const auto& rack : from_.inventory.racks()) fabric_.racks.push_back(rack.name);
      return;
    }
    for (const auto& pattern : spec_["racks"].items) {
      for (auto& name : from_.lowering.fleet.expandNames(*pattern)) {
        if (!positions_.emplace(name, std::ssize(positions_)).second) {
          refuse(*pattern, "the rack " + config::inQuotes(name) + " is listed twice");
          return;
        }
        if (from_.inventory.findRack(name) != nullptr) fabric_.racks.push_back(std::move(name));
      }
    }
    if (fabric_.racks.empty() && from_.errors().empty()) {
      refuse(spec_["racks"], "none of these racks is declared");
    }
  }

  /// A list may name racks to come, and may leave racks out. Doing both looks like a slip.
  void warnOfMistypedRacks() const {
    if (positions_.size() <= fabric_.racks.size()) return;
    std::vector<std::string> leftOut;
    for (const auto& rack : from_.inventory.racks()) {
      if (!positions_.contains(rack.name)) leftOut.push_back(rack.name);
    }
    warnOfLeftOut(spec_["racks"], "'racks' names racks that are not declared, and", leftOut);
  }

  void warnOfLeftOut(const Node& source, const char* subject,
                     const std::vector<std::string>& names) const {
    if (names.empty()) return;
    from_.lowering.warnings.add(source, fmt::format("{} leaves out {}", subject,
                                                    printable(joined(foldNames(names), ","), 200)));
  }

  /// Without a list, a rack's position is the number in its name.
  void numberRacks(int capacity) {
    std::map<int, std::string> taken;
    for (const auto& rack : fabric_.racks) {
      const auto number = numberIn(rack);
      std::string trouble;
      if (!number || *number == 0) {
        trouble = "has no number from 1 up in its name";
      } else if (const auto [first, fresh] = taken.emplace(*number, rack); !fresh) {
        trouble = "has the same number as " + first->second;
      } else if (*number > capacity) {
        trouble = fmt::format("has a number beyond the capacity of {}", capacity);
      }
      if (!trouble.empty()) {
        refuse(spec_["capacity"],
               fmt::format("the rack {} {}; give every position in order under 'racks'{}", rack,
                           trouble, number > capacity ? ", or raise 'capacity'" : ""));
        return;
      }
      positions_[rack] = *number - 1;
    }
  }

  int capacity() {
    const auto listed = static_cast<int>(positions_.size());
    const int capacity = integerOf(spec_["capacity"]).value_or(listed);
    if (spec_["racks"].isAbsent() && capacity == 0) {
      refuse(spec_, "a Fabric needs 'capacity', the most racks that it will have, or 'racks'");
    } else if (spec_["racks"].isAbsent()) {
      numberRacks(capacity);
    } else if (listed > capacity) {
      refuse(spec_["capacity"], fmt::format("'racks' lists {}, more than this capacity", listed));
    }
    return capacity;
  }

  std::optional<fabric::SwitchModel> switchModel() {
    const Node& name = spec_["switch"];
    const auto& models = from_.lowering.switchModels;
    if (name.isAbsent()) {
      refuse(spec_, "a Fabric needs 'switch', such as qm9700, or its own plan under 'cabling'");
      return std::nullopt;
    }
    from_.lowering.checkReference(name, "SwitchModel", models);
    const auto found = models.find(name.text);
    if (found == models.end() || found->second.cages == 0 || found->second.portGbps.empty()) {
      sound_ = false;
      return std::nullopt;
    }
    if (found->second.medium != medium()) {
      refuse(name, fmt::format("{} is not a switch for {}", name.text, nameOf(fabric_.type)));
      return std::nullopt;
    }
    return found->second;
  }

  /// The model of the racks, which sets how many ports each takes.
  const RackModel::Group* trayGroup() {
    const RackModel::Group* group = nullptr;
    for (const auto& name : fabric_.racks) {
      const auto model = from_.lowering.rackModels.find(from_.inventory.findRack(name)->model);
      if (model == from_.lowering.rackModels.end()) continue;
      const auto& own = model->second.groups.at(Role::Compute);
      if (group != nullptr && (own.count != group->count || own.gpus != group->gpus)) {
        refuse(spec_["racks"], "the racks of one fabric must have as many trays and GPUs, and " +
                                   name + " differs from " + fabric_.racks.front());
        return nullptr;
      }
      group = &own;
    }
    if (group != nullptr && group->count > 0) return group;
    if (from_.errors().empty()) refuse(spec_, "a Fabric needs a Rack with compute trays");
    sound_ = false;
    return nullptr;
  }

  std::vector<std::string> hostPorts(const fabric::Demand& demand) {
    const auto wanted = std::size_t(demand.rails) * std::size_t(demand.planes);
    auto ports = textsOf(spec_["hostPorts"]);
    if (!ports.empty() && ports.size() != wanted) {
      refuse(spec_["hostPorts"], fmt::format("'hostPorts' lists {}, and rails times planes is {}",
                                             ports.size(), wanted));
    }
    if (!ports.empty()) return ports;
    if (fabric_.type == Fabric::Type::Ethernet) {
      refuse(spec_, "a Fabric of type ethernet needs 'hostPorts', the trays' interfaces on it");
    } else if (fabric_.type == Fabric::Type::InfiniBand && wanted == 4) {
      return {"mlx5_0", "mlx5_1", "mlx5_4", "mlx5_5"};  // 2 and 3 are a DPU's.
    }
    for (int port = 0; port < demand.rails * demand.planes; ++port) {
      ports.push_back(medium() == fabric::Medium::InfiniBand
                          ? fmt::format("mlx5_{}", port)
                          : fmt::format("eth_p{}_r{}", port / demand.rails, port % demand.rails));
    }
    return ports;
  }

  fabric::Demand demandOf(const fabric::SwitchModel& model, const RackModel::Group& trays) {
    fabric::Demand demand{.model = model,
                          .portGbps = integerOf(spec_["portGbps"]).value_or(model.portGbps.front()),
                          .racks = capacity(),
                          .hostsPerRack = trays.count,
                          .planes = integerOf(spec_["planes"]).value_or(1),
                          .oversubscription = numberOf(spec_["oversubscription"]).value_or(1),
                          .tiers = integerOf(spec_["tiers"]).value_or(0)};
    const auto listed = static_cast<int>(spec_["hostPorts"].items.size());
    demand.rails = integerOf(spec_["rails"])
                       .value_or(std::max(1, listed != 0 ? listed / demand.planes : trays.gpus));
    if (std::ranges::count(model.portGbps, demand.portGbps) == 0) {
      refuse(spec_["portGbps"], fmt::format("the ports of a {} run at {} Gb/s", model.name,
                                            fmt::join(model.portGbps, " or ")));
    }
    if (demand.oversubscription < 1 || demand.oversubscription > 64) {
      refuse(spec_["oversubscription"], "'oversubscription' must be from 1 to 64");
    }
    if (std::int64_t{demand.racks} * trays.count * demand.rails * demand.planes > kMostHostPorts) {
      refuse(spec_["capacity"], fmt::format("this makes over {} host ports", kMostHostPorts));
    }
    return demand;
  }

  std::vector<fabric::RackHosts> rackHosts() const {
    std::vector<fabric::RackHosts> racks;
    for (const auto& name : fabric_.racks) {
      const Rack& rack = *from_.inventory.findRack(name);
      const auto trays = from_.inventory.devicesIn(name, Role::Compute);
      auto& added = racks.emplace_back(fabric::RackHosts{name, positions_.at(name), false, {}});
      for (const Device* tray : trays) {
        added.hosts.push_back({tray->name, tray->number - 1, tray->lifecycle == Lifecycle::Active});
        added.active = added.active || added.hosts.back().active;
      }
      // A rack that waits for its import has no devices yet, and its cables are wanted first.
      const int count = from_.lowering.rackModels.at(rack.model).groups.at(Role::Compute).count;
      for (int place = 0; place < count; ++place) {
        if (std::ranges::count(added.hosts, place, &fabric::RackHosts::Host::place) != 0) continue;
        added.hosts.push_back({fmt::format("{}-c{:02}", name, place + 1), place, false});
      }
      std::ranges::sort(added.hosts, {}, &fabric::RackHosts::Host::place);
    }
    return racks;
  }

  std::optional<fabric::Routing> routing() {
    if (medium() != fabric::Medium::Ethernet) return std::nullopt;
    const auto loopbacks = subnetOf(spec_["loopbacks"], from_.errors());
    if (!loopbacks && !spec_["loopbacks"].isAbsent()) sound_ = false;
    const auto usual = parseIpv4(fabric_.isScaleOut() ? "100.127.0.0" : "100.126.0.0");
    const auto firstAsn = numberOf(spec_["firstAsn"]).value_or(kUsualFirstAsn);
    return fabric::Routing{.loopbacks = loopbacks.value_or(subnetAround(usual.value_or(0), 16)),
                           .firstAsn = static_cast<std::uint32_t>(firstAsn),
                           .addressesHosts = fabric_.type == Fabric::Type::SpectrumX,
                           .firstOctet = integerOf(spec_["firstOctet"])};
  }

  void claimAddresses(const fabric::Routing& routing, fabric::Demand demand) const {
    from_.claimAddresses(routing.loopbacks, "the switches' 'loopbacks'", spec_["loopbacks"]);
    if (!routing.addressesHosts) return;
    demand.mostHostsPerLeaf = fabric::kMostRoutedHostsPerLeaf;
    const fabric::HostAddresses hosts(routing, demand, fabric::shapeFor(demand));
    from_.claimAddresses(hosts.range(), "the rail addresses under 'firstOctet'",
                         spec_["firstOctet"]);
  }

  void generate() {
    const auto model = switchModel();
    const auto* trays = trayGroup();
    if (!model || trays == nullptr) return;
    fabric::Request request{.demand = demandOf(*model, *trays), .routing = routing()};
    request.hostPorts = hostPorts(request.demand);
    request.prefix = textOf(spec_["prefix"], fabric_.isScaleOut() ? "" : fabric_.name + "-");
    std::erase_if(fabric_.racks, [&](const std::string& rack) {
      return !from_.lowering.rackModels.contains(from_.inventory.findRack(rack)->model);
    });
    if (!sound_) return;
    request.racks = rackHosts();
    std::ranges::sort(fabric_.racks, {}, [&](const auto& rack) { return positions_.at(rack); });
    try {
      fabric_.design = fabric::generate(request);
      fabric_.demand = request.demand;
      if (request.routing) claimAddresses(*request.routing, request.demand);
    } catch (const Error& error) {
      refuse(spec_["tiers"].isAbsent() ? spec_["capacity"] : spec_["tiers"], error.what());
    }
  }

  void readOwnPlan() {
    for (const auto* key : {"switch", "portGbps", "capacity", "racks", "rails", "planes", "tiers",
                            "oversubscription", "hostPorts", "prefix", "firstOctet"}) {
      if (const auto* entry = spec_.find(key)) {
        refuse(*entry->key, config::inQuotes(key) +
                                " shapes a generated design, and 'cabling' "
                                "gives the site's own");
      }
    }
    std::vector<cabling::Sheet> sheets;
    for (const auto& file : spec_["cabling"].items) {
      try {
        if (!file->isScalar()) throw InvalidInput({});
        const auto beside = std::filesystem::path(file->place.file->name).parent_path();
        sheets.push_back({(beside / file->text).lexically_normal().string(),
                          from_.lowering.files.read(file->path())});
      } catch (const InvalidInput&) {
        sound_ = false;
      } catch (const Error& error) {
        refuse(*file, config::inQuotes(file->text) + ": " + error.what());
      }
    }
    if (!sound_) return;
    try {
      fabric_.design = cabling::readPlan(sheets);
      adoptOwnPlan();
    } catch (const InvalidInput& invalid) {
      for (const auto& [at, message] : invalid.diagnostics()) from_.errors().add(at, message);
      sound_ = false;
    }
  }

  /// Ties the plan's hosts to the inventory, and leaves unmissed what serves only inactive ones.
  void adoptOwnPlan() {
    auto& design = fabric_.design;
    design.medium = medium();
    std::set<std::string> racks;
    std::map<std::string, const Device*> uncabled;  // Spreadsheets often have names in capitals.
    for (const auto& device : from_.inventory.devices()) uncabled[lowercase(device.name)] = &device;
    for (auto& node : design.nodes) {
      // A sheet tells the status of its day. Only a spare leaf keeps it.
      if (node.tier != fabric::Tier::Leaf) node.presence = fabric::Presence::Expected;
      if (node.isSwitch()) continue;
      const auto found = uncabled.extract(lowercase(node.name));
      if (found.empty()) continue;
      const Device* device = found.mapped();
      node.name = device->name;
      node.rack = device->rack;
      if (!node.rack.empty()) racks.insert(node.rack);
      if (device->lifecycle != Lifecycle::Active) node.presence = fabric::Presence::Planned;
    }
    std::vector<std::string> leftOut;
    for (const auto& [name, device] : uncabled) {
      if (device->role == Role::Compute && racks.contains(device->rack))
        leftOut.push_back(device->name);
    }
    warnOfLeftOut(spec_["cabling"], "the plan has other trays of their racks, and", leftOut);
    std::map<int, fabric::Presence> leaves;
    for (const auto& cable : design.cables) {
      const auto& host = design.nodeAt(cable.lower);
      if (host.isSwitch()) continue;
      auto& leaf = leaves[cable.upper.node];
      leaf = std::max(leaf, host.presence);
    }
    for (const auto& [leaf, presence] : leaves) design.nodes[std::size_t(leaf)].presence = presence;
    std::erase_if(fabric_.racks, [&](const std::string& rack) { return !racks.contains(rack); });
    if (const auto numbers = routing()) routeOwnPlan(*numbers);
  }

  void routeOwnPlan(const fabric::Routing& numbers) {
    try {
      fabric::numberSwitches(fabric_.design, numbers);
      from_.claimAddresses(numbers.loopbacks, "the switches' 'loopbacks'", spec_["loopbacks"]);
    } catch (const Error& error) {
      refuse(spec_["loopbacks"], error.what());
    }
    std::optional<Ipv4Range> links;
    for (const auto& cable : fabric_.design.cables) {
      if (cable.hostAddress == 0) continue;
      links = Ipv4Range{std::min(cable.hostAddress, links ? links->first : cable.hostAddress),
                        std::max(cable.hostAddress, links ? links->last : cable.hostAddress)};
    }
    if (!links) return;
    const int length = std::countl_zero((links->first ^ links->last) | 1U);
    from_.claimAddresses(subnetAround(links->first, length), "the plan's link addresses",
                         spec_["cabling"]);
  }

  FabricLowering& from_;
  const Node& spec_;
  Fabric& fabric_;
  std::map<std::string, int> positions_;
  bool sound_ = true;
};

}  // namespace

bool lowerDesign(FabricLowering& from) {
  return DesignLowering(from).lower();
}

}  // namespace rackform::kinds
