#pragma once

// The ports of a design, and what is really plugged into each.

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "engine/domain/cabling/port_index.hpp"
#include "engine/domain/cabling/seen.hpp"

namespace rackform::cabling::comparing {

inline constexpr int kNone = -1;

struct Port {
  int node = kNone;  // In the design.
  std::string_view name;
  int peer = kNone;                 // The port that its cable really leads to.
  const SeenLink* link = nullptr;   // That cable.
  double gbps = 0;                  // Over all the planes that report it.
  const SeenNode* shown = nullptr;  // How its device appears in the dump.
  bool assumed = false;             // Only its place says that it is this port.
  bool guest = false;
};

/// Ports 2n and 2n + 1 are the lower and upper end of the design's nth cable. Those after them are
/// not in the design. It refers to the design, and to the names that it is given.
class Layout {
 public:
  explicit Layout(const fabric::Design& design);

  const fabric::Design& design() const { return design_; }
  int size() const { return static_cast<int>(ports_.size()); }
  int designedPorts() const { return static_cast<int>(design_.cables.size() * 2); }
  Port& operator[](int port) { return ports_[static_cast<std::size_t>(port)]; }
  const Port& operator[](int port) const { return ports_[static_cast<std::size_t>(port)]; }

  const fabric::Node& node(int index) const {
    return design_.nodes[static_cast<std::size_t>(index)];
  }
  bool isDesigned(int port) const { return port != kNone && port < designedPorts(); }
  /// The port that the design connects it to, if any.
  int mate(int port) const { return isDesigned(port) ? port ^ 1 : kNone; }
  const fabric::Cable& cableAt(int port) const {
    return design_.cables[static_cast<std::size_t>(port / 2)];
  }
  bool onHost(int port) const;
  /// Those that the design uses.
  const std::vector<int>& portsOf(int index) const {
    return portsByNode_[static_cast<std::size_t>(index)];
  }

  /// In any case, and with a domain on one side only.
  int findNode(std::string_view name) const;
  /// In any spelling. It is added if the design does not use it.
  int portOf(int index, std::string_view name);
  /// Whether the design names a port of this host in the same style: "mlx5_2" and "mlx5_0" can be
  /// compared, and "ib0" and "mlx5_0" cannot.
  bool namesPortsLike(int index, std::string_view name) const;
  /// Adds a port that no name leads to.
  int add(int index, std::string_view name);

 private:
  const fabric::Design& design_;
  std::vector<Port> ports_;
  std::vector<std::vector<int>> portsByNode_;
  std::unordered_map<std::string, int> nodesByName_;
  std::unordered_map<std::string, int> nodesByShortName_;  // kNone where that is ambiguous.
  PortIndex portsByName_;
};

/// In lower case, and without its domain.
std::string shortName(std::string_view name);

}  // namespace rackform::cabling::comparing
