#pragma once

// A declared network between hosts: its design, and what is asked of its switches.

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/contract/capabilities.hpp"
#include "engine/domain/cabling/seen.hpp"
#include "engine/domain/fabric/shape.hpp"

namespace rackform {

struct EthernetIntent;
struct InfiniBandIntent;
struct NvlinkIntent;
struct Site;

struct Fabric {
  enum class Type : std::uint8_t {
    InfiniBand,
    SpectrumX,
    Ethernet,  // A front-end or storage network.
    Nvlink,    // Inside each rack, so its design is empty.
  };

  std::string name;
  Type type = Type::InfiniBand;
  SourcePosition origin;
  std::vector<std::string> racks;  // Of any lifecycle, in the order of their positions.

  fabric::Design design;
  /// What a generated design was made from. Left out if the site gives its own plan.
  std::optional<fabric::Demand> demand;

  /// The devices that manage it: a subnet manager, or the switches that have an address.
  std::vector<std::string> devices;
  /// The partition or VRF of each host that has one. Hosts talk only within the same one.
  std::map<std::string, std::string> partitionOf;

  // The one for its type is set if the site says how to manage it.
  std::shared_ptr<const InfiniBandIntent> infiniBand;
  std::shared_ptr<const EthernetIntent> ethernet;
  std::shared_ptr<const NvlinkIntent> nvlink;

  /// Whether it carries the GPUs' traffic between racks.
  bool isScaleOut() const { return type == Type::InfiniBand || type == Type::SpectrumX; }
};

/// "infiniband", "spectrum-x", "ethernet", "nvlink".
std::string_view nameOf(Fabric::Type type);

// A site has at most one of each. Null if it has none.
const Fabric* scaleOutFabricOf(const Site& site);
const Fabric* nvlinkFabricOf(const Site& site);

/// Offered for each of Fabric::devices that can tell what is plugged in.
class LinkReader : public Capability {
 public:
  /// Reads only. A subnet manager shows its whole fabric, and a switch its own ports. Throws Error.
  virtual cabling::Seen readLinks(const std::string& device) = 0;
};

}  // namespace rackform
