#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/domain/judgement.hpp"

namespace rackform::training::logs {

/// Watches a framework's log for what ends a run or spoils it. Keeps the first of each kind.
class Mishaps {
 public:
  /// Any line that is not a step's.
  void read(std::string_view line, const std::string& node);
  /// A step followed, so this node survived whatever it printed before.
  void stepped() { pending_ = {}; }
  void notANumber(std::string text);
  void endNode();

  /// `trained` if some step was logged, and `finished` if the last one was.
  std::vector<Finding> findings(bool trained, bool finished) const;

 private:
  struct Quote {
    std::string line;
    std::string node;
  };
  struct Crash {
    std::optional<Quote> memory;
    std::optional<Quote> device;  // An error of CUDA or NCCL, which hardware may have caused.
    std::optional<Quote> traceback;
    bool explained = false;  // The traceback's quote is its exception's line.
  };

  Crash pending_;
  Crash crash_;
  std::optional<Quote> uncorrectable_;
  std::string notANumber_;
};

}  // namespace rackform::training::logs
