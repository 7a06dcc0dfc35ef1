#include "engine/domain/training/own_job_pace.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "engine/domain/training/figures.hpp"

namespace rackform::training::own {
namespace {

constexpr std::size_t kMostWindows = 320;  // Enough for any run of under 10^12 steps.
constexpr std::int64_t kWarmUpSteps = 2;
constexpr std::size_t kFewestWindows = 6;
constexpr std::size_t kFewestRanksForSpread = 8;
constexpr double kSigmasPerMad = 1.4826;

// A slow rank's excess over its peers must pass all three.
constexpr double kLeastExcess = 0.07;
constexpr double kSigmasOverTime = 3;
constexpr double kSigmasOverRanks = 4;

struct WeighedValue {
  double value = 0;
  double weight = 1;
};

double weighedMedian(std::vector<WeighedValue> values) {
  std::ranges::sort(values, {}, &WeighedValue::value);
  double left = 0;
  for (const auto& one : values) left += one.weight / 2;
  for (const auto& one : values) {
    left -= one.weight;
    if (left <= 0) return one.value;
  }
  return 0;
}

double sigmaAbout(double centre, std::vector<WeighedValue> values) {
  for (auto& one : values) one.value = std::abs(one.value - centre);
  return kSigmasPerMad * weighedMedian(std::move(values));
}

/// The median of a window's compute times without one rank's own, which matters in a small group.
class PeerMedian {
 public:
  explicit PeerMedian(std::vector<float> computes) {
    std::erase(computes, 0.0F);
    std::ranges::sort(computes);
    if (computes.size() < 2) return;
    // Only the two or three values in the middle can be the peers' median.
    const auto beyond = static_cast<std::ptrdiff_t>((computes.size() - 2) / 2);
    middle_.assign(computes.begin() + beyond, computes.end() - beyond);
  }

  bool exists() const { return !middle_.empty(); }
  double without(float own) const {
    const float lower = own <= middle_.front() ? middle_[1] : middle_.front();
    const float upper = own >= middle_.back() ? middle_[middle_.size() - 2] : middle_.back();
    if (middle_.size() == 2) return own <= middle_.front() ? lower : upper;
    return (lower + upper) / 2;
  }

 private:
  std::vector<float> middle_;
};

}  // namespace

void Pace::add(int rank, const Window& window) {
  const std::pair key{window.to, window.from};
  if (windows_.size() >= kMostWindows && !windows_.contains(key)) return;
  lastStep_ = std::max(lastStep_, window.to);
  Kept& kept = windows_.try_emplace(key, Kept{window, rank, {}}).first->second;
  if (kept.reporter == rank) kept.window = window;
  const auto index = static_cast<std::size_t>(rank);
  if (kept.computes.size() <= index) kept.computes.resize(index + 1);
  kept.computes[index] = static_cast<float>(window.compute);
}

std::vector<const Pace::Kept*> Pace::afterWarmUp() const {
  std::vector<const Kept*> steady;
  for (const auto& [key, kept] : windows_) {
    if (kept.window.to > kWarmUpSteps || lastStep_ <= kWarmUpSteps) steady.push_back(&kept);
  }
  return steady;
}

std::optional<double> Pace::steadySeconds() const {
  // A window counts once for each of its steps, or in proportion in a long run.
  const std::int64_t stride = 1 + (lastStep_ / 10000);
  StepTimes times;
  for (const Kept* kept : afterWarmUp()) {
    for (std::int64_t step = 0; step < kept->window.steps(); step += stride) {
      times.add(kept->window.seconds);
    }
  }
  return times.steady();
}

std::optional<Pace::Losses> Pace::losses() const {
  if (windows_.empty()) return std::nullopt;
  return Losses{windows_.begin()->second.window.loss, windows_.rbegin()->second.window.loss};
}

std::vector<Series> Pace::series() const {
  if (windows_.empty()) return {};
  SeriesBuilder seconds(Series::kStepTime);
  SeriesBuilder loss(Series::kLoss);
  for (const auto& [key, kept] : windows_) {
    seconds.add(static_cast<double>(kept.window.to), kept.window.seconds);
    loss.add(static_cast<double>(kept.window.to), kept.window.loss);
  }
  return {seconds.series(), loss.series()};
}

void Pace::nameSlowRanks(const RankNodes& nodes, Judgement& judgement) const {
  const auto windows = afterWarmUp();
  std::vector<PeerMedian> peers;
  peers.reserve(windows.size());
  for (const Kept* kept : windows) peers.emplace_back(kept->computes);

  // A rank's excess is the logarithm of its time over its peers', in the median over the steps.
  std::vector<std::size_t> ranks;
  std::vector<WeighedValue> excesses;
  std::vector<WeighedValue> jitters;
  for (std::size_t rank = 0; rank < nodes.size(); ++rank) {
    std::vector<WeighedValue> ratios;
    for (std::size_t i = 0; i < windows.size(); ++i) {
      const auto& computes = windows[i]->computes;
      if (rank >= computes.size() || computes[rank] == 0 || !peers[i].exists()) continue;
      ratios.push_back({std::log(computes[rank] / peers[i].without(computes[rank])),
                        static_cast<double>(windows[i]->window.steps())});
    }
    if (ratios.size() < kFewestWindows) continue;
    ranks.push_back(rank);
    excesses.push_back({weighedMedian(ratios)});
    jitters.push_back({sigmaAbout(excesses.back().value, ratios)});
  }
  if (ranks.empty()) {
    judgement.notTested.emplace_back("ranks against their peers: too few ranks or steps");
    return;
  }

  double limit = std::max(std::log1p(kLeastExcess), kSigmasOverTime * weighedMedian(jitters));
  if (ranks.size() >= kFewestRanksForSpread) {
    // Only the faster ranks give the spread, so that many slow ones cannot hide in it.
    auto faster = excesses;
    std::ranges::sort(faster, {}, &WeighedValue::value);
    faster.resize(faster.size() / 2);
    limit = std::max(limit, kSigmasOverRanks * sigmaAbout(faster.back().value, faster));
  }

  std::multimap<double, std::size_t, std::greater<>> slow;
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    if (excesses[i].value > limit) slow.emplace(excesses[i].value, ranks[i]);
  }
  std::set<std::string> named;
  for (const auto& [excess, rank] : slow) {
    if (named.size() >= kMostNamed || !named.insert(nodes[rank]).second) continue;
    judgement.add({.grade = Grade::Hardware,
                   .text = fmt::format("rank {} is slow: it computes {:.0f}% longer than its "
                                       "peers, and the limit in this run is {:.0f}%",
                                       rank, 100 * std::expm1(excess), 100 * std::expm1(limit)),
                   .node = nodes[rank],
                   .action = "check its GPU's clocks, power and cooling"});
  }
}

}  // namespace rackform::training::own
