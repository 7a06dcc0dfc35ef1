#pragma once

// Partitions as a subnet manager is configured with them, whichever manager it is. All is pure.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/contract/fabric_infiniband.hpp"
#include "engine/domain/cabling/seen.hpp"

namespace rackform::infiniband {

using cabling::Guid;
using Guids = std::set<Guid>;
using PKeys = std::set<PKey>;

inline constexpr std::uint16_t kFullMember = 0x8000;

struct Member {
  Membership membership = Membership::Full;
  bool first = true;  // The key heads the port's table, so programs use it unless told otherwise.

  bool operator==(const Member&) const = default;
};

struct Partition {
  std::map<Guid, Member> members;
  std::optional<Membership> everyone;  // What every other adapter has.
  bool ipOverIb = true;

  std::optional<Member> find(Guid port) const;
};

struct PartitionTable {
  std::map<PKey, Partition> partitions;

  /// Left out if the manager does not say.
  std::optional<Membership> defaultMembership() const;
  /// Those of `among` that list one of the ports.
  PKeys keysListing(const Guids& ports, const PKeys& among) const;
};

/// One write to a manager. Ports leave before any joins.
struct Edit {
  std::string device;  // On whose behalf.
  std::map<PKey, Guids> leaving;
  Guids joining;  // As full members, with the key first.
  PKey key = 0;
  std::string name;
  std::optional<Membership> defaultMembership;

  bool empty() const { return leaving.empty() && joining.empty() && !defaultMembership; }
};

/// Where one host's ports belong.
struct Belonging {
  std::string host;
  Guids ports;
  Guids former;  // Of adapters that it no longer has.
  PKey key = 0;  // 0 for none.
  std::string name;
  PKeys managed;  // The keys that are rackform's to take from it.
};

Edit editFor(const Belonging& host, const PartitionTable& table);

/// How a port's own table of keys departs from the configuration; empty if it does not. Of a key
/// that is not `managed`, it is only asked that a member has it.
std::string departure(Guid port, const std::vector<std::uint16_t>& held,
                      const PartitionTable& table, const PKeys& managed);

/// Whether it is what OpenSM gives every port when it cannot parse its file.
bool isWideOpen(const std::vector<std::uint16_t>& held);

}  // namespace rackform::infiniband
