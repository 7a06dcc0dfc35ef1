// A group that has fewer leaves than there are rails. The others' names tell what it lacks.

#include <fmt/format.h>

#include <set>

#include "engine/base/text.hpp"
#include "engine/domain/cabling/pattern_graph.hpp"

namespace rackform::cabling::inference {
namespace {

/// The names that `group` lacks, if its own differ from each other as those of `model` do.
std::vector<std::string> namesLacking(const Graph& graph, const LeafSet& group,
                                      const LeafSet& model) {
  const NumberedName first(graph.switches[model.leaves.front()].name);
  const NumberedName own(graph.switches[group.leaves.front()].name);
  if (own.numbers.size() != first.numbers.size()) return {};
  std::vector<NumberedName> others;
  std::set<Index> varying;
  for (const Index leaf : model.leaves) {
    const auto& name = others.emplace_back(graph.switches[leaf].name);
    if (name.words != first.words) return {};
    for (Index at = 0; at < name.numbers.size(); ++at) {
      if (name.numbers[at] != first.numbers[at]) varying.insert(at);
    }
  }
  std::set<std::string> names;
  for (const auto& other : others) {
    NumberedName name = own;
    for (const Index at : varying) name.numbers[at] = other.numbers[at];
    names.insert(name.text());
  }
  for (const Index leaf : group.leaves) {
    if (names.erase(graph.switches[leaf].name) == 0) return {};
  }
  return {names.begin(), names.end()};
}

class AbsentLeaves {
 public:
  AbsentLeaves(const Graph& graph, Pattern& pattern) : graph_(graph), pattern_(pattern) {
    for (const auto& own : graph.switches) byName_[own.name] = &own;
  }

  void checkGroups(const Rails& rails) {
    const auto whole = [&](const LeafSet& group) { return group.leaves.size() == rails.count; };
    const auto model = std::ranges::find_if(rails.groups, whole);
    if (model == rails.groups.end()) return;
    std::set<Index> grouped;
    for (const auto& group : rails.groups) grouped.insert(group.leaves.begin(), group.leaves.end());
    const int usual = graph_.switches[model->leaves.front()].hosts;
    // Such a leaf may be the one that a group seems to lack.
    const bool unplaced = std::ranges::any_of(graph_.atLevel(1), [&](Index leaf) {
      const Switch& own = graph_.switches[leaf];
      return !grouped.contains(leaf) && (own.hosts == 0 || 2 * own.hosts > usual);
    });
    for (const auto& group : rails.groups) {
      const Switch& first = graph_.switches[group.leaves.front()];
      // A few hosts on a few leaves are no rack.
      const bool small = 2 * group.leaves.size() <= rails.count && 2 * first.hosts <= usual;
      if (group.leaves.size() >= rails.count || small) continue;
      const auto why = fmt::format("the hosts of {} are on {} of the {} rails", first.name,
                                   group.leaves.size(), rails.count);
      const auto names = namesLacking(graph_, group, *model);
      for (const auto& name : names) reportNamed(name, why, group.hosts);
      if (!names.empty() || unplaced) continue;
      pattern_.problems.push_back(
          {.kind = Problem::Kind::AbsentSwitch,
           .detail = fmt::format("check the power and uplinks of the other leaves in the group of "
                                 "{}: {} absent, and its hosts are on {} of the {} rails",
                                 first.name,
                                 rails.count - group.leaves.size() == 1 ? "one is" : "some are",
                                 group.leaves.size(), rails.count),
           .ports = {{first.name, ""}},
           .hosts = group.hosts});
    }
  }

  /// Where hosts have no names: a hole in the table that the last two numbers of the leaves'
  /// names make, in a row and a column that are mostly there.
  void checkNames() {
    std::map<std::string, std::map<std::string, NumberedName>> columns;
    std::map<std::string, std::size_t> rows;
    for (const Index leaf : graph_.atLevel(1)) {
      const NumberedName name(graph_.switches[leaf].name);
      if (name.numbers.size() < 2) continue;
      const auto& row = name.numbers[name.numbers.size() - 2];
      if (columns[name.numbers.back()].try_emplace(row, name).second) ++rows[row];
    }
    for (const auto& [column, cells] : columns) {
      if (2 * cells.size() <= rows.size()) continue;
      for (const auto& [row, count] : rows) {
        if (cells.contains(row) || count + 1 != columns.size() || count < 2) continue;
        NumberedName name = cells.begin()->second;
        name.numbers[name.numbers.size() - 2] = row;
        reportNamed(name.text(), "the names of the other leaves leave room for it", {});
      }
    }
  }

 private:
  void reportNamed(const std::string& name, const std::string& why,
                   const std::vector<std::string>& hosts) {
    const auto present = byName_.find(name);
    const bool absent = present == byName_.end();
    if (!absent && (present->second->hosts > 0 || !present->second->whole)) return;
    pattern_.problems.push_back(
        {.kind = absent ? Problem::Kind::AbsentSwitch : Problem::Kind::Missing,
         .detail = absent ? fmt::format("check the power and uplinks of {}: it is absent, and {}",
                                        name, why)
                          : fmt::format("connect the hosts to {}: it has none, and {}", name, why),
         .ports = {{name, ""}},
         .hosts = hosts});
  }

  const Graph& graph_;
  Pattern& pattern_;
  std::map<std::string_view, const Switch*> byName_;
};

}  // namespace

void checkAbsentLeaves(const Graph& graph, const Rails& rails, Pattern& pattern) {
  // Only the spines would show a leaf that was not asked.
  const auto partial = [](const Switch& own) { return !own.whole; };
  const auto spines = graph.atLevel(2);
  const bool spinesWhole = !spines.empty() && std::ranges::none_of(spines, [&](Index spine) {
    return partial(graph.switches[spine]);
  });
  if (!spinesWhole && std::ranges::any_of(graph.switches, partial)) return;
  AbsentLeaves check(graph, pattern);
  rails.count > 0 ? check.checkGroups(rails) : check.checkNames();
}

}  // namespace rackform::cabling::inference
