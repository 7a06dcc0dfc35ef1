#include "engine/domain/placement/exports.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <set>

#include "engine/base/digest.hpp"
#include "engine/base/names.hpp"
#include "engine/base/text.hpp"

namespace rackform::placement {
namespace {

using Members = std::vector<const Tray*>;

constexpr std::size_t kLongestLabel = 63;  // Slurm's switches may have 64.
constexpr std::size_t kLongestPrefix = 48;

/// The name, if it is fit for a Kubernetes label. Else what fits of it, and its digest.
std::string fitted(const std::string& name, std::size_t longest = kLongestLabel) {
  constexpr std::size_t kDigits = 10;
  const auto plain = [](char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; };
  const auto inner = [&](char c) { return plain(c) || c == '-' || c == '_' || c == '.'; };
  if (!name.empty() && name.size() <= longest && plain(name.front()) && plain(name.back()) &&
      std::ranges::all_of(name, inner)) {
    return name;
  }
  std::string kept;
  std::ranges::copy_if(name, std::back_inserter(kept), plain);
  return kept.substr(0, longest - kDigits) + sha256(name).substr(0, kDigits);
}

/// The switches above a tray, the nearest first. None if it has no fabric to use.
std::vector<std::string> tiersAbove(const Topology& topology, const Tray& tray) {
  if (tray.leafGroup == 0 || tray.cutOff) return {};
  const auto prefix = tray.partition.empty() ? "" : fitted(tray.partition, kLongestPrefix) + "-";
  std::vector<std::string> tiers{fmt::format("{}group-{:02}", prefix, tray.leafGroup),
                                 fmt::format("{}pod-{:02}", prefix, tray.pod)};
  if (topology.tiers > 2) tiers.push_back(prefix + "core");
  return tiers;
}

/// Rack by rack, since Slurm wants a name with ranges to end in one.
std::string hostList(const Members& trays) {
  std::map<std::string, std::vector<std::string>, decltype(&naturalLess)> byRack(&naturalLess);
  for (const Tray* tray : trays) byRack[tray->rack].push_back(tray->name);
  std::vector<std::string> parts;
  parts.reserve(byRack.size());
  for (auto& entry : byRack) parts.push_back(joined(foldNames(std::move(entry.second)), ","));
  return joined(parts, ",");
}

/// Lists that stay in the order in which their names first came.
template <typename Item>
class NamedLists {
 public:
  std::vector<Item>& operator[](const std::string& name) {
    const auto [position, added] = positions_.try_emplace(name, lists.size());
    if (added) lists.emplace_back(name, std::vector<Item>{});
    return lists[position->second].second;
  }

  std::vector<std::pair<std::string, std::vector<Item>>> lists;

 private:
  std::map<std::string, std::size_t> positions_;
};

std::string headingFor(const Topology& topology, std::string_view use) {
  return fmt::format("# Written by rackform, for {}.\n{}", use,
                     topology.fabric.empty()
                         ? "# The site has no scale-out Fabric, so only NVLink domains are known.\n"
                         : "");
}

/// Slurm joins consecutive blocks in powers of two. Returns how many make up each leaf group, or
/// each pod, if they fall just so; else 1.
std::size_t blocksIn(const std::vector<std::pair<std::string, Members>>& blocks, int Tray::* part) {
  std::vector<std::size_t> runs;
  int last = 0;
  for (const auto& [name, trays] : blocks) {
    const int own = trays.front()->*part;
    if (own == 0 || trays.back()->*part != own) return 1;
    if (own != last) runs.push_back(0);
    last = own;
    ++runs.back();
  }
  if (runs.size() < 2 || !std::has_single_bit(runs.front()) || runs.back() > runs.front()) return 1;
  runs.pop_back();
  return std::ranges::count(runs, runs.front()) == std::ssize(runs) ? runs.front() : 1;
}

}  // namespace

std::string slurmTree(const Topology& topology) {
  NamedLists<const Tray*> leaves;
  std::vector<NamedLists<std::string>> upper(2);
  std::set<std::string> joinedUp;
  for (const Tray& tray : topology.trays) {
    if (!tray.active) continue;
    auto path = tiersAbove(topology, tray);
    if (path.empty()) path = {fitted("nvl-" + tray.domain())};
    if (topology.fabric.empty()) path.emplace_back("root");
    leaves[path.front()].push_back(&tray);
    for (std::size_t at = 1; at < path.size(); ++at) {
      if (joinedUp.insert(path[at - 1]).second) upper[at - 1][path[at]].push_back(path[at - 1]);
    }
  }
  std::string text = headingFor(topology, "TopologyPlugin=topology/tree");
  for (const auto& [name, trays] : leaves.lists) {
    text += fmt::format("SwitchName={} Nodes={}\n", name, hostList(trays));
  }
  for (const auto& tier : upper) {
    for (const auto& [name, below] : tier.lists) {
      // A rack's name need not end in its number.
      text += fmt::format("SwitchName={} Switches={}\n", name,
                          joined(topology.fabric.empty() ? below : foldNames(below), ","));
    }
  }
  return text;
}

std::string slurmBlocks(const Topology& topology) {
  NamedLists<const Tray*> blocks;
  for (const Tray& tray : topology.trays) {
    if (tray.active) blocks[fitted(tray.domain())].push_back(&tray);
  }
  std::string text = headingFor(topology, "TopologyPlugin=topology/block");
  if (blocks.lists.empty()) return text;
  std::set<std::size_t> sizes;
  for (const auto& [name, trays] : blocks.lists) {
    text += fmt::format("BlockName={} Nodes={}\n", name, hostList(trays));
    sizes.insert(trays.size());
  }
  const std::size_t base = *sizes.begin();
  if (sizes.size() > 1) {
    text += "# The smallest block's size: before 25.05, a block under it stops slurmctld.\n";
  }
  const std::set levels{base, base * blocksIn(blocks.lists, &Tray::leafGroup),
                        base * blocksIn(blocks.lists, &Tray::pod)};
  return text + fmt::format("BlockSizes={}\n", fmt::join(levels, ","));
}

std::map<std::string, std::string> nodeLabels(const Topology& topology, const Tray& tray) {
  std::map<std::string, std::string> labels{
      {"accelerator.topograph.run/domain", fitted(tray.domain())}};
  const auto tiers = tiersAbove(topology, tray);
  for (std::size_t tier = 0; tier < tiers.size(); ++tier) {
    labels[fmt::format("fabric.topograph.run/tier-{}", tier)] = tiers[tier];
  }
  return labels;
}

std::string kubernetesNodes(const Topology& topology) {
  std::string text = headingFor(topology, "kubectl apply --server-side --field-manager=rackform");
  for (const Tray& tray : topology.trays) {
    if (!tray.active) continue;
    // The kubelet registers its host's name in lower case. No name has a quote.
    text += fmt::format("---\napiVersion: v1\nkind: Node\nmetadata:\n  name: \"{}\"\n  labels:\n",
                        lowercase(tray.name));
    for (const auto& [key, value] : nodeLabels(topology, tray)) {
      text += fmt::format("    {}: \"{}\"\n", key, value);
    }
  }
  return text;
}

}  // namespace rackform::placement
