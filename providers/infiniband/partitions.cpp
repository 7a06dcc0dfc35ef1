#include "providers/infiniband/partitions.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/domain/cabling/host_ports.hpp"

namespace rackform::infiniband {
namespace {

std::vector<std::uint16_t> keysInUse(std::vector<std::uint16_t> held) {
  std::erase_if(held, [](std::uint16_t key) { return (key & kDefaultPKey) == 0; });
  return held;
}

std::optional<Membership> membershipIn(const std::vector<std::uint16_t>& held, PKey key) {
  if (std::ranges::count(held, key | kFullMember) > 0) return Membership::Full;
  if (std::ranges::count(held, key) > 0) return Membership::Limited;
  return std::nullopt;
}

}  // namespace

std::optional<Member> Partition::find(Guid port) const {
  if (const auto found = members.find(port); found != members.end()) return found->second;
  if (everyone) return Member{*everyone, false};
  return std::nullopt;
}

std::optional<Membership> PartitionTable::defaultMembership() const {
  const auto found = partitions.find(kDefaultPKey);
  return found == partitions.end() ? std::nullopt : found->second.everyone;
}

PKeys PartitionTable::keysListing(const Guids& ports, const PKeys& among) const {
  PKeys keys;
  for (const auto& [key, partition] : partitions) {
    if (!among.contains(key)) continue;
    for (const Guid port : ports) {
      if (partition.members.contains(port)) keys.insert(key);
    }
  }
  return keys;
}

Edit editFor(const Belonging& host, const PartitionTable& table) {
  Edit edit{.device = host.host, .key = host.key, .name = host.name};
  if (host.key != 0) edit.joining = host.ports;
  for (const auto& [key, partition] : table.partitions) {
    if (!host.managed.contains(key)) continue;
    for (const Guid port : host.former) {
      if (partition.members.contains(port)) edit.leaving[key].insert(port);
    }
    for (const Guid port : host.ports) {
      const auto listed = partition.members.find(port);
      if (listed == partition.members.end()) continue;
      if (key == host.key && listed->second == Member{}) {
        edit.joining.erase(port);
      } else {
        edit.leaving[key].insert(port);  // Also to join again in the right way.
      }
    }
  }
  return edit;
}

std::string departure(Guid port, const std::vector<std::uint16_t>& held,
                      const PartitionTable& table, const PKeys& managed) {
  const auto says = [&](const std::string& how) {
    return fmt::format("port {} holds [{:#06x}], {}", cabling::guidText(port),
                       fmt::join(keysInUse(held), " "), how);
  };
  PKeys keys = managed;
  for (const auto& entry : table.partitions) keys.insert(entry.first);
  for (const PKey key : keys) {
    const auto partition = table.partitions.find(key);
    const auto meant =
        partition == table.partitions.end() ? std::nullopt : partition->second.find(port);
    const auto has = membershipIn(held, key);
    if (meant && !has) return says("without " + pkeyText(key));
    if (!managed.contains(key) && key != kDefaultPKey) continue;
    if (!meant && has) return says("still with " + pkeyText(key));
    if (!meant) continue;
    if (has != meant->membership)
      return says(fmt::format("as a {} member of {}", nameOf(*has), pkeyText(key)));
    if (key != kDefaultPKey && meant->first && (held.front() & kDefaultPKey) != key)
      return says(fmt::format("and {} is not first", pkeyText(key)));
  }
  return {};
}

bool isWideOpen(const std::vector<std::uint16_t>& held) {
  return keysInUse(held) == std::vector<std::uint16_t>{kDefaultPKey | kFullMember};
}

}  // namespace rackform::infiniband
