// iblinkinfo: a line for each port, under its node's heading or, with -l, after its GUID and name.

#include <fmt/format.h>

#include <array>
#include <unordered_set>

#include "engine/base/error.hpp"
#include "engine/base/text.hpp"
#include "engine/domain/cabling/dump_builder.hpp"
#include "engine/domain/cabling/dump_lines.hpp"

namespace rackform::cabling::dumps {
namespace {

struct InfoEnd {
  Guid guid = 0;  // The port's. Without -l, a peer has none.
  int lid = 0;
  int port = 0;
  std::string_view description;

  std::string key() const { return fmt::format("{} {} {}\n", lid, port, description); }
};

struct InfoLine {
  InfoEnd own;
  InfoEnd peer;
  std::string speed;
  int number = 0;
};

/// " 4X  106.25 Gbps Active/  LinkUp)" as "4xNDR".
std::string speedOfState(std::string_view state) {
  static constexpr std::array<std::pair<std::string_view, const char*>, 8> kRates{{{"2", "SDR"},
                                                                                   {"5", "DDR"},
                                                                                   {"10", "QDR"},
                                                                                   {"14", "FDR"},
                                                                                   {"25", "EDR"},
                                                                                   {"53", "HDR"},
                                                                                   {"106", "NDR"},
                                                                                   {"212", "XDR"}}};
  Cursor cursor(state);
  const int lanes = cursor.number();
  if (!cursor.ok() || !cursor.skip("X")) return "";
  if (state.find("FDR10") != std::string_view::npos) return fmt::format("{}xFDR10", lanes);
  const auto rate = cursor.word();
  for (const auto& [whole, name] : kRates) {
    if (rate.substr(0, rate.find('.')) == whole) return fmt::format("{}x{}", lanes, name);
  }
  return fmt::format("{}x", lanes);
}

void takeLidAndPort(Cursor& cursor, InfoEnd& end) {
  end.lid = cursor.number();
  end.port = cursor.number();
  cursor.expect("[");
  cursor.until("]");
}

class LinkInfoReader {
 public:
  Seen read(std::string_view text) {
    for (Lines lines(text); lines.next();) {
      Cursor cursor(lines.line());
      if (isLinkInfoLine(lines.line())) {
        if (!readPort(lines)) lines.refuse();
      } else if (cursor.skip("Switch:")) {
        heading_.guid = cursor.hex();
        heading_.description = trimmed(cursor.untilLast(":"));
        switches_.insert(heading_.guid);
      } else if (cursor.skip("CA:") || cursor.skip("Router:")) {
        heading_ = {.description = trimmed(cursor.untilLast(":"))};
      }
    }
    findPeers();
    for (const auto& line : lines_) {
      SeenEnd from = add(line.own);
      builder_.report(std::move(from), add(line.peer), line.speed, line.number);
    }
    builder_.requireBothEnds();
    return std::move(builder_.seen());
  }

 private:
  bool readPort(const Lines& lines) {
    Cursor cursor(lines.line());
    Cursor left(cursor.until("==("));
    InfoLine line{.own = heading_, .number = lines.number()};
    if (left.skip("0x")) line.own.guid = left.hex();
    const bool headless = left.skip("\"");
    if (headless) line.own.description = trimmed(left.untilLast("\""));
    takeLidAndPort(left, line.own);
    const auto state = cursor.until("==>");
    if (!left.ok() || !cursor.ok() || line.own.guid == 0) return false;
    // -l does not say which nodes are switches. Each port of an adapter has a GUID of its own.
    const bool morePorts =
        firstPort_.try_emplace(line.own.guid, line.own.port).first->second != line.own.port;
    if (headless && (morePorts || line.own.port > 2 || line.own.description.starts_with("MF0;"))) {
      switches_.insert(line.own.guid);
    }
    if (cursor.skip("[")) return cursor.rest().ends_with(')');
    if (cursor.skip("\"Port not available\"")) return true;

    if (cursor.skip("0x")) line.peer.guid = cursor.hex();
    takeLidAndPort(cursor, line.peer);
    cursor.expect("\"");
    line.peer.description = trimmed(cursor.untilLast("\""));
    line.speed = speedOfState(state);
    lines_.push_back(std::move(line));
    return cursor.ok() && cursor.rest().ends_with(')');
  }

  /// The peer's GUID is in the line that shows the same cable from there. LIDs alone would not do:
  /// they are all 0 until a subnet manager has run.
  void findPeers() {
    std::unordered_map<std::string, Guid> guids;
    for (const auto& line : lines_) {
      if (line.peer.guid != 0) continue;
      const auto found = guids.try_emplace(line.own.key() + line.peer.key(), line.own.guid).first;
      if (found->second != line.own.guid) {
        throw Error(fmt::format(
            "line {}: two nodes have the same LID and description; use iblinkinfo -l, which "
            "prints their GUIDs",
            line.number));
      }
    }
    for (auto& line : lines_) {
      if (line.peer.guid != 0) continue;
      const auto found = guids.find(line.peer.key() + line.own.key());
      if (found == guids.end()) {
        throw Error(fmt::format(
            "is cut off, or filtered: line {} shows a cable to port {} of {}, and there is "
            "nothing from that port; take the whole dump again",
            line.number, line.peer.port, printable(line.peer.description)));
      }
      line.peer.guid = found->second;
    }
  }

  SeenEnd add(const InfoEnd& end) {
    const bool isSwitch = switches_.contains(end.guid);
    return {.node = builder_.node(isSwitch, end.guid, end.description),
            .port = std::to_string(end.port),
            .guid = isSwitch ? 0 : end.guid};
  }

  Builder builder_;
  InfoEnd heading_;
  std::vector<InfoLine> lines_;  // Those with a cable.
  std::unordered_set<Guid> switches_;
  std::unordered_map<Guid, int> firstPort_;
};

}  // namespace

bool isLinkInfoLine(std::string_view line) {
  const auto at = line.find("==(");
  return at != std::string_view::npos && line.rfind(']', at) != std::string_view::npos;
}

Seen readLinkInfo(std::string_view text) {
  return LinkInfoReader().read(text);
}

}  // namespace rackform::cabling::dumps
