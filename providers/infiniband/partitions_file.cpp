#include "providers/infiniband/partitions_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "engine/base/error.hpp"
#include "engine/base/text.hpp"
#include "engine/domain/cabling/host_ports.hpp"

namespace rackform::infiniband {
namespace {

/// OpenSM reads a line into 4,096 bytes, and takes the rest for another.
constexpr std::size_t kLongestLine = 4093;

/// "NAME" or "NAME=VALUE".
struct Assignment {
  std::string_view name;
  std::optional<std::string_view> value;

  explicit Assignment(std::string_view text) : name(trimmed(text.substr(0, text.find('=')))) {
    if (const auto sign = text.find('='); sign != std::string_view::npos)
      value = trimmed(text.substr(sign + 1));
  }
};

/// OpenSM takes any beginning of a word for the word.
bool abbreviates(std::string_view given, std::string_view word) {
  return word.starts_with(given);
}

Membership membershipNamed(std::string_view word) {
  return abbreviates(word, "full") || abbreviates(word, "both") ? Membership::Full
                                                                : Membership::Limited;
}

/// As C spells it: hexadecimal only after "0x".
std::optional<std::uint64_t> numberSpelled(std::string_view text) {
  const std::string terminated(text);
  char* end = nullptr;
  const std::uint64_t number = std::strtoull(terminated.c_str(), &end, 0);
  return text.empty() || *end != '\0' ? std::nullopt : std::optional(number);
}

bool isEveryAdapter(std::string_view member) {
  return !member.empty() && abbreviates(member, "ALL_CAS");
}

bool isGroup(std::string_view item) {
  return Assignment(item).name == "mgid";
}

bool sameMembers(const PartitionTable& one, const PartitionTable& other) {
  return std::ranges::equal(one.partitions, other.partitions, [](const auto& a, const auto& b) {
    return a.first == b.first && a.second.members == b.second.members &&
           a.second.everyone == b.second.everyone;
  });
}

}  // namespace

class PartitionsFile::Reader {
 public:
  explicit Reader(PartitionsFile& file) : file_(file) {}

  void read(std::string_view text) {
    for (int number = 1; !text.empty(); ++number) {
      const auto line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
      text.remove_prefix(line.size());
      try {
        readLine(line);
      } catch (const Error& error) {
        throw Error(fmt::format("line {} {}", number, error.what()));
      }
    }
    if (open_) throw Error("its last rule has no ';'");
  }

 private:
  void readLine(std::string_view line) {
    const auto hash = std::min(line.find('#'), line.size());
    const auto comment = trimmed(line.substr(hash));
    std::string_view code = line.substr(0, hash);
    if (line.size() > kLongestLine) throw Error("is too long");
    if (std::ranges::any_of(code,
                            [](unsigned char c) { return c < ' ' && c != '\t' && c != '\n'; }))
      throw Error("has a carriage return or another control character");
    if (trimmed(code).empty()) {
      (open_ ? file_.rules_.back().source : file_.after_) += line;
      if (open_ && !comment.empty())
        file_.rules_.back().items.push_back({"", std::string(comment)});
      return;
    }
    while (!trimmed(code).empty()) {
      const auto end = std::min(code.find(';'), code.size());
      if (trimmed(code.substr(0, end)).empty()) throw Error("has a ';' with no member before it");
      readPart(code.substr(0, end));
      open_ = end == code.size();
      file_.rules_.back().source += code.substr(0, end + 1);
      code.remove_prefix(open_ ? end : end + 1);
    }
    Rule& rule = file_.rules_.back();
    rule.source.append(code).append(line.substr(hash));
    if (comment.empty()) return;
    if (rule.items.empty() || !rule.items.back().comment.empty()) rule.items.emplace_back();
    rule.items.back().comment = comment;
  }

  /// What one line holds of one rule.
  void readPart(std::string_view part) {
    if (!open_) {
      const auto colon = part.find(':');
      if (colon == std::string_view::npos) throw Error("starts a rule and has no ':'");
      file_.rules_.push_back(ruleWith(trimmed(part.substr(0, colon))));
      file_.rules_.back().before = std::exchange(file_.after_, {});
      part.remove_prefix(colon + 1);
    }
    auto& items = file_.rules_.back().items;
    while (!trimmed(part).empty()) {
      const auto end = isGroup(part) ? part.size() : std::min(part.find(','), part.size());
      const auto item = trimmed(part.substr(0, end));
      if (!item.empty()) items.push_back({.text = std::string(item), .port = portOf(item)});
      part.remove_prefix(std::min(end + 1, part.size()));
    }
  }

  /// 0 for a keyword.
  static Guid portOf(std::string_view item) {
    const auto name = Assignment(item).name;
    for (const auto* word : {"NONE", "SELF", "ALL_CAS", "ALL_SWITCHES", "ALL_ROUTERS"}) {
      if (abbreviates(name, word) || isGroup(item)) return 0;
    }
    const Guid port = numberSpelled(name).value_or(0);
    if (port == 0) throw Error(fmt::format("has '{}' for a port's GUID", printable(name, 40)));
    return port;
  }

