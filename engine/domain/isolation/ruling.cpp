#include "engine/domain/isolation/ruling.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "engine/domain/isolation/blame.hpp"
#include "engine/domain/isolation/groups.hpp"
#include "engine/domain/isolation/inquiry.hpp"

namespace rackform::isolation {
namespace {

/// After the last round that brought a new node.
constexpr int kMostRounds = 24;
/// Small groups, or rounds of them, that fail with no pass between before narrowing is given up.
constexpr std::size_t kBarrenGroups = 8;
constexpr std::size_t kBarrenRounds = 4;

/// Every test has ended in the same way, which blames no hardware and points at no node.
bool endsAlike(const Inquiry& inquiry) {
  const std::vector<Test>& tests = inquiry.tests;
  if (tests[0].passed() || tests[0].grade == Grade::Hardware) return false;
  bool allNamed = true;
  for (const Test& test : tests) {
    const bool namesAll = test.named.size() == test.nodes.size();
    if (test.grade != tests[0].grade || (!namesAll && !test.named.empty())) return false;
    allNamed = allNamed && namesAll;
  }
  // One tray cannot spoil two groups of a round, but it can spoil a single one.
  return allNamed || inquiry.records.size() <= inquiry.layout.narrow() ||
         (tests.size() >= 3 && tests[tests.size() - 2].round == tests.back().round);
}

bool nothingPasses(const Inquiry& inquiry) {
  std::size_t groups = 0;
  std::set<int> rounds;
  for (const Test& test : inquiry.tests) {
    if (test.round <= inquiry.lastPassRound || test.nodes.size() > inquiry.layout.narrow())
      continue;
    ++groups;
    rounds.insert(test.round);
  }
  if (inquiry.records.size() <= inquiry.layout.narrow()) return rounds.size() >= 2;
  const bool trusted = std::ranges::any_of(inquiry.records, &Record::trusted);
  const bool repeated = inquiry.roundsSinceNewcomer > 0;
  return rounds.size() >= kBarrenRounds || (groups >= kBarrenGroups && repeated && !trusted);
}

/// Why more rounds would not help the suspects. Empty if they might.
std::string reasonToStop(const Inquiry& inquiry) {
  if (inquiry.tests.empty()) return "";
  if (inquiry.roundsSinceNewcomer >= kMostRounds) {
    return fmt::format("{} more rounds did not settle where the fault is", kMostRounds);
  }
  if (inquiry.question.scope == Scope::Tray) return "";
  if (endsAlike(inquiry)) return "every group ended alike, so the cause is not one tray's";
  if (nothingPasses(inquiry)) return "no group passed, so the fault may not be its own";
  return "";
}

void giveUpOnTheRest(Inquiry& inquiry, const std::string& why) {
  Group unsettled;
  for (NodeIndex node = 0; node < inquiry.records.size(); ++node) {
    if (inquiry.records[node].suspect()) unsettled.push_back(node);
  }
  for (const auto& [group, state] : inquiry.cases) {
    // It has not passed since it last failed, and holds no suspect to account for that.
    if (inquiry.isOpen(state) && state.repeatsOwed == kGroupRepeats && inquiry.allTrusted(group)) {
      unsettled.insert(unsettled.end(), group.begin(), group.end());
    }
  }
  for (const NodeIndex node : unsettled) giveUpOn(inquiry, node, why);
  if (!unsettled.empty() && inquiry.roundsSinceNewcomer < kMostRounds) blameDomains(inquiry);
}

Ruling::OfNode ofUntested(const Inquiry& inquiry, NodeIndex node) {
  if (inquiry.question.nodes[node].partner) {
    return {.kind = Ruling::Kind::Cleared, .grade = Grade::Pass, .why = "it passed before"};
  }
  return {.why = fmt::format(
              "this test needs a group of {} trays, and too few were selected and fit to join it",
              inquiry.layout.smallest())};
}

Ruling::OfNode ofTrusted(const Inquiry& inquiry, NodeIndex node) {
  const Record& record = inquiry.records[node];
  Ruling::OfNode cleared{.kind = Ruling::Kind::Cleared, .grade = Grade::Pass, .why = "it passed"};
  // First the test that is most like the stage's real shape, and had no culprit in it.
  cleared.results.assign(record.passes.rbegin(), record.passes.rend());
  if (cleared.results.size() > 1) {
    std::ranges::stable_sort(cleared.results, std::greater{}, [&](std::size_t position) {
      const Test& test = inquiry.tests[position];
      return std::pair(!test.spoiled, test.nodes.size());
    });
  }
  if (record.failures.empty()) return cleared;

  cleared.why = "it passed without the trays that failed";
  for (const std::size_t position : record.failures) {
    if (inquiry.tests[position].spoiled) continue;
    const auto since =
        std::ranges::count_if(record.passes, [&](std::size_t pass) { return pass > position; });
    cleared.why = fmt::format("a failure was not reproduced: it passed {} {} since", since,
                              since == 1 ? "test" : "tests");
    cleared.results.push_back(position);
  }
  return cleared;
}

}  // namespace

Ruling rule(const Question& question) {
  Inquiry inquiry(question);
  Ruling ruling;
  ruling.behindPeers = inquiry.behindPeers;
  for (const Test& test : inquiry.tests) ruling.round = std::max(ruling.round, test.round + 1);

  const std::string stop = reasonToStop(inquiry);
  Round round(inquiry, ruling.round);
  round.addFirstGroups();
  if (stop.empty()) round.addFollowUps();
  ruling.next = std::move(round).groups();
  if (!ruling.next.empty()) return ruling;

  giveUpOnTheRest(inquiry, stop.empty() ? "too few good trays were left to test it beside" : stop);
  ruling.nodes.reserve(inquiry.records.size());
  for (NodeIndex node = 0; node < inquiry.records.size(); ++node) {
    const Record& record = inquiry.records[node];
    ruling.nodes.push_back(record.verdict    ? *record.verdict
                           : record.tested() ? ofTrusted(inquiry, node)
                                             : ofUntested(inquiry, node));
  }
  return ruling;
}

}  // namespace rackform::isolation
