#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "engine/domain/judgement.hpp"
#include "engine/domain/training/own_job_records.hpp"

namespace rackform::training::own {

/// Compares what the ranks computed from the same input.
class Digests {
 public:
  void add(int rank, int attempt, const Check& check);
  bool empty() const { return checks_.empty(); }

  /// `alike` is false if the ranks differ in GPU or software, and so may round differently.
  void nameCorruptRanks(const RankNodes& nodes, bool alike, Judgement& judgement) const;

 private:
  class Vote {
   public:
    void cast(int rank, const std::string& digest);
    std::size_t voters() const { return voters_; }
    bool unanimous() const { return parties_.size() <= 1; }
    bool noTwoAgree() const;
    /// Empty if no digest has a majority.
    std::vector<int> outvoted() const;

   private:
    struct Party {
      std::size_t votes = 0;
      std::vector<int> firstRanks;
    };

    std::map<std::size_t, Party> parties_;  // By the digest's hash.
    std::size_t voters_ = 0;
  };

  struct Votes {
    Vote gradients;
    Vote weights;
    bool transfers = true;
    std::optional<int> unrepeatable;  // A rank that disagreed with itself.
  };

  std::map<std::pair<int, std::int64_t>, Votes> checks_;  // By attempt and step.
};

}  // namespace rackform::training::own
