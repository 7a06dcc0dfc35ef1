#pragma once

// The records of rackform's own training job, as docs/training.md defines them.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace rackform::training::own {

inline constexpr int kMostRanks = 32768;
inline constexpr int kMostAttempts = 16;
/// Findings of one sort name no more nodes than this.
inline constexpr std::size_t kMostNamed = 64;

struct Launch {
  int nodes = 0;
  std::string model;
  std::string size;
};

struct Start {
  int ranks = 0;
  bool cuda = false;
  std::string gpu;
  std::string precision;
  std::string software;
  double flopsPerToken = 0;
  double tokensPerStep = 0;
  std::int64_t step = 0;
  std::int64_t distinctLayers = 0;  // 0 unless layers share weights.
};

struct Window {
  std::int64_t from = 0;
  std::int64_t to = 0;
  double seconds = 0;
  double compute = 0;
  double loss = 0;
  double checkSeconds = 0;

  std::int64_t steps() const { return to - from + 1; }
};

struct Check {
  std::int64_t step = 0;
  std::string gradients;
  std::string weights;
  std::string repeat;
  bool transfers = true;
};

struct Checkpoint {
  std::string error;
};

struct Trouble {
  std::string kind;
  std::string message;
  bool own = false;
};

struct Exit {
  std::int64_t step = 0;
  std::string state;
  std::int64_t code = 0;
  std::int64_t signal = 0;
  bool stalled = false;
};

struct End {
  std::string result;
};

struct Ignored {};  // Of a type that a later job added.
struct Unreadable {};
struct OtherVersion {};

/// Its texts are short and printable, and its numbers are finite and in range.
struct Record {
  std::string node;
  double time = 0;
  int rank = -1;  // -1 for the launcher's own.
  int attempt = 0;
  std::variant<Unreadable, OtherVersion, Ignored, Launch, Start, Window, Check, Checkpoint, Trouble,
               Exit, End>
      body;
};

/// Empty for a line that is not the job's.
std::optional<Record> readRecord(std::string_view line);

/// By rank, the name of its node. Empty for a rank that was not heard from.
using RankNodes = std::vector<std::string>;

}  // namespace rackform::training::own
