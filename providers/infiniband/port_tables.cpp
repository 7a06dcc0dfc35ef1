#include "providers/infiniband/port_tables.hpp"

#include <algorithm>

namespace rackform::infiniband {
namespace {

constexpr std::size_t kSampledAdapters = 8;
constexpr std::size_t kSampledMembers = 4;

void addEvenly(const std::vector<Guid>& from, std::size_t most, std::vector<Guid>& to) {
  const std::size_t count = std::min(most, from.size());
  for (std::size_t at = 0; at < count; ++at) to.push_back(from[at * from.size() / count]);
}

std::vector<Guid> adaptersIn(const cabling::Seen& seen, Guid except) {
  std::vector<Guid> ports;
  for (const auto& link : seen.links) {
    for (const auto* end : {&link.one, &link.other}) {
      const bool adapter = seen.nodeAt(*end).kind == cabling::SeenNode::Kind::Adapter;
      if (adapter && end->guid != 0 && end->guid != except) ports.push_back(end->guid);
    }
  }
  return ports;
}

}  // namespace

/// 0 while no manager answers.
Guid PortTables::managerPort() {
  const std::scoped_lock lock(mutex_);
  if (!managerPort_) managerPort_ = host_.masterPort();
  return managerPort_.value_or(0);
}

std::vector<Guid> PortTables::sample(const PartitionTable& table) {
  const Guid own = managerPort();
  std::vector<Guid> members;
  for (const auto& entry : table.partitions) {
    for (const auto& member : entry.second.members) members.push_back(member.first);
  }
  std::erase(members, own);
  std::vector<Guid> ports;
  addEvenly(members, kSampledMembers, ports);

  const std::scoped_lock lock(mutex_);
  // A discovery loads a large subnet for many seconds, so one serves for long.
  const auto lasts = std::chrono::seconds(adapters_.size() < kSampledAdapters ? 5 : 600);
  if (own != 0 && context_.clock.now() >= discoveredAt_ + lasts) {
    try {
      adapters_ = adaptersIn(host_.discover(), own);
    } catch (const Unreachable&) {
      throw;
    } catch (const Error&) {
      // A subnet in trouble must still get its partitions; the hosts' own ports are read anyway.
    }
    discoveredAt_ = context_.clock.now();
  }
  addEvenly(adapters_, kSampledAdapters, ports);
  return ports;
}

ReadBack PortTables::compare(const std::vector<Guid>& ports, const PartitionTable& table,
                             const PKeys& managed, std::size_t mostRead) {
  const Guid own = managerPort();
  std::size_t read = 0;
  for (const Guid port : ports) {
    if (port == own || read == mostRead) continue;  // The manager has keys by rules of its own.
    const auto held = host_.keysOf(port);
    if (!held) continue;
    ++read;
    if (auto wrong = departure(port, *held, table, managed); !wrong.empty())
      return {ReadBack::State::Wrong, std::move(wrong)};
  }
  if (read > 0) return {};
  return {ReadBack::State::Unread, "no port answers on the subnet, so none was read back"};
}

ReadBack PortTables::compareSample(const PartitionTable& table, const PKeys& managed) {
  return compare(sample(table), table, managed);
}

PortTables::Baseline PortTables::baseline(const PartitionTable& table) {
  Baseline baseline;
  for (const Guid port : sample(table)) {
    const auto held = host_.keysOf(port);
    if (!held) continue;
    if (!isWideOpen(*held)) return {.witness = port};
    baseline.open = baseline.open || !departure(port, *held, table, {}).empty();
  }
  return baseline;
}

bool PortTables::fellOpen(Guid port, const PartitionTable& table) {
  const auto held = host_.keysOf(port);
  return held && isWideOpen(*held) && !departure(port, *held, table, {}).empty();
}

}  // namespace rackform::infiniband
