// The picture of each fabric, with the links that its last check found wrong.

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "cli/views/report_page.hpp"
#include "engine/base/text.hpp"

namespace rackform::cli::report {
namespace {

using cabling::Problem;
using fabric::Presence;

constexpr std::size_t kMostProblemRows = 100;

/// A row for each tier, with the hosts of a rack in one box and the cables between two boxes in
/// one line.
class FabricPicture {
 public:
  FabricPicture(const fabric::Design& design, const std::vector<Problem>& problems)
      : design_(design), problems_(problems) {
    arrange();
    mark();
  }

  Html draw() const {
    Html captions;
    constexpr std::array kCaptions{"Racks", "Leaves", "Spines", "Cores"};
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      if (rows_[row].empty()) continue;
      captions += html(R"(<text x="0" y="{}">{}</text>)", topOf(row) + 13, kCaptions.at(row));
    }
    return html(
        R"(<svg class=fabric viewBox="0 0 {} {}" role=img aria-label="The fabric, by tier">)"
        "{}{}{}{}</svg>\n",
        kWidth, topOf(0) + kBoxHeight + 2, captions, soundLinks(), faultyLinks(), boxes());
  }

 private:
  static constexpr double kWidth = 1016;
  static constexpr double kMargin = 48;
  static constexpr double kRowHeight = 104;
  static constexpr double kBoxHeight = 18;
  static constexpr std::size_t kMostLines = 2500;

  struct Box {
    std::string name;
    Presence presence = Presence::Room;
    std::size_t row = 0;
    double middle = 0;
    double width = 0;
    bool absent = false;
    bool concerned = false;
  };
  using Pair = std::pair<const Box*, const Box*>;

  static const std::string& boxName(const fabric::Node& node) {
    return node.rack.empty() ? node.name : node.rack;
  }

  double topOf(std::size_t row) const { return 2 + kRowHeight * double(topRow_ - row); }

  void arrange() {
    std::vector<const fabric::Node*> nodes;
    for (const auto& node : design_.nodes) {
      if (node.presence != Presence::Room) nodes.push_back(&node);
    }
    std::ranges::stable_sort(nodes, {}, [](const fabric::Node* node) {
      return std::tuple(node->pod, node->leafGroup, node->plane, node->rail);
    });
    for (const auto* node : nodes) {
      const auto row = static_cast<std::size_t>(node->tier);
      const auto [entry, fresh] = boxes_.try_emplace(boxName(*node), Box{boxName(*node), {}, row});
      entry->second.presence = std::max(entry->second.presence, node->presence);
      boxOf_[node->name] = &entry->second;
      if (fresh) rows_.at(row).push_back(&entry->second);
      topRow_ = std::max(topRow_, row);
    }
    for (const auto& row : rows_) {
      const double pitch = (kWidth - kMargin) / double(std::max<std::size_t>(1, row.size()));
      for (std::size_t at = 0; at < row.size(); ++at) {
        row[at]->middle = kMargin + pitch * (double(at) + 0.5);
        row[at]->width = std::min(pitch * 0.86, 120.0);
      }
    }
  }

  void mark() {
    std::map<cabling::NamedPort, std::size_t> numbers;
    for (std::size_t at = 0; at < problems_.size(); ++at) {
      for (const auto& port : problems_[at].ports) {
        numbers.emplace(port, at);
        const auto box = boxOf_.find(port.node);
        if (box == boxOf_.end()) continue;
        box->second->concerned = true;
        box->second->absent |= problems_[at].kind == Problem::Kind::AbsentSwitch &&
                               &port == &problems_[at].ports.front();
      }
    }
    for (const auto& cable : design_.cables) {
      if (design_.presenceOf(cable) == Presence::Room) continue;
      const auto& lower = design_.nodeAt(cable.lower).name;
      const auto& upper = design_.nodeAt(cable.upper).name;
      const Pair pair{boxOf_.at(lower), boxOf_.at(upper)};
      if (design_.presenceOf(cable) == Presence::Expected && known_.insert(pair).second) {
        links_.push_back(pair);
      }
      auto found = numbers.find({upper, cable.upper.port});
      if (found == numbers.end()) found = numbers.find({lower, cable.lower.port});
      if (found != numbers.end()) faults_.emplace_back(pair, found->second);
    }
  }

  Html segment(const Pair& pair) const {
    return html("M{} {}L{} {}", pair.first->middle, topOf(pair.first->row), pair.second->middle,
                topOf(pair.second->row) + kBoxHeight);
  }

