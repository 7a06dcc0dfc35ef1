#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "engine/domain/judge/json_sieve.hpp"

namespace rackform::judging {

struct NcclRow {
  double bytes = 0;
  std::string_view redop;  // Empty if the table has none.
  bool rooted = false;
  double algbw = 0;  // These two are out-of-place.
  double busbw = 0;
  double inPlaceBusbw = 0;
  double wrong = 0;  // In both halves.
  bool checked = false;
  bool checkedInPlace = false;
};

/// What one run of an nccl-tests program printed, in bounded memory.
struct NcclRun {
  std::string program;  // "all_reduce_perf", where the output says.
  std::string gpu;
  std::string ncclVersion;
  bool promisesFooter = false;  // Its start is there, so its end was not trimmed on purpose.
  double maxBytes = 0;
  double stepFactor = 0;
  double stepBytes = 0;

  int ranks = 0;  // The highest that is listed, plus one.
  int rankLines = 0;
  int groups = 1;
  std::set<std::string, std::less<>> hosts;
  int hostCount = 0;  // Outlasts the names.

  double rows = 0;
  std::optional<NcclRow> largest;  // The slowest row of the largest size.
  std::map<double, double> busbwBySize;
  double peak = 0;
  double wrong = 0;
  bool redopColumn = true;
  bool unreadableRow = false;
  double interruptedBytes = 0;  // The largest size whose row was lost among NCCL's own lines.

  std::optional<double> outOfBounds;  // The footer, which only a finished run prints.
  std::optional<double> average;

  void add(const NcclRow& row);
  void addRank(int rank, int group, std::string_view host, std::string_view device);

  /// Whether no larger size was still to come. Empty if the output does not say.
  std::optional<bool> reachedLastSize() const;
  /// "all-reduce", from the program's name or else from the table. Empty if neither tells.
  std::string collective() const;
  /// The ranks that busbw / algbw implies, and whether the table's digits pin them down.
  std::pair<int, bool> impliedRanks() const;
};

/// Reads the text form.
class NcclTable {
 public:
  /// Whether the line is the first of another run, when `run` already has rows.
  static bool startsRun(std::string_view line);

  void read(std::string_view line, NcclRun& run);
  /// The output has ended, so a row that was begun is cut off.
  void end(NcclRun& run);

 private:
  using Words = std::vector<std::string_view>;

  void readComment(std::string_view line, NcclRun& run);
  void readHeader(const Words& words, NcclRun& run);
  /// Completes the row, unless they are too few or not numbers.
  void readFigures(const Words& words, std::size_t first, NcclRun& run);

  std::optional<bool> rootColumn_;
  bool errorColumn_ = false;
  std::size_t halfWidth_ = 4;
  std::optional<NcclRow> begun_;
  bool interrupted_ = false;  // One of NCCL's own lines broke into that row.
};

/// Reads the JSON form. Never looks at `env`, which may hold secrets.
std::optional<NcclRun> ncclRunOf(JsonView document);

}  // namespace rackform::judging
