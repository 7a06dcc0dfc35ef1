#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <string>

#include "engine/domain/isolation/blame.hpp"
#include "engine/domain/isolation/network.hpp"

namespace rackform::isolation {
namespace {

/// The members of a domain that fail on their own account, and that no other domain explains.
struct Tally {
  std::string domain;
  const Group* members = nullptr;
  Group failing;
  Grade grade = Grade::Unmeasured;
};

/// The grade with which a node counts against its domains, if it does.
std::optional<Grade> chargeOf(const Inquiry& inquiry, NodeIndex node) {
  const Record& record = inquiry.records[node];
  if (record.proven || record.failures.empty()) return std::nullopt;
  if (record.verdict) {
    // A group that fails only at times may hide one tray's fault, wherever its nodes are.
    const auto last = inquiry.cases.find(inquiry.tests[record.failures.back()].nodes);
    const bool fickle = last != inquiry.cases.end() && last->second.everPassed;
    if (fickle && record.verdict->kind == Ruling::Kind::Undecided) return std::nullopt;
    return record.verdict->grade;
  }
  if (!record.suspect() || record.strikes.empty() || record.failures.size() < 2) {
    return std::nullopt;
  }
  const Test& struck = inquiry.tests[record.strikes.back()];
  if (inquiry.lastPassRound < struck.round) return std::nullopt;
  return struck.grade;
}

std::map<std::string, Group> membersByDomain(const Question& question) {
  std::map<std::string, Group> members;
  for (NodeIndex node = 0; node < question.nodes.size(); ++node) {
    const auto join = [&](const std::string& domain) {
      Group& group = members[domain];
      if (group.empty() || group.back() != node) group.push_back(node);
    };
    if (!question.nodes[node].rack.empty()) join("rack=" + question.nodes[node].rack);
    for (const std::string& domain : question.nodes[node].domains) join(domain);
  }
  return members;
}

class DomainJudge {
 public:
  explicit DomainJudge(Inquiry& inquiry) : inquiry_(inquiry), charges_(inquiry.records.size()) {
    for (NodeIndex node = 0; node < charges_.size(); ++node) {
      charges_[node] = chargeOf(inquiry, node);
      everyone_.push_back(node);
    }
  }

  void run() {
    if (std::ranges::count_if(charges_, [](const auto& c) { return c.has_value(); }) < 2) return;
    blamePorts();
    const std::map<std::string, Group> domains = membersByDomain(inquiry_.question);
    const bool oneRack = inquiry_.layout.racks() == 1;
    if (const Tally all = tally("", everyone_); explains(all) && (nearlyAll(all) || oneRack)) {
      ruleOnEveryone(all);
      return;
    }
    // The domain that explains most goes first, so a spine is blamed and not each of its leaves.
    for (;;) {
      Tally best;
      for (const auto& [domain, members] : domains) {
        if (members.size() == everyone_.size()) continue;
        Tally next = tally(domain, members);
        if (!explains(next)) continue;
        if (next.failing.size() > best.failing.size() ||
            (next.failing.size() == best.failing.size() && members.size() < best.members->size())) {
          best = std::move(next);
        }
      }
      if (best.failing.empty()) return;
      condemn(best);
    }
  }

 private:
  /// Evidence that names a port is the most exact, so it comes first and is not overruled.
  void blamePorts() {
    std::vector<bool> charged;
    charged.reserve(charges_.size());
    for (const auto& charge : charges_) charged.push_back(charge == Grade::Hardware);
    blameNetwork(inquiry_, charged);
    for (const NodeIndex node : everyone_) {
      const auto& verdict = inquiry_.records[node].verdict;
      if (verdict && !verdict->parts.empty()) charges_[node].reset();
    }
  }

  Tally tally(const std::string& domain, const Group& members) const {
    std::map<Grade, Group> byGrade;
    for (const NodeIndex node : members) {
      if (charges_[node]) byGrade[*charges_[node]].push_back(node);
    }
    Tally result{.domain = domain, .members = &members};
    for (auto& [grade, nodes] : byGrade) {
      if (nodes.size() < result.failing.size()) continue;
      result.grade = grade;
      result.failing = std::move(nodes);
    }
    return result;
  }

  /// Members that something else explains say nothing either way.
  std::size_t witnesses(const Tally& tally) const {
    return static_cast<std::size_t>(std::ranges::count_if(*tally.members, [&](NodeIndex node) {
      return charges_[node] || !inquiry_.records[node].verdict;
    }));
  }

  bool nearlyAll(const Tally& tally) const {
    return 4 * tally.failing.size() >= 3 * witnesses(tally);
  }

  bool explains(const Tally& tally) const {
    // A few that are left over when others have been explained do not condemn the whole.
    if (tally.failing.size() < 2 || 3 * tally.failing.size() < tally.members->size()) return false;
    if (nearlyAll(tally)) return true;
    // A part that fails now and then catches only some of its members, and those pass at times.
    const auto fickle = static_cast<std::size_t>(std::ranges::count_if(
        tally.failing, [&](NodeIndex node) { return inquiry_.records[node].relapsed; }));
    return fickle >= 4;
  }

  void condemn(const Tally& tally) {
    const std::string why = fmt::format("{} of the {} trays that share {} failed",
                                        tally.failing.size(), tally.members->size(), tally.domain);
    const std::size_t example = inquiry_.records[tally.failing[0]].failures.back();
    for (const NodeIndex node : *tally.members) {
      const Record& record = inquiry_.records[node];
      if (record.verdict && charges_[node] != tally.grade) continue;
      std::vector<std::size_t> results(record.failures.rbegin(), record.failures.rend());
      if (results.empty()) results = {example};
      inquiry_.setVerdict(node,
                          {Ruling::Kind::InBadDomain, tally.grade, why, tally.domain, results});
      charges_[node].reset();
    }
  }

  /// With nothing here to set against them, only other racks can show that the test is sound.
  void ruleOnEveryone(Tally all) {
    const std::string& rack = inquiry_.question.nodes[0].rack;
    if (all.grade == Grade::Hardware && inquiry_.layout.racks() == 1 && !rack.empty() &&
        inquiry_.passedElsewhere()) {
      all.domain = "rack=" + rack;
      condemn(all);
      return;
    }
    for (const NodeIndex node : all.failing) {
      const std::optional<Ruling::OfNode>& verdict = inquiry_.records[node].verdict;
      if (verdict && verdict->kind == Ruling::Kind::Undecided) continue;
      giveUpOn(inquiry_, node,
               fmt::format("{} of {} trays failed alike, so the fault may not be its own",
                           all.failing.size(), everyone_.size()));
    }
  }

  Inquiry& inquiry_;
  std::vector<std::optional<Grade>> charges_;
  Group everyone_;
};

}  // namespace

void blameDomains(Inquiry& inquiry) {
  DomainJudge(inquiry).run();
}

}  // namespace rackform::isolation
