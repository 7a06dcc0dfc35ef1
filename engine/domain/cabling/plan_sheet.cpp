#include "engine/domain/cabling/plan_sheet.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "engine/base/text.hpp"
#include "engine/domain/cabling/pattern_graph.hpp"
#include "engine/domain/cabling/plan_sheet_rows.hpp"
#include "engine/domain/delivery/vocabulary.hpp"

namespace rackform::cabling {
namespace plans {
namespace {

using fabric::Tier;

/// A port's label as its letters and its numbers: "Blade 1_Port 1/7" is "bladeport", 1, 1, 7.
struct PortLabel {
  explicit PortLabel(const std::string& port) : capital(port.starts_with('P')) {
    const inference::NumberedName parts(port);
    letters = delivery::squashed(joined(parts.words, ""));
    for (const auto& digits : parts.numbers) {
      numbers.push_back(digits.size() <= 6 ? std::stoi(digits) : 0);
    }
    // A column of numbers that was formatted as 21.0.
    if (numbers.size() == 2 && numbers[1] == 0 &&
        (parts.words[1] == "." || parts.words[1] == ",")) {
      numbers.pop_back();
    }
  }

  bool isNumber() const {
    return numbers.size() == 1 &&
           (letters.empty() || letters == "port" || (letters == "p" && capital));
  }
  /// Not "sw3p2", which is InfiniBand's.
  bool isEthernet() const {
    return (letters == "swp" && numbers.size() == 1) || letters == "swps" || letters == "ethernet";
  }
  bool isOfDirector() const {
    return numbers.size() == 3 && (letters == "bladeport" || letters == "lu");
  }

  /// The number that an InfiniBand switch reports for "1/21", and for the second port of the third
  /// cage: "3/2", "1/3/2" or "sw3p2".
  std::optional<int> numberOnPanel() const {
    constexpr std::array kWords{"", "port", "ib", "swp", "cageport"};
    if (std::ranges::count(kWords, letters) == 0 || numbers.size() < 2) return std::nullopt;
    if (numbers.size() > 3 || (numbers.size() == 3 && numbers[0] != 1)) return std::nullopt;
    const int cage = numbers[numbers.size() - 2];
    const int part = numbers.back();
    if (cage == 1 && numbers.size() == 2) return part;
    return cage > 0 && (part == 1 || part == 2) ? std::optional(2 * (cage - 1) + part)
                                                : std::nullopt;
  }

  bool capital;  // "P1" is a number, and "p1" a BlueField's interface.
  std::string letters;
  std::vector<int> numbers;
};

/// A director is a switch for each chip of its blades, as a dump shows it.
void normalisePort(RowEnd& end, fabric::Medium medium) {
  if (end.tier == Tier::Host) return;
  const PortLabel label(end.port);
  const auto onPanel = medium == fabric::Medium::InfiniBand ? label.numberOnPanel() : std::nullopt;
  if (label.isNumber()) {
    end.port = std::to_string(label.numbers[0]);
  } else if (label.isOfDirector()) {
    end.device += fmt::format("/L{:02}/U{}", label.numbers[0], label.numbers[1]);
    end.port = std::to_string(label.numbers[2]);
    end.isSwitch = true;
  } else if (onPanel) {
    end.port = std::to_string(*onPanel);
    end.isSwitch = true;
  } else if (label.isEthernet()) {
    if (label.letters.starts_with("swp")) end.port = lowercase(end.port);
    end.isSwitch = true;
  }
}

/// A name that has the same ports in several racks, as "Server 1" does, is several devices. One
/// port alone is more likely a slip, and is refused later.
void tellNamesakesApart(std::vector<Row>& rows) {
  using Places = std::vector<std::pair<std::string, std::vector<RowEnd*>>>;
  std::unordered_map<std::string, Places> byName;
  std::unordered_map<std::string, std::size_t> placeIndex;
  for (auto& row : rows) {
    for (auto& end : row.ends) {
      if (end.place.empty()) continue;
      const auto name = lowercase(end.device);
      auto& places = byName[name];
      const auto at =
          placeIndex.try_emplace(name + '\n' + lowercase(end.place), places.size()).first->second;
      if (at == places.size())
        places.emplace_back(printable(end.place, 60), std::vector<RowEnd*>());
      places[at].second.push_back(&end);
    }
  }
  for (const auto& [name, places] : byName) {
    if (places.size() < 2) continue;
    std::set<std::string> ports;
    for (const auto& [place, ends] : places) {
      const auto again = std::size_t(std::ranges::count_if(
          ends, [&](const RowEnd* end) { return ports.contains(end->port); }));
      const bool another = 2 * again > ends.size() && (again > 1 || places.size() > 2);
      for (RowEnd* end : ends) {
        if (another) end->device += " (" + place + ")";
        if (!another) ports.insert(end->port);
      }
    }
  }
}

bool isNamedLikeASwitch(const std::string& name) {
  const auto lower = lowercase(name);
  return lower.starts_with("sw") ||
         std::ranges::any_of(
             std::array{"leaf", "spine", "core", "switch", "-sw"},
             [&](const char* word) { return lower.find(word) != std::string::npos; });
}

class PlanBuilder {
 public:
  PlanBuilder(fabric::Medium medium, std::vector<Diagnostic>& mistakes)
      : design_{.medium = medium}, mistakes_(mistakes) {}

