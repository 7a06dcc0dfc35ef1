#include "engine/domain/cabling/dump.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "engine/base/error.hpp"
#include "engine/base/text.hpp"
#include "engine/config/decode.hpp"
#include "engine/domain/cabling/dump_json.hpp"
#include "engine/domain/cabling/dump_lines.hpp"

namespace rackform::cabling {
namespace dumps {
namespace {

constexpr const char* kNoDump =
    "is not the output of ibnetdiscover or iblinkinfo, nor UFM's links or LLDP neighbours as JSON";

/// A prompt such as "[root@ufm ~]#" does not.
bool opensJson(std::string_view line) {
  Cursor cursor(line);
  const bool list = cursor.skip("[");
  if (cursor.skip("{")) return cursor.skip("\"") || cursor.skip("}") || cursor.rest().empty();
  return list && (cursor.skip("]") || cursor.rest().empty());
}

/// Takes the document that `text` starts with.
json::value takeJson(std::string_view& text) {
  json::stream_parser parser({}, {.max_depth = 64, .allow_invalid_utf8 = true});
  json::error_code error;
  text.remove_prefix(parser.write_some(text.data(), text.size(), error));
  if (!error && parser.done()) return parser.release();
  throw Error(trimmed(text).empty() || !error
                  ? "is cut off: its JSON does not end; take the whole dump again"
                  : fmt::format("is cut off, or damaged: its JSON breaks at \"{}\"",
                                printable(text.substr(0, text.find('\n')), 40)));
}

Seen readJson(JsonView document, const std::string& device) {
  if (isUfmLinks(document)) return readUfmLinks(document);
  if (isNetqGraph(document)) return readNetqGraph(document);
  if (isNeighbours(document)) return readNeighbours(document, device);
  const auto& answers = document.members();
  if (std::ranges::none_of(answers, [](const auto& one) { return isNeighbours(one.value()); })) {
    throw Error(document.value()->is_array() && document.items().empty() ? "lists no cables"
                                                                         : kNoDump);
  }
  std::vector<Seen> parts;
  for (const auto& answer : answers) {
    // An error in an answer's place must not read as a switch with no cables.
    if (!isNeighbours(answer.value()) && answer.value() != json::object()) {
      throw Error(fmt::format("has no interfaces under \"{}\"", printable(answer.key(), 100)));
    }
    parts.push_back(readNeighbours(answer.value(), printable(answer.key())));
  }
  return merged(std::move(parts));
}

/// "leaf01" of "cumulus@leaf01:mgmt:~$ nv show ...". Empty if the line is no prompt.
std::string_view hostOfPrompt(std::string_view line) {
  Cursor cursor(line);
  const auto user = cursor.until("@");
  const auto host = cursor.until(":");
  cursor.until(line.find('$') != std::string_view::npos ? "$" : "#");
  const auto isWord = [](std::string_view text) { return text.find(' ') == std::string::npos; };
  return cursor.ok() && isWord(user) && isWord(host) ? host : "";
}

Seen readAnyDump(std::string_view text, const std::string& source) {
  std::vector<Seen> documents;
  std::string device = printable(std::filesystem::path(source).stem().string());
  for (Lines lines(text); lines.next();) {
    const auto line = lines.line();
    if (opensJson(line)) {
      auto rest = text.substr(std::size_t(line.data() - text.data()));
      documents.push_back(readJson(takeJson(rest), device));
      lines = Lines(rest);
    } else if (const auto host = hostOfPrompt(line); !host.empty()) {
      device = printable(host);
    } else if (documents.empty()) {
      if (isTopologyLine(line)) return readTopology(text);
      if (isPortsLine(line)) return readPorts(text);
      if (isLinkInfoLine(line)) return readLinkInfo(text);
    }
  }
  if (documents.empty()) throw Error(trimmed(text).empty() ? "is empty" : kNoDump);
  return merged(std::move(documents));
}

}  // namespace
}  // namespace dumps

Seen readDump(std::string_view text, const std::string& source) {
  try {
    Seen seen = dumps::readAnyDump(config::decodeText(text), source);
    if (seen.links.empty() && seen.medium == fabric::Medium::InfiniBand) {
      throw Error("lists no cables: it is cut off, or was taken from a port that is down");
    }
    return seen;
  } catch (const Error& error) {
    throw Error(source + ": " + error.what());
  }
}

Seen readNvueNeighbours(std::string_view text, const std::string& switchName) {
  try {
    const auto document = dumps::takeJson(text);
    if (!document.is_object()) throw Error("is not a list of interfaces");
    return dumps::readNeighbours(document, switchName);
  } catch (const Error& error) {
    throw Error(fmt::format("the answer of {} {}", switchName, error.what()));
  }
}

}  // namespace rackform::cabling
