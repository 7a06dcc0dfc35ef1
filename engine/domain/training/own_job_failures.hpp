#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "engine/domain/judgement.hpp"
#include "engine/domain/training/own_job_records.hpp"

namespace rackform::training::own {

/// Tells, for each attempt that failed, the first cause from the ranks that it took with it.
class Failures {
 public:
  /// `node` is the name to report.
  void add(const Record& record, const std::string& node, const Trouble& trouble);
  void add(const Record& record, const std::string& node, const Exit& exit);

  /// `allHeard` is false if a node's log is missing or ends early: that node may be the cause.
  void explain(std::size_t nodes, int ranks, bool allHeard, Judgement& judgement) const;

 private:
  /// The strongest first. An attempt's failure is put down to the strongest that it shows.
  enum class Sign : std::uint8_t { Killed, Crashed, Frozen, Hung, Doubtful };

  struct Suspects {
    std::map<std::string, std::string> textByNode;  // At most kMostNamed.
    std::size_t nodes = 0;
    std::string latest;
  };

  struct Attempt {
    std::map<Sign, Suspects> suspects;
    std::set<int> ranksThatSaidWhy;
    std::optional<std::string> rendezvous;
    std::optional<std::string> collective;
    bool explained = false;  // By a setting, or by a loss that is not finite.
  };

  void suspect(const Record& record, const std::string& node, Sign sign, const std::string& text);
  static void blame(Sign sign, const Suspects& suspects, std::size_t nodes, Judgement& judgement);

  std::array<Attempt, kMostAttempts> attempts_;
  std::map<std::string, Finding> settings_;  // The first of each kind.
  std::optional<std::string> notFinite_;
  std::map<int, std::string> notFiniteAtSource_;  // Nodes, by rank.
};

}  // namespace rackform::training::own