  void add(const Row& row) {
    const std::array ends{endOf(row.ends[0]), endOf(row.ends[1])};
    for (const auto& end : ends) clues_[std::size_t(end.node)].planned &= row.status == "planned";
    tellsStatus_ = tellsStatus_ || row.status == "expected";
    std::array<const Row*, 2> earlier{};
    bool reversed = true;  // Some plans list each cable from both of its ends.
    for (std::size_t at = 0; at < 2; ++at) {
      const auto key = fmt::format("{} {}", ends.at(at).node, lowercase(ends.at(at).port));
      const auto [found, added] = uses_.try_emplace(key, &row, at);
      reversed = reversed && !added && found->second.second != at;
      if (!added) earlier.at(at) = found->second.first;
    }
    if (earlier[0] == nullptr && earlier[1] == nullptr) {
      design_.cables.push_back({ends[0], ends[1], row.gbps, row.rail, row.plane, row.address});
    } else if (!reversed || earlier[0] != earlier[1]) {
      const std::size_t at = earlier[0] != nullptr ? 0 : 1;
      const Row& first = *earlier.at(at);
      mistakes_.push_back(
          {{row.sheet->name, row.line, row.ends.at(at).column},
           fmt::format("port {} of {} is used twice: in row {}, and in row {}{}", ends.at(at).port,
                       row.ends.at(at).device, row.line, first.line,
                       first.sheet == row.sheet ? "" : " of " + first.sheet->name)});
    }
  }

  fabric::Design finish() {
    countFromOne(&fabric::Cable::rail);
    countFromOne(&fabric::Cable::plane);
    std::vector<bool> tiered;
    const auto hosts = findHosts();
    for (std::size_t node = 0; node < clues_.size(); ++node) {
      design_.nodes[node].tier = clues_[node].tier.value_or(hosts[node] ? Tier::Host : Tier::Leaf);
      if (tellsStatus_ && clues_[node].planned)
        design_.nodes[node].presence = fabric::Presence::Planned;
      tiered.push_back(clues_[node].tier.has_value());
    }
    findStructure(design_, tiered);
    return std::move(design_);
  }

 private:
  struct Clues {
    std::optional<Tier> tier;
    bool isSwitch = false;
    bool hasNamedPorts = false;  // Such as mlx5_0 or eth2.
    bool planned = true;         // So are all its cables.
    int highestPort = 0;
    int cables = 0;

    bool isHost() const { return tier ? tier == Tier::Host : !isSwitch && hasNamedPorts; }
  };

  fabric::End endOf(const RowEnd& end) {
    const auto [found, added] = nodes_.try_emplace(lowercase(end.device), int(clues_.size()));
    if (added) {
      design_.nodes.push_back({.name = end.device});
      clues_.emplace_back();
    }
    Clues& clues = clues_[std::size_t(found->second)];
    if (!clues.tier) clues.tier = end.tier;
    const PortLabel label(end.port);
    const bool slotted = end.port.find('/') != std::string::npos && label.letters != "hca";
    clues.isSwitch = clues.isSwitch || end.isSwitch || slotted;
    clues.hasNamedPorts = clues.hasNamedPorts || !label.isNumber();
    if (label.isNumber()) clues.highestPort = std::max(clues.highestPort, label.numbers[0]);
    ++clues.cables;
    return {found->second, end.port};
  }