  PartitionsFile& file_;
  bool open_ = false;
};

PartitionsFile::PartitionsFile(std::string_view text) {
  Reader(*this).read(text);
  if (!rules_.empty()) return;
  if (!after_.empty() && !after_.ends_with('\n')) after_ += '\n';
  Reader(*this).read(kOpenFabric);
}

PartitionsFile::Rule PartitionsFile::ruleWith(std::string_view head) {
  Rule rule{.head = std::string(head)};
  const auto words = split(head, ',');
  Assignment title(words.empty() ? std::string_view() : std::string_view(words.front()));
  if (!title.value && !title.name.empty() && title.name[0] >= '0' && title.name[0] <= '9')
    title.value = title.name;
  if (title.value) {
    const auto number = numberSpelled(*title.value);
    if (!number) throw Error(fmt::format("has '{}' for a key", printable(*title.value, 40)));
    rule.key = static_cast<PKey>(*number & kDefaultPKey);
  } else if (title.name == "Default") {
    rule.key = kDefaultPKey;
  }
  for (std::size_t at = 1; at < words.size(); ++at) {
    const Assignment flag(words[at]);
    if (flag.name == "indx0") rule.first = true;
    if (flag.name == "defmember" && flag.value) rule.usual = membershipNamed(*flag.value);
  }
  return rule;
}

std::string PartitionsFile::headFor(const std::string& name, PKey key) {
  return fmt::format("{}={},indx0,ipoib,defmember=full", name, pkeyText(key));
}

PartitionTable PartitionsFile::table() const {
  PartitionTable table;
  table.partitions[kDefaultPKey].everyone = Membership::Limited;  // Once there is a file.
  for (const Rule& rule : rules_) {
    if (rule.key == 0) continue;
    Partition& partition = table.partitions[rule.key];
    for (const Item& item : rule.items) {
      const Assignment member(item.text);
      const auto membership = member.value ? membershipNamed(*member.value) : rule.usual;
      if (item.port != 0) partition.members[item.port] = {membership, rule.first};
      if (!isEveryAdapter(member.name)) continue;
      partition.everyone = membership;
      for (auto& earlier : partition.members) earlier.second.membership = membership;
    }
  }
  return table;
}

void PartitionsFile::apply(const std::vector<Edit>& edits) {
  std::map<PKey, Guids> leaving;
  for (const Edit& edit : edits) {
    for (const auto& [key, ports] : edit.leaving) leaving[key].insert(ports.begin(), ports.end());
    leaving[edit.key].insert(edit.joining.begin(), edit.joining.end());  // So none is there twice.
  }
  for (Rule& rule : rules_) {
    const Guids& gone = leaving[rule.key];
    if (std::erase_if(rule.items, [&](const Item& item) { return gone.contains(item.port); }) > 0)
      rule.source.clear();
  }
  for (const Edit& edit : edits) {
    if (!edit.joining.empty()) join(edit);
    if (edit.defaultMembership) setDefault(*edit.defaultMembership);
  }
}

/// Rules with one key merge, and the last has the last word.
void PartitionsFile::join(const Edit& edit) {
  auto rule = std::find_if(rules_.rbegin(), rules_.rend(),
                           [&](const Rule& one) { return one.key == edit.key; });
  if (rule == rules_.rend() || !rule->first) {
    rules_.push_back(ruleWith(headFor(edit.name, edit.key)));
    rule = rules_.rbegin();
    rule->before = std::exchange(after_, {}) + "\n";
  }
  rule->source.clear();
  for (const Guid port : edit.joining) {
    const auto* suffix = rule->usual == Membership::Full ? "" : "=full";
    rule->items.push_back({cabling::guidText(port) + suffix, "# " + edit.device, port});
  }
}

/// Ports that are named keep their membership, and so ALL comes before them.
void PartitionsFile::setDefault(Membership membership) {
  if (std::ranges::count(rules_, kDefaultPKey, &Rule::key) == 0)
    rules_.insert(rules_.begin(), ruleWith("Default=0x7fff,ipoib"));
  bool earliest = true;
  for (Rule& rule : rules_) {
    if (rule.key != kDefaultPKey) continue;
    const auto erased = std::erase_if(rule.items, [](const Item& item) {
      const auto name = Assignment(item.text).name;
      return isEveryAdapter(name) || name == "SELF";
    });
    if (erased > 0 || earliest) rule.source.clear();
    if (!std::exchange(earliest, false)) continue;
    rule.items.insert(rule.items.begin(),
                      {{fmt::format("ALL={}", nameOf(membership))}, {"SELF=full"}});
  }
}

/// A member to a line, and the ';' on a line with one.
std::string PartitionsFile::textOf(const Rule& rule) {
  auto items = rule.items;
  std::erase_if(items, [](const Item& item) { return item.text == "NONE"; });
  if (items.empty() || items.back().text.empty() || isGroup(items.back().text))
    items.push_back({"NONE"});
  std::string text = rule.head + " :\n";
  for (const Item& item : items) {
    const bool bare = item.text.empty() || isGroup(item.text);
    text += "  " + item.text + (&item == &items.back() ? " ;" : (bare ? "" : ","));
    text += (item.comment.empty() || item.text.empty() ? "" : " ") + item.comment + "\n";
  }
  return text;
}

std::string PartitionsFile::text() const {
  std::string text;
  for (const Rule& rule : rules_)
    text += rule.before + (rule.source.empty() ? textOf(rule) : rule.source);
  text += after_;
  if (!sameMembers(PartitionsFile(text).table(), table()))
    throw Error("the partitions that were to be written do not read back as they were meant");
  return text;
}

}  // namespace rackform::infiniband
