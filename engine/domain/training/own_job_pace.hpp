#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "engine/domain/judgement.hpp"
#include "engine/domain/training/own_job_records.hpp"

namespace rackform::training::own {

/// The windows of a run: how fast it went, what it learned, and which ranks held it up.
class Pace {
 public:
  struct Losses {
    double first = 0;
    double last = 0;
  };

  /// Steps that are done again after a restart replace their earlier figures.
  void add(int rank, const Window& window);

  /// 0 without a window.
  std::int64_t lastStep() const { return lastStep_; }
  /// These are empty without a window.
  std::optional<double> steadySeconds() const;
  std::optional<Losses> losses() const;
  std::vector<Series> series() const;

  void nameSlowRanks(const RankNodes& nodes, Judgement& judgement) const;

 private:
  struct Kept {
    Window window;
    int reporter = 0;             // The rank that `window` is from.
    std::vector<float> computes;  // By rank. 0 where it is not known.
  };

  std::vector<const Kept*> afterWarmUp() const;

  std::map<std::pair<std::int64_t, std::int64_t>, Kept> windows_;  // By last and first step.
  std::int64_t lastStep_ = 0;
};

}  // namespace rackform::training::own