  /// A device whose ports are bare numbers is a host if it has few, on switches that have more.
  std::vector<bool> findHosts() const {
    constexpr int kMostHostPorts = 16;
    std::vector<bool> servesHosts(clues_.size());
    const auto eachWay = [&](const auto& visit) {
      for (const auto& cable : design_.cables) {
        visit(std::size_t(cable.lower.node), std::size_t(cable.upper.node));
        visit(std::size_t(cable.upper.node), std::size_t(cable.lower.node));
      }
    };
    eachWay([&](std::size_t own, std::size_t peer) {
      if (clues_[peer].isHost()) servesHosts[own] = true;
    });
    std::vector<bool> hosts(clues_.size());
    for (std::size_t node = 0; node < clues_.size(); ++node) {
      const Clues& own = clues_[node];
      hosts[node] = !own.isSwitch && own.highestPort <= kMostHostPorts && !servesHosts[node] &&
                    !isNamedLikeASwitch(design_.nodes[node].name);
    }
    eachWay([&](std::size_t own, std::size_t peer) {
      const bool busier =
          clues_[peer].cables > clues_[own].cables || isNamedLikeASwitch(design_.nodes[peer].name);
      if (!busier || servesHosts[peer]) hosts[own] = false;
    });
    // A small spine looks the same, but is on the sheet's other side.
    int balance = 0;
    for (const auto& cable : design_.cables) {
      balance +=
          int(hosts[std::size_t(cable.lower.node)]) - int(hosts[std::size_t(cable.upper.node)]);
    }
    for (const auto& cable : design_.cables) {
      hosts[std::size_t(balance >= 0 ? cable.upper.node : cable.lower.node)] = false;
    }
    for (std::size_t node = 0; node < clues_.size(); ++node) {
      if (clues_[node].isHost()) hosts[node] = true;
    }
    return hosts;
  }

  void countFromOne(int fabric::Cable::* field) {
    constexpr int kMost = 64;
    const int shift = std::ranges::count(design_.cables, 0, field) > 0 ? 1 : 0;
    for (auto& cable : design_.cables) {
      cable.*field = cable.*field < 0 || cable.*field > kMost ? 0 : cable.*field + shift;
    }
  }

  fabric::Design design_;
  std::vector<Diagnostic>& mistakes_;
  std::unordered_map<std::string, int> nodes_;
  std::vector<Clues> clues_;
  bool tellsStatus_ = false;  // Other tools call every cable planned until it has been checked.
  std::unordered_map<std::string, std::pair<const Row*, std::size_t>> uses_;  // And which end.
};

}  // namespace
}  // namespace plans

fabric::Design readPlan(const std::vector<Sheet>& sheets) {
  std::vector<plans::Row> rows;
  std::vector<Diagnostic> mistakes;
  for (const auto& sheet : sheets) plans::readRows(sheet, rows, mistakes);
  const bool ethernet = std::ranges::any_of(rows, [](const plans::Row& row) {
    return plans::PortLabel(row.ends[0].port).isEthernet() ||
           plans::PortLabel(row.ends[1].port).isEthernet();
  });
  const auto medium = ethernet ? fabric::Medium::Ethernet : fabric::Medium::InfiniBand;
  for (auto& row : rows) {
    for (auto& end : row.ends) plans::normalisePort(end, medium);
  }
  plans::tellNamesakesApart(rows);
  plans::PlanBuilder builder(medium, mistakes);
  for (const auto& row : rows) builder.add(row);
  if (mistakes.empty()) return builder.finish();
  std::ranges::stable_sort(mistakes, {}, [](const Diagnostic& one) {
    return std::tie(one.position.file, one.position.line);
  });
  throw InvalidInput(std::move(mistakes));
}

}  // namespace rackform::cabling