  /// Of a large fabric, an even sample: more lines would only fill the picture.
  Html soundLinks() const {
    const std::size_t stride = (links_.size() / kMostLines) * 2 + 1;
    Html path;
    for (std::size_t at = 0; at < links_.size(); at += stride) path += segment(links_[at]);
    return html(R"(<path class=sound d="{}"/>)", path);
  }

  Html faultyLinks() const {
    Html lines;
    Html labels;
    std::set<std::size_t> labelled;
    std::set<Pair> drawn;
    for (const auto& [pair, number] : faults_) {
      if (drawn.size() < kMostLines && drawn.insert(pair).second) {
        lines += html(R"(<path class=faulty d="{}"><title>{}</title></path>)", segment(pair),
                      problems_[number].detail);
      }
      if (number >= kMostProblemRows || !labelled.insert(number).second) continue;
      const double along = 0.25 + 0.25 * double(number % 3);  // Neighbours do not cover each other.
      const double x = pair.first->middle + along * (pair.second->middle - pair.first->middle);
      const double y = topOf(pair.first->row) - along * (kRowHeight - kBoxHeight);
      labels += html(R"(<circle cx="{}" cy="{}" r="8"/><text class="mid number" x="{}" y="{}">)"
                     "{}</text>",
                     x, y, x, y + 3.5, number + 1);
    }
    return lines += labels;
  }

  Html boxes() const {
    constexpr double kLetterWidth = 5.6;
    Html all;
    for (const auto& [name, box] : boxes_) {
      const char* look = box.absent                          ? "absent"
                         : box.concerned                     ? "concerned"
                         : box.presence == Presence::Planned ? "untested"
                                                             : "node";
      const std::string label = box.absent ? "✕ " + name : name;
      all += html(R"(<g><rect class="{}" x="{}" y="{}" width="{}" height="{}"/><title>{}</title>)",
                  look, box.middle - box.width / 2, topOf(box.row), box.width, kBoxHeight, name);
      if (kLetterWidth * double(label.size()) < box.width) {
        all += html(R"(<text class=mid x="{}" y="{}">{}</text>)", box.middle, topOf(box.row) + 12.5,
                    label);
      }
      all += html("</g>");
    }
    return all;
  }

  const fabric::Design& design_;
  const std::vector<Problem>& problems_;
  std::map<std::string, Box> boxes_;
  std::map<std::string, Box*> boxOf_;  // By node.
  std::array<std::vector<Box*>, 4> rows_;
  std::size_t topRow_ = 0;
  std::set<Pair> known_;
  std::vector<Pair> links_;
  std::vector<std::pair<Pair, std::size_t>> faults_;  // With the place of its problem.
};

Html findingsLead(const cabling::FabricStanding& standing) {
  const auto& findings = standing.findings;
  if (!findings) return html("<p><span class=warn>? Its cables have not been checked.</span></p>");
  const auto count = findings->problems.size();
  const Html verdict = count > 0 ? html(R"(<span class="bad">✕ {}</span>)", many(count, "problem"))
                       : findings->gaps.empty()
                           ? html(R"(<span class="good">✓ No problem</span>)")
                           : html("<span class=warn>? No problem in what was verified</span>");
  Html lead = html("<p>{} at the check of {}{}.</p>", verdict, moment(findings->at),
                   findings->simulated ? ", which was simulated" : "");
  for (const auto& gap : findings->gaps) lead += html("<p class=note>{}</p>", printable(gap, 1000));
  return lead;
}

Html problemTable(const std::vector<Problem>& problems) {
  if (problems.empty()) return {};
  Html rows;
  for (std::size_t at = 0; at < std::min(problems.size(), kMostProblemRows); ++at) {
    const Problem& problem = problems[at];
    rows += html(
        "<tr><td class=n>{}</td><td class=name>{}</td><td class=why>{}</td>"
        "<td class=who>{}</td></tr>\n",
        at + 1, nameOf(problem.kind), problem.detail, namesOf(problem.hosts));
  }
  rows += rowsLeftOut(problems.size(), kMostProblemRows);
  return tableOf({">No.", "Kind", "What to do", "Trays concerned"}, rows);
}

}  // namespace

Html fabricsPart(const Summary& summary) {
  const std::vector<Problem> none;
  Html part;
  for (const auto& standing : summary.acceptance->fabrics) {
    const auto& problems = standing.findings ? standing.findings->problems : none;
    part += html("<article><h3>{}</h3>{}<figure>{}</figure>{}</article>\n", standing.name,
                 findingsLead(standing), FabricPicture(standing.design, problems).draw(),
                 problemTable(problems));
  }
  return part;
}

}  // namespace rackform::cli::report
