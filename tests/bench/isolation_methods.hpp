#pragma once

// Two ways through a burn-in of the model site: rackform's, and plain bisection.

#include <fmt/format.h>

#include <array>
#include <ctime>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "tests/bench/isolation_site.hpp"

namespace rackform::bench {

using isolation::Question;
using isolation::Ruling;
using isolation::Scope;

inline constexpr std::array kScopes{Scope::Tray, Scope::Rack, Scope::Fabric, Scope::Site};

/// One stage, of one rack or of the whole site.
struct StageRun {
  Group trays;
  int rounds = 0;
  bool failed = false;  // Some test in it did.
};

struct BurnInRun {
  std::vector<Ruling::OfNode> trays{kTrays, {.kind = Ruling::Kind::Cleared}};
  std::map<Scope, std::vector<StageRun>> stages;
  std::size_t tests = 0;
  double slowestRuling = 0;  // Seconds.

  /// The trays that no earlier stage has withheld: by rack, or all together.
  std::vector<StageRun>& begin(Scope scope) {
    const bool byRack = scope == Scope::Tray || scope == Scope::Rack;
    std::vector<StageRun>& runs = stages[scope];
    runs.resize(byRack ? kRacks : 1);
    for (NodeIndex tray = 0; tray < kTrays; ++tray) {
      if (trays[tray].kind != Ruling::Kind::Cleared) continue;
      runs[byRack ? rackOf(tray) : 0].trays.push_back(tray);
    }
    return runs;
  }
};

inline Question questionFor(Scope scope, const Group& trays) {
  Question question{.scope = scope, .smallestGroup = scope == Scope::Tray ? 1U : 2U};
  for (const NodeIndex tray : trays) {
    question.nodes.push_back({fmt::format("t{}", tray),
                              fmt::format("r{}", rackOf(tray)),
                              {fmt::format("leaf={}", leafOf(tray))}});
  }
  return question;
}

inline Group traysOf(const Group& positions, const StageRun& stage) {
  Group trays;
  for (const NodeIndex position : positions) trays.push_back(stage.trays[position]);
  return trays;
}

/// Asks rule() as the workflow does. It learns figures and a loose floor's verdict, and no hints.
class Ours {
 public:
  static BurnInRun run(Site& site) {
    BurnInRun run;
    for (const Scope scope : kScopes) Ours(site, run, scope).decide();
    return run;
  }

 private:
  /// The workflow takes as peers the tests of the first tray of this many other racks.
  static constexpr std::size_t kPeerRacks = 32;

  Ours(Site& site, BurnInRun& run, Scope scope)
      : site_(site), run_(run), stages_(run.begin(scope)), rulings_(stages_.size()) {
    for (const StageRun& stage : stages_) questions_.push_back(questionFor(scope, stage.trays));
  }

  /// Racks run side by side, and those of a round end in any order.
  void decide() {
    std::vector<std::size_t> busy;
    for (std::size_t at = 0; at < stages_.size(); ++at) {
      if (ask(at)) busy.push_back(at);
    }
    while (!busy.empty()) {
      for (std::size_t left = busy.size(); left > 1; --left) {
        std::swap(busy[left - 1], busy[site_.dice().below(left)]);
      }
      std::vector<std::size_t> still;
      for (const std::size_t at : busy) {
        test(at);
        if (ask(at)) still.push_back(at);
      }
      busy = std::move(still);
    }
  }

  void test(std::size_t at) {
    ++stages_[at].rounds;
    for (const Group& group : rulings_[at].next) {
      const Group trays = traysOf(group, stages_[at]);
      std::set<std::size_t> racks;
      for (const NodeIndex tray : trays) racks.insert(rackOf(tray));
      const double figure = site_.measure(trays);
      ++run_.tests;
      stages_[at].failed = stages_[at].failed || figure < kFloor;
      questions_[at].results.push_back({group, rulings_[at].round,
                                        figure < kFloor ? Grade::Hardware : Grade::Pass, figure,
                                        fmt::format("{}/{}", trays.size(), racks.size())});
    }
  }

  std::map<std::string, std::vector<double>> figuresBeside(std::size_t at) const {
    std::map<std::string, std::vector<double>> figures;
    for (std::size_t rack = 0, seen = 0; rack < stages_.size() && seen < kPeerRacks; ++rack) {
      if (rack == at) continue;
      ++seen;
      const Ruling& ruling = rulings_[rack];
      const bool decided = !ruling.nodes.empty();
      if (stages_[rack].trays.empty() || stages_[rack].trays[0] != rack * kTraysPerRack) continue;
      if (decided && ruling.nodes[0].kind != Ruling::Kind::Cleared) continue;
      const std::vector<isolation::Result>& results = questions_[rack].results;
      for (std::size_t position = 0; position < results.size(); ++position) {
        const isolation::Result& result = results[position];
        if (result.nodes[0] != 0 || result.grade != Grade::Pass) continue;
        if (decided && ruling.behindPeers.contains(position)) continue;
        figures[result.shape].push_back(*result.figure);
      }
    }
    return figures;
  }

  /// False once the stage is decided.
  bool ask(std::size_t at) {
    if (!questions_[at].results.empty()) questions_[at].otherFigures = figuresBeside(at);
    const std::clock_t start = std::clock();
    const Ruling& ruling = rulings_[at] = isolation::rule(questions_[at]);
    run_.slowestRuling =
        std::max(run_.slowestRuling, static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
    stages_[at].failed = stages_[at].failed || !ruling.behindPeers.empty();
    for (std::size_t node = 0; node < ruling.nodes.size(); ++node) {
      run_.trays[stages_[at].trays[node]] = ruling.nodes[node];
    }
    return !ruling.next.empty();
  }

  Site& site_;
  BurnInRun& run_;
  std::vector<StageRun>& stages_;
  std::vector<Question> questions_;
  std::vector<Ruling> rulings_;
};

/// From the same first groups, halves each one that fails, and blames one too small to halve.
/// It is told the healthy figure, so it needs no peers.
inline BurnInRun bisect(Site& site) {
  BurnInRun run;
  for (const Scope scope : kScopes) {
    for (StageRun& stage : run.begin(scope)) {
      const Question question = questionFor(scope, stage.trays);
      for (std::vector<Group> groups = isolation::rule(question).next; !groups.empty();) {
        ++stage.rounds;
        std::vector<Group> halves;
        for (const Group& group : groups) {
          ++run.tests;
          const Group trays = traysOf(group, stage);
          if (site.measure(trays) >= 1 - question.peerTolerance) continue;
          stage.failed = true;
          if (group.size() < 2 * question.smallestGroup) {
            for (const NodeIndex tray : trays) run.trays[tray].kind = Ruling::Kind::Blamed;
            continue;
          }
          const auto middle = group.begin() + static_cast<std::ptrdiff_t>(group.size() / 2);
          halves.emplace_back(group.begin(), middle);
          halves.emplace_back(middle, group.end());
        }
        groups = std::move(halves);
      }
    }
  }
  return run;
}

}  // namespace rackform::bench
