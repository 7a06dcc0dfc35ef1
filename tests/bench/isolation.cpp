// Measures fault isolation on a model of 128 racks. docs/performance.md gives the method.

#include <fmt/format.h>

#include <charconv>
#include <cstdio>
#include <functional>
#include <span>
#include <string_view>

#include "tests/bench/isolation_methods.hpp"

namespace rackform::bench {
namespace {

using Kind = Ruling::Kind;

constexpr double kMostGoodWithheld = 0.0001;
constexpr int kMedianRounds = 4;
constexpr int kTailRounds = 8;

struct Rounds {
  std::vector<int> counts;

  int percentile(std::size_t percent) const {
    if (counts.empty()) return 0;
    std::vector<int> sorted = counts;
    std::ranges::sort(sorted);
    return sorted[(sorted.size() * percent + 99) / 100 - 1];
  }
  bool onTarget() const { return percentile(50) <= kMedianRounds && percentile(99) <= kTailRounds; }
  std::string text() const {
    if (counts.empty()) return "-";
    return fmt::format("{} / {} / {}", percentile(50), percentile(99), percentile(100));
  }
};

struct Score {
  std::size_t trials = 0;
  std::size_t tests = 0;
  std::size_t faults = 0;
  std::size_t accepted = 0;  // Faults that an accepted tray still has.
  std::size_t switches = 0;
  std::size_t switchesNamed = 0;
  std::size_t good = 0;
  std::map<Kind, std::size_t> goodByKind;
  std::size_t sitesUndecided = 0;  // Trials in which most good trays are.
  std::size_t soundRuns = 0;       // Stages, counted by rack, in which no test failed,
  std::size_t soundButLong = 0;    // and those of them that took more than one round.
  std::map<Scope, Rounds> byScope;
  Rounds anyStage;
  Rounds summed;
  Rounds slowestPath;
  double slowestRuling = 0;

  std::size_t goodThatAre(Kind kind) const {
    return goodByKind.contains(kind) ? goodByKind.at(kind) : 0;
  }
  double goodWithheld() const {
    return static_cast<double>(good - goodThatAre(Kind::Cleared)) / static_cast<double>(good);
  }

  void add(const Site& site, const BurnInRun& run) {
    ++trials;
    tests += run.tests;
    slowestRuling = std::max(slowestRuling, run.slowestRuling);
    addVerdicts(site, run);
    addRounds(run);
  }

  void addVerdicts(const Site& site, const BurnInRun& run) {
    std::vector<bool> faulty(kTrays);
    for (const Fault& fault : site.faults()) {
      const std::string domain = fault.part == Part::Leaf
                                     ? fmt::format("leaf={}", leafOf(fault.tray))
                                     : fmt::format("rack=r{}", rackOf(fault.tray));
      bool missed = false;
      bool named = false;
      for (NodeIndex tray = 0; tray < kTrays; ++tray) {
        if (!fault.touches(tray)) continue;
        faulty[tray] = true;
        missed = missed || run.trays[tray].kind == Kind::Cleared;
        named = named || run.trays[tray].domain == domain;
      }
      ++faults;
      accepted += missed ? 1 : 0;
      switches += fault.shared() ? 1 : 0;
      switchesNamed += fault.shared() && named ? 1 : 0;
    }
    const std::size_t undecided = goodThatAre(Kind::Undecided);
    for (NodeIndex tray = 0; tray < kTrays; ++tray) {
      if (faulty[tray]) continue;
      ++good;
      ++goodByKind[run.trays[tray].kind];
    }
    if (goodThatAre(Kind::Undecided) - undecided > kTrays / 2) ++sitesUndecided;
  }

