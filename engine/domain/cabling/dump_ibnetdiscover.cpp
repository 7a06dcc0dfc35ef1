// ibnetdiscover: by default a record for each node, and with -p a line for each port.

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "engine/base/error.hpp"
#include "engine/domain/cabling/dump_builder.hpp"
#include "engine/domain/cabling/dump_lines.hpp"

namespace rackform::cabling::dumps {
namespace {

struct NodeId {
  bool isSwitch = false;
  Guid guid = 0;
};

/// "S-2c5eab0300b87b40", with its quotes.
NodeId takeNodeId(Cursor& cursor) {
  cursor.expect("\"");
  const bool isSwitch = cursor.until("-") == "S";
  const Guid guid = cursor.hex();
  cursor.expect("\"");
  return {isSwitch, guid};
}

/// "[1]", then "[ext 4]" on a director, and "(GUID)" on an adapter.
SeenEnd takePort(Cursor& cursor) {
  cursor.expect("[");
  SeenEnd end{.port = std::to_string(cursor.number())};
  cursor.expect("]");
  if (cursor.skip("[ext")) cursor.until("]");
  if (cursor.skip("(")) {
    end.guid = cursor.hex();
    cursor.expect(")");
  }
  return end;
}

/// Takes the `Switch 65` or `Ca 1` that opens a record.
bool opensRecord(Cursor& cursor) {
  if (!cursor.skip("Switch") && !cursor.skip("Ca") && !cursor.skip("Rt")) return false;
  cursor.number();
  return cursor.ok() && Cursor(cursor).skip("\"");
}

bool opensCable(Cursor cursor) {
  takePort(cursor);
  return cursor.ok() && cursor.skip("\"");
}

/// The description in a line's comment, which may hold quotes itself.
std::string_view takeComment(Cursor& cursor) {
  if (!cursor.skip("#")) return {};
  cursor.until("\"");
  return cursor.untilLast("\"");
}

std::string_view speedAfterLid(Cursor cursor) {
  cursor.expect("lid");
  cursor.number();
  return cursor.ok() ? cursor.word() : "";
}

struct ListedPort {
  NodeId id;
  int port = 0;

  SeenEnd addTo(Builder& builder, std::string_view description) const {
    return {.node = builder.node(id.isSwitch, id.guid, description),
            .port = std::to_string(port),
            .guid = id.isSwitch ? 0 : id.guid};
  }
};

/// "SW  1719 10 0x7cfe9003009ce5b0".
ListedPort takeListedPort(Cursor& cursor) {
  ListedPort listed;
  listed.id.isSwitch = cursor.skip("SW");
  if (!listed.id.isSwitch && !cursor.skip("RT")) cursor.expect("CA");
  cursor.number();
  listed.port = cursor.number();
  listed.id.guid = cursor.hex();
  return listed;
}

struct Listing {
  std::set<int> ports;
  bool showsDownPorts = false;

  std::size_t highest() const { return std::size_t(*ports.rbegin()); }
};

/// -p prints every port of a switch, and a cut shortens only the last switch. So lines were picked
/// out if an earlier one shows down ports, and yet lacks most of its ports.
bool isExcerpt(Builder& builder, const std::map<int, Listing>& listings, int last) {
  const auto picked = [&](const auto& entry) {
    const Listing& listing = entry.second;
    return entry.first != last && listing.showsDownPorts &&
           2 * listing.ports.size() < listing.highest();
  };
  const auto betweenSwitches = [&](const SeenLink* link) {
    return builder.seen().nodeAt(link->one).kind == SeenNode::Kind::Switch &&
           builder.seen().nodeAt(link->other).kind == SeenNode::Kind::Switch;
  };
  return std::ranges::any_of(listings, picked) &&
         std::ranges::all_of(builder.oneSided(), betweenSwitches);
}

}  // namespace

bool isTopologyLine(std::string_view line) {
  Cursor cursor(line);
  return line.starts_with("# Topology file") || line.starts_with("vendid=") || opensRecord(cursor);
}

Seen readTopology(std::string_view text) {
  Builder builder;
  int node = -1;
  bool awaitsRecord = false;
  std::optional<Lines> lastWithoutSpeed;
  for (Lines lines(text); lines.next();) {
    Cursor cursor(lines.line());
    if (lines.line().starts_with('[')) {
      if (!opensCable(cursor)) continue;
      SeenEnd from = takePort(cursor);
      const auto peer = takeNodeId(cursor);
      SeenEnd to = takePort(cursor);
      const auto description = takeComment(cursor);
      if (!cursor.ok() || node < 0 || awaitsRecord) lines.refuse();
      from.node = node;
      to.node = builder.node(peer.isSwitch, peer.guid, description);
      const auto speed = speedAfterLid(cursor);
      const auto& links = builder.seen().links;
      const bool lostItsSpeed = speed.size() < 5 && !links.empty() && !links[0].speed.empty();
      lastWithoutSpeed = lostItsSpeed ? std::optional(lines) : std::nullopt;
      builder.report(std::move(from), std::move(to), speed, lines.number());
    } else if (lines.line().starts_with("vendid=")) {
      awaitsRecord = true;
    } else if (opensRecord(cursor)) {
      const auto id = takeNodeId(cursor);
      const auto description = takeComment(cursor);
      if (!cursor.ok()) lines.refuse();
      node = builder.node(id.isSwitch, id.guid, description);
      awaitsRecord = false;
    }
  }
  if (lastWithoutSpeed) lastWithoutSpeed->refuse();
  builder.requireBothEnds();
  if (awaitsRecord) throw Error("is cut off in its last record; take the whole dump again");
  return std::move(builder.seen());
}

bool isPortsLine(std::string_view line) {
  Cursor cursor(line);
  takeListedPort(cursor);
  return cursor.ok() && line.find(" 0x") != std::string_view::npos;
}

Seen readPorts(std::string_view text) {
  Builder builder;
  std::map<int, Listing> listings;  // Of the switches.
  int last = -1;
  for (Lines lines(text); lines.next();) {
    if (!isPortsLine(lines.line())) continue;
    Cursor cursor(lines.line());
    const auto own = takeListedPort(cursor);
    std::string speed(cursor.word());
    speed += cursor.word();
    const bool cabled = cursor.skip("-");
    const auto peer = cabled ? takeListedPort(cursor) : ListedPort{};
    if (cabled) cursor.expect("(");
    cursor.expect("'");
    const auto description = cabled ? cursor.until("' - '") : cursor.untilLast("'");
    const auto peerDescription = cabled ? cursor.untilLast("'") : "";
    if (cabled) cursor.expect(")");
    if (!cursor.ok()) lines.refuse();
    if (!cabled && !own.id.isSwitch) continue;

    const SeenEnd from = own.addTo(builder, description);
    if (cabled) builder.report(from, peer.addTo(builder, peerDescription), speed, lines.number());
    if (!own.id.isSwitch) continue;
    last = from.node;
    listings[last].ports.insert(own.port);
    if (!cabled) listings[last].showsDownPorts = true;
  }
  if (isExcerpt(builder, listings, last)) {
    builder.seen().asked = {""};  // No switch is known to be whole.
  } else {
    builder.requireBothEnds();
  }
  return std::move(builder.seen());
}

}  // namespace rackform::cabling::dumps
