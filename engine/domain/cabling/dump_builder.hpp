#pragma once

// What the readers of all formats share.

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "engine/domain/cabling/port_index.hpp"
#include "engine/domain/cabling/seen.hpp"

namespace rackform::cabling::dumps {

/// An InfiniBand node, with what its description tells of it.
SeenNode describedNode(bool isSwitch, Guid guid, std::string_view description);

/// False for what a device calls itself until it is given a name, such as "localhost".
bool isGivenName(std::string_view name);

/// Of "4xNDR", as cables are sold: 400. 0 if it is no speed.
double gbpsOf(std::string_view speed);

/// Gathers cables from what their ends report. It throws Error without the dump's name.
class Builder {
 public:
  /// The node that has this GUID, which is added if it is new.
  int node(bool isSwitch, Guid guid, std::string_view description);
  /// The port `from` says, at `line`, that it is cabled to `to`.
  void report(SeenEnd from, SeenEnd to, std::string_view speed, int line);

  /// The cables whose `other` end has not reported them.
  std::vector<const SeenLink*> oneSided() const;
  /// The tools print each cable from both of its ends, so a text that does not has lost lines.
  void requireBothEnds() const;

  Seen& seen() { return seen_; }

 private:
  std::string portText(const SeenEnd& end) const;

  Seen seen_;
  std::unordered_map<Guid, int> nodes_;
  PortIndex linkAt_;
  std::vector<bool> confirmed_;  // By link.
};

/// Unique to one port of one node.
std::string portKey(const SeenEnd& end);

}  // namespace rackform::cabling::dumps
