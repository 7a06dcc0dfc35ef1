#pragma once

// From the partitions that a rack has to those that are declared. A partition cannot be edited,
// and the default one holds all the multicast groups, so some must be deleted with GPUs in them.

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/domain/nvlink/partition.hpp"

namespace rackform::nvlink {

struct Tray {
  enum class Standing : std::uint8_t {
    Free,
    Lost,       // It is not moved, and holds nothing up: its partition may be deleted under it.
    Protected,  // Nothing may disturb it.
  };

  std::string name;
  std::string partition;   // As declared; empty if none names it.
  std::vector<Guid> gpus;  // Empty if they are not known.
  Standing standing = Standing::Free;
  std::string why;  // Of a protected one; it follows the name: "is held".
};

struct Situation {
  std::vector<Partition> partitions;
  std::map<std::string, Declared> declared;  // All of the site's, by name.
  std::set<int> made;                        // The partitions that this site made, by ID.
  std::vector<Tray> trays;
};

struct Move {
  struct Gpu {
    Guid guid = 0;
    std::optional<int> from;  // Left out if it is in none once the dissolving is done.
  };

  std::string tray;
  std::string from;  // For people.
  int to = 0;
  std::string toName;
  std::vector<Gpu> gpus;
  bool dissolved = false;  // Its partition goes before it moves.
};

/// In the order in which they are made.
struct Moves {
  std::vector<Partition> dissolved;
  std::vector<Partition> created;
  std::vector<Move> moves;
  std::vector<Partition> emptied;  // Of no more use once the moves are made.

  std::map<std::string, std::string> refused;  // The free trays that cannot be placed, and why.

  bool changesPartitions() const { return !dissolved.empty() || !created.empty(); }
};

/// Leaves no GPU of a free tray outside every partition, and others' partitions as they are.
Moves planMoves(const Situation& situation);

/// The one that has all of these GPUs. Null if there is none.
const Partition* partitionWith(const std::vector<Partition>& partitions,
                               const std::vector<Guid>& gpus);

}  // namespace rackform::nvlink