  /// Every round but the first counts, wherever in the stage the first failure came.
  void addRounds(const BurnInRun& run) {
    std::vector<int> byRack(kRacks);
    int sum = 0;
    bool failed = false;
    for (const auto& [scope, stages] : run.stages) {
      int slowest = -1;
      for (std::size_t at = 0; at < stages.size(); ++at) {
        const int after = stages[at].rounds - 1;
        if (!stages[at].failed) {
          ++soundRuns;
          soundButLong += after > 0 ? 1 : 0;
          continue;
        }
        slowest = std::max(slowest, after);
        for (std::size_t rack = 0; rack < kRacks; ++rack) {
          if (stages.size() == 1 || rack == at) byRack[rack] += after;
        }
      }
      if (slowest < 0) continue;
      failed = true;
      sum += slowest;
      byScope[scope].counts.push_back(slowest);
      anyStage.counts.push_back(slowest);
    }
    if (!failed) return;
    summed.counts.push_back(sum);
    slowestPath.counts.push_back(std::ranges::max(byRack));
  }
};

struct Options {
  std::uint64_t trials = 1000;
  std::uint64_t seed = 1;
  std::uint64_t readings = 4;
};

/// Ours and bisection's, on the same faults.
std::array<Score, 2> compare(const Options& options, double chance) {
  const Conditions conditions{static_cast<int>(options.readings), chance};
  std::array<Score, 2> scores;
  for (std::uint64_t trial = 0; trial < options.trials; ++trial) {
    Site site(options.seed + trial, conditions);
    Site twin = site;
    scores[0].add(site, Ours::run(site));
    scores[1].add(twin, bisect(twin));
  }
  return scores;
}

void print(std::string_view title, const std::array<Score, 2>& scores) {
  const auto row = [&](std::string_view label, const auto& cell) {
    fmt::print("  {:<50}{:>20}{:>20}\n", label, cell(scores[0]), cell(scores[1]));
  };
  const auto share = [](std::size_t part, std::size_t all) {
    return fmt::format("{} of {}", part, all);
  };
  fmt::print("\n{:<52}{:>20}{:>20}\n", title, "rackform", "bisection");
  row("Faults accepted", [&](const Score& s) { return share(s.accepted, s.faults); });
  row("Faulty switches named", [&](const Score& s) { return share(s.switchesNamed, s.switches); });
  row("Good trays", [](const Score& s) { return s.good; });
  row("  withheld", [](const Score& s) { return fmt::format("{:.4f}%", 100 * s.goodWithheld()); });
  row("  blamed", [](const Score& s) { return s.goodThatAre(Kind::Blamed); });
  row("  in a blamed domain", [](const Score& s) { return s.goodThatAre(Kind::InBadDomain); });
  row("  undecided", [](const Score& s) { return s.goodThatAre(Kind::Undecided); });
  row("Trials that left the whole site undecided", [](const Score& s) { return s.sitesUndecided; });
  row("Tests in a trial, mean", [](const Score& s) { return s.tests / s.trials; });
  row("Stages with no failure and a second round",
      [&](const Score& s) { return share(s.soundButLong, s.soundRuns); });
  fmt::print("  Rounds after the first: median / 99th percentile / most\n");
  row("  a failing stage", [](const Score& s) { return s.anyStage.text(); });
  constexpr std::array kNames{"tray", "rack", "fabric", "site"};
  for (std::size_t at = 0; at < kScopes.size(); ++at) {
    row(fmt::format("    {}", kNames[at]), [&](const Score& s) {
      return s.byScope.contains(kScopes[at]) ? s.byScope.at(kScopes[at]).text() : "-";
    });
  }
  row("  summed for the slowest rack", [](const Score& s) { return s.slowestPath.text(); });
  row("  summed over each stage's slowest rack", [](const Score& s) { return s.summed.text(); });
}

bool meetsTargets(const Score& score) {
  bool all = true;
  const auto target = [&](std::string_view text, bool met) {
    fmt::print("  {:<8}{}\n", met ? "met" : "MISSED", text);
    all = all && met;
  };
  fmt::print("\nTargets, for persistent faults\n");
  target("none accepted", score.accepted == 0);
  target("under 0.01% of good trays withheld", score.goodWithheld() < kMostGoodWithheld);
  target("rounds of each kind of failing stage: median at most 4, 99th percentile at most 8",
         std::ranges::all_of(score.byScope, [](const auto& one) { return one.second.onTarget(); }));
  fmt::print("Stricter readings of the last, which do not set the exit status\n");
  const bool verdict = all;
  target("summed for the slowest rack", score.slowestPath.onTarget());
  target("summed over each stage's slowest rack", score.summed.onTarget());
  return verdict;
}

bool parse(std::span<char*> arguments, Options& options) {
  const std::map<std::string_view, std::uint64_t*> flags{
      {"--trials", &options.trials}, {"--seed", &options.seed}, {"--readings", &options.readings}};
  for (std::size_t at = 0; at < arguments.size(); at += 2) {
    const auto flag = flags.find(arguments[at]);
    if (flag == flags.end() || at + 1 == arguments.size()) return false;
    const std::string_view text = arguments[at + 1];
    const auto [end, error] = std::from_chars(text.begin(), text.end(), *flag->second);
    if (error != std::errc() || end != text.end()) return false;
  }
  return options.trials > 0 && options.readings >= 1 && options.readings <= 4;
}

}  // namespace
}  // namespace rackform::bench

int main(int argc, char** argv) {
  using namespace rackform::bench;
  Options options;
  if (!parse(std::span(argv, argc).subspan(1), options)) {
    std::fputs("usage: bench_isolation [--trials N] [--seed FIRST] [--readings 1..4]\n", stderr);
    return 1;
  }
  fmt::print(
      "Simulated: the real decision code over a model in memory.\n"
      "{} trials from seed {}, {} trays, 0 to {} faults, {} readings a test with {:.0f}% noise "
      "each,\nand a floor at {:.0f}% of healthy.\n",
      options.trials, options.seed, kTrays, kMostFaults, options.readings, 100 * kNoise,
      100 * kFloor);
  const std::array persistent = compare(options, 1);
  print("Persistent faults", persistent);
  const std::array intermittent = compare(options, 0.5);
  print("Intermittent faults, which show in half the tests", intermittent);
  fmt::print("\nThe slowest ruling took {:.0f} ms of CPU.\n",
             1000 * std::max(persistent[0].slowestRuling, intermittent[0].slowestRuling));
  return meetsTargets(persistent[0]) ? 0 : 1;
}
