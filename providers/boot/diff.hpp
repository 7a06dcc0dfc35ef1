#pragma once

// Pure: from what is known of a node to the change that it needs.

#include <cstdint>
#include <vector>

#include "engine/base/error.hpp"
#include "engine/contract/capabilities.hpp"
#include "engine/contract/site.hpp"
#include "providers/boot/ledger.hpp"
#include "providers/boot/look.hpp"

namespace rackform::boot {

struct NodeSighting {
  /// What has become of a boot that an earlier run began.
  enum class EarlierBoot : std::uint8_t {
    None,
    InDoubt,  // The step that starts the host is still open, and will be followed to its end first.
    UnderWay,
  };

  Look look;
  NodeRecord record;
  EarlierBoot earlier = EarlierBoot::None;
  std::vector<Diagnostic> damage;  // To its image's files, if it needs them.
};

bool needsImage(const NodeImage& image, const NodeSighting& seen);

/// Throws InvalidInput for damaged files.
Diff diffNode(const Site& site, const Device& device, const NodeSighting& seen);

/// The steps around any boot of a stateless node.
BootGuide::Boot guideBoot(const Site& site, const std::string& device, const std::string& prefix);

}  // namespace rackform::boot
