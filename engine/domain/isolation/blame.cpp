#include "engine/domain/isolation/blame.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <ranges>

namespace rackform::isolation {
namespace {

using Kind = Ruling::Kind;

/// Failures of one group, with no node to show for them, after which it is left undecided.
constexpr std::size_t kFailuresOfSteadyGroup = 3;
constexpr std::size_t kFailuresOfFickleGroup = 6;

Group companyOf(const Test& test, NodeIndex node) {
  Group company = test.nodes;
  std::erase(company, node);
  return company;
}

bool singlesOut(const Test& test, NodeIndex node) {
  return test.named == Group{node};
}

void blame(Inquiry& inquiry, NodeIndex node, std::string why, std::vector<std::size_t> results) {
  const Grade grade = inquiry.tests[results[0]].grade;
  inquiry.setVerdict(
      node,
      {.kind = Kind::Blamed, .grade = grade, .why = std::move(why), .results = std::move(results)});
}

std::string howOften(const Record& record) {
  return fmt::format("its fault is intermittent: it failed {} of {} tests", record.failures.size(),
                     record.failures.size() + record.passes.size());
}

/// A tray that is tested alone has no company to rule out, so a repeat confirms it.
void confirmAlone(Inquiry& inquiry, NodeIndex node) {
  const Record& record = inquiry.records[node];
  std::vector<std::size_t> results(record.failures.rbegin(), record.failures.rend());
  const bool hardware = inquiry.tests[results[0]].grade == Grade::Hardware;
  if (hardware && results.size() < 2) return;
  if (inquiry.lastPassRound < 0 && !inquiry.passedElsewhere() &&
      std::ranges::none_of(inquiry.question.nodes, &Node::partner)) {
    giveUpOn(inquiry, node,
             inquiry.question.nodes[node].rack.empty()
                 ? ""
                 : "no tray passed this test, so the fault may not be its own");
  } else if (!hardware) {
    blame(inquiry, node, "it did not pass alone, where other trays did", std::move(results));
  } else {
    blame(inquiry, node,
          record.relapsed ? howOften(record) : "it failed alone, and again when that was repeated",
          std::move(results));
  }
}

/// It takes two failures of one grade that only this node explains. One must be beside nodes that
/// were trusted already, and the other in different company. Where faults come and go, any trusted
/// node may have one, so both must be.
void confirmInCompany(Inquiry& inquiry, NodeIndex node, std::size_t trustedNodes, bool fickle) {
  const Record& record = inquiry.records[node];
  for (const std::size_t strike : record.strikes) {
    const Test& struck = inquiry.tests[strike];
    const Group company = companyOf(struck, node);
    if (!inquiry.allTrusted(company)) continue;
    for (const std::size_t other : fickle || record.relapsed ? record.strikes : record.failures) {
      const Test& second = inquiry.tests[other];
      if (other == strike || second.grade != struck.grade) continue;
      // With no pass since, the test itself may have broken.
      if (inquiry.lastPassRound < std::min(struck.round, second.round)) continue;
      const Group others = companyOf(second, node);
      if (!inquiry.allTrusted(others)) continue;
      Group both;
      std::ranges::set_union(company, others, std::back_inserter(both));
      const bool different = both.size() == company.size() + others.size();
      const bool noOtherCompany = trustedNodes < 2 * company.size();
      if (!different && !noOtherCompany &&
          !(singlesOut(struck, node) && singlesOut(second, node))) {
        continue;
      }
      std::string why = fmt::format(
          "it failed twice, beside {} that passed without it",
          both.size() == 1 ? std::string("a tray") : fmt::format("{} trays", both.size()));
      if (both.empty()) why = "it failed alone, and again when that was repeated";
      blame(inquiry, node, record.relapsed ? howOften(record) : why, {strike, other});
      return;
    }
  }
}

bool everyPartFails(const Inquiry& inquiry, const Group& group) {
  const std::vector<Group> parts = inquiry.layout.partsOf(group);
  return !parts.empty() && std::ranges::all_of(parts, [&](const Group& part) {
    const auto found = inquiry.cases.find(part);
    return found != inquiry.cases.end() && !found->second.everPassed;
  });
}

/// Gives up on groups that keep failing as a whole, the smallest first: it may explain the rest.
void closeHopelessCases(Inquiry& inquiry) {
  std::multimap<std::size_t, const Group*> hopeless;
  for (const auto& [group, state] : inquiry.cases) {
    if (!inquiry.isUnreproduced(group, state)) continue;
    const std::size_t limit = state.everPassed ? kFailuresOfFickleGroup : kFailuresOfSteadyGroup;
    const bool spread = state.wasSplit && !state.everPassed && everyPartFails(inquiry, group);
    if (state.failures.size() >= limit || spread) hopeless.emplace(group.size(), &group);
  }
  for (const Group* group : hopeless | std::views::values) {
    if (!inquiry.allTrusted(*group)) continue;
    const std::string why = fmt::format(
        "a group of {} trays keeps failing, and no one tray explains it", group->size());
    for (const NodeIndex node : *group) giveUpOn(inquiry, node, why);
  }
}

/// A node that has passed since its failures owes no more repeats once others explain them all.
void forgiveBystanders(Inquiry& inquiry) {
  for (Record& record : inquiry.records) {
    if (!record.suspect() || record.passes.empty()) continue;
    if (record.passes.back() < record.failures.back() || !record.reprieved) continue;
    if (record.needsPeers && inquiry.tests[record.passes.back()].peers == 0) continue;
    if (record.needsCrossing &&
        !inquiry.layout.crossesRacks(inquiry.tests[record.passes.back()].nodes)) {
      continue;
    }
    if (std::ranges::all_of(record.failures, [&](std::size_t position) {
          return inquiry.tests[position].spoiled;
        })) {
      record.owed = 0;
      record.needsPeers = record.needsCrossing = false;
    }
  }
}

}  // namespace

void blameProven(Inquiry& inquiry, NodeIndex node, std::size_t position) {
  if (inquiry.records[node].proven) return;
  inquiry.records[node].proven = true;
  blame(inquiry, node, "its own output proves the fault", {position});
}

void giveUpOn(Inquiry& inquiry, NodeIndex node, std::string why) {
  const Record& record = inquiry.records[node];
  inquiry.setVerdict(node, {.kind = Kind::Undecided,
                            .grade = inquiry.tests[record.failures.back()].grade,
                            .why = std::move(why),
                            .results = {record.failures.rbegin(), record.failures.rend()}});
}

void passVerdicts(Inquiry& inquiry) {
  const auto trustedNodes =
      static_cast<std::size_t>(std::ranges::count_if(inquiry.records, &Record::trusted));
  const bool fickle = std::ranges::any_of(inquiry.cases, [&](const auto& entry) {
    return !inquiry.tests[entry.second.failures.back()].spoiled && inquiry.allTrusted(entry.first);
  });
  for (NodeIndex node = 0; node < inquiry.records.size(); ++node) {
    if (!inquiry.records[node].suspect()) continue;
    if (inquiry.question.scope == Scope::Tray) {
      confirmAlone(inquiry, node);
    } else {
      confirmInCompany(inquiry, node, trustedNodes, fickle);
    }
  }
  closeHopelessCases(inquiry);
  blameDomains(inquiry);
  forgiveBystanders(inquiry);
}

}  // namespace rackform::isolation
