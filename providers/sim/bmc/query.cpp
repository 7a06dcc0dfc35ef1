// Paging and $expand, with the faults that spoil them.

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "engine/base/text.hpp"
#include "providers/sim/bmc/router.hpp"

namespace rackform::sim {
namespace {

constexpr std::size_t kMaxExpandLevels = 6;
constexpr std::size_t kMaxExpandedResources = 2000;
constexpr std::size_t kFaultyPageSize = 5;
constexpr std::size_t kLogPageSize = 25;

struct Query {
  char expand = 0;  // '.' follows links outside "Links", '~' those inside, and '*' both.
  std::size_t levels = 1;
  std::size_t skip = 0;
  std::optional<std::size_t> top;
};

Refusal badQuery(int status, const std::string& parameter) {
  return refusal(status, "QueryParameterValueFormatError", "Cannot honour " + parameter + '.',
                 {parameter});
}

std::string percentDecoded(std::string_view text) {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    unsigned char byte = 0;
    const char* digits = text.data() + at + 1;
    const bool escaped = text[at] == '%' && at + 2 < text.size() &&
                         std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    decoded += escaped ? static_cast<char>(byte) : text[at];
    if (escaped) at += 2;
  }
  return decoded;
}

std::size_t countIn(const std::string& parameter) {
  const std::string digits = parameter.substr(parameter.find('=') + 1);
  std::uint32_t count = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), count);
  if (error != std::errc() || *end != '\0') throw badQuery(400, parameter);
  return count;
}

void parseExpand(const std::string& parameter, Query& query) {
  const std::string value = parameter.substr(parameter.find('=') + 1);
  if (value.find_first_of(".*~") != 0) throw badQuery(400, parameter);
  query.expand = value.front();
  query.levels = 0;
  for (std::size_t levels = 1; levels <= kMaxExpandLevels; ++levels) {
    if (value.substr(1) == fmt::format("($levels={})", levels)) query.levels = levels;
  }
  if (value.size() == 1) query.levels = 1;
  if (query.levels == 0) throw badQuery(400, parameter);
}

Query parseQuery(const Machine& machine, std::string_view parameters) {
  const bool expands = machine.profile().expands && !machine.has(Trap::NoExpand);
  Query query;
  for (const auto& raw : split(parameters, '&')) {
    const std::string parameter = percentDecoded(raw);
    if (expands && parameter.starts_with("$expand=")) {
      parseExpand(parameter, query);
    } else if (parameter.starts_with("$skip=")) {
      query.skip = countIn(parameter);
    } else if (parameter.starts_with("$top=")) {
      query.top = countIn(parameter);
    } else if (parameter.starts_with('$')) {
      throw badQuery(501, parameter);
    }
  }
  return query;
}

void cutPage(const Machine& machine, const Query& query, json::object& body) {
  json::value* listed = body.if_contains("Members");
  if (listed == nullptr) return;
  json::array& members = listed->as_array();
  const bool endless = machine.has(Trap::EndlessPages);
  const std::size_t total = members.size();
  const std::size_t first = endless ? 0 : std::min(query.skip, total);
  const bool log = body.at("@odata.type").as_string().starts_with("#LogEntry");
  const std::size_t usual = log ? kLogPageSize : total;
  const std::size_t size = query.top.value_or(machine.has(Trap::Paged) ? kFaultyPageSize : usual);
  const std::size_t last = std::min(first + size, total);
  members.erase(members.begin() + last, members.end());
  members.erase(members.begin(), members.begin() + first);

  if (machine.has(Trap::ForeignLink)) {
    for (auto& member : members) {
      member = {{"@odata.id", "http://127.0.0.1:9" + JsonView(member)["@odata.id"].text()}};
    }
  }
  if (endless || (last < total && !query.top)) {
    std::string next = fmt::format("{}?$skip={}", body.at("@odata.id").as_string().c_str(),
                                   endless ? query.skip + total + 1 : last);
    if (query.expand != 0)
      next += fmt::format("&$expand={}($levels={})", query.expand, query.levels);
    body["Members@odata.nextLink"] = next;
  }
}

class Expansion {
 public:
  Expansion(const Call& call, char mode) : call_(call), mode_(mode) {}

  void expandIn(json::object& object, std::size_t levels, bool inLinks) {
    for (auto& member : object) expand(member.value(), levels, inLinks || member.key() == "Links");
  }

 private:
  void expand(json::value& value, std::size_t levels, bool inLinks) {
    if (auto* array = value.if_array()) {
      for (auto& item : *array) expand(item, levels, inLinks);
    }
    auto* object = value.if_object();
    if (object == nullptr) return;
    if (object->size() != 1 || !object->contains("@odata.id")) {
      return expandIn(*object, levels, inLinks);
    }
    const auto path = pathOf(JsonView(value)["@odata.id"].view());
    if (!path || mode_ == (inLinks ? '.' : '~')) return;
    if (++count_ > kMaxExpandedResources) {
      throw refusal(507, "InsufficientStorage", "The expansion is too large.");
    }
    if (inlineResource(*path, *object) && levels > 1) expandIn(*object, levels - 1, false);
  }

  /// What cannot be read stays a link.
  bool inlineResource(const std::string& path, json::object& link) const {
    Call inner = call_;
    inner.path = path;
    try {
      link = dispatch(std::move(inner), "GET").body;
    } catch (const Refusal&) {
      return false;
    }
    cutPage(call_.machine, {}, link);
    if (call_.machine.has(Trap::BadExpand) || call_.machine.profile().ami) {
      for (const char* field : {"Version", "SerialNumber", "DetectorState", "DisplayName"}) {
        link.erase(field);
      }
    }
    return true;
  }

  const Call& call_;
  char mode_;
  std::size_t count_ = 0;
};

}  // namespace

Reply query(const Call& call, std::string_view parameters) {
  const Query parsed = parseQuery(call.machine, parameters);
  Reply reply = dispatch(call, "GET");
  if (reply.status != 200) return reply;
  reply.headers["ETag"] = (call.machine.has(Trap::NeedsEtag) ? "W/" : "") + entityTag(reply.body);
  cutPage(call.machine, parsed, reply.body);
  // What can be read without a full login must not lead to what cannot.
  if (parsed.expand != 0 && call.user && !call.user->mustChangePassword) {
    Expansion(call, parsed.expand).expandIn(reply.body, parsed.levels, false);
  }
  return reply;
}

}  // namespace rackform::sim
