#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "providers/infiniband/opensm_host.hpp"

namespace rackform::infiniband {

/// The keys that ports really hold, as smpquery reads them. Any thread may call.
class PortTables {
 public:
  PortTables(const Context& context, OpenSmHost& host) : context_(context), host_(host) {}

  /// The first wrong port decides. With `mostRead`, it stops once so many have answered.
  ReadBack compare(const std::vector<Guid>& ports, const PartitionTable& table,
                   const PKeys& managed, std::size_t mostRead = SIZE_MAX);
  /// The same for a few members of partitions, and a few adapters from all over the subnet.
  ReadBack compareSample(const PartitionTable& table, const PKeys& managed);

  /// What the subnet was like before a write.
  struct Baseline {
    std::optional<Guid> witness;  // A port that had more than an open fabric gives.
    bool open = false;            // None had, though the configuration says otherwise.
  };
  Baseline baseline(const PartitionTable& table);
  /// Whether the port has only what an open fabric gives, and should not.
  bool fellOpen(Guid port, const PartitionTable& table);

 private:
  std::vector<Guid> sample(const PartitionTable& table);
  Guid managerPort();

  const Context& context_;
  OpenSmHost& host_;
  std::mutex mutex_;
  std::optional<Guid> managerPort_;
  std::vector<Guid> adapters_;
  Time discoveredAt_;
};

}  // namespace rackform::infiniband
