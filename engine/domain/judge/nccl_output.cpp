#include "engine/domain/judge/nccl_output.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/base/text.hpp"
#include "engine/domain/judge/scan.hpp"
#include "engine/domain/judgement.hpp"

namespace rackform::judging {
namespace {

constexpr std::size_t kMostNcclHosts = 16384;
constexpr int kMostNcclRanks = 1'000'000;

bool isNcclType(std::string_view word) {
  return isAnyOf(word, {"float", "half", "double", "bfloat16", "int8", "uint8", "int32", "uint32",
                        "int64", "uint64", "f8e4m3", "f8e5m2"});
}

/// With static storage, for a row to keep. Empty if the word is none.
std::string_view redopNamed(std::string_view word) {
  static constexpr std::array<std::string_view, 7> kRedops{"none", "sum", "prod",  "max",
                                                           "min",  "avg", "mulsum"};
  const auto* const found = std::ranges::find(kRedops, word);
  return found == kRedops.end() ? std::string_view() : *found;
}

/// A launcher's prefix may touch it: "[1,0]<stdout>:8589934592".
std::optional<double> sizeOf(std::string_view word) {
  return numberOf(word.substr(word.find_last_not_of("0123456789") + 1));
}

std::optional<double> rateOf(std::optional<double> number) {
  return number && *number >= 0 ? number : std::nullopt;
}

}  // namespace

void NcclRun::add(const NcclRow& row) {
  ++rows;
  wrong += row.wrong;
  peak = std::max({peak, row.busbw, row.inPlaceBusbw});
  if (!largest || row.bytes > largest->bytes ||
      (row.bytes == largest->bytes && row.busbw < largest->busbw)) {
    largest = row;
  }
  if (row.bytes <= 0) return;
  auto& lowest = busbwBySize.try_emplace(row.bytes, row.busbw).first->second;
  lowest = std::min(lowest, row.busbw);
  if (busbwBySize.size() <= Series::kMostPoints) return;
  for (auto at = busbwBySize.begin(); at != busbwBySize.end() && at->first < largest->bytes; ++at) {
    at = busbwBySize.erase(at);
  }
}

void NcclRun::addRank(int rank, int group, std::string_view host, std::string_view device) {
  if (rank >= kMostNcclRanks || group >= kMostNcclRanks || rankLines >= kMostNcclRanks) return;
  ranks = std::max(ranks, rank + 1);
  groups = std::max(groups, group + 1);
  ++rankLines;
  if (hosts.size() < kMostNcclHosts) hosts.emplace(host.substr(0, 255));
  hostCount = static_cast<int>(hosts.size());
  if (gpu.empty()) gpu = excerpt(device);
}

std::optional<bool> NcclRun::reachedLastSize() const {
  if (outOfBounds) return true;
  if (maxBytes <= 0 || !largest) return {};
  // A size is rounded down to what the ranks can share evenly.
  if (largest->bytes >= 0.999 * maxBytes) return true;
  return (stepFactor > 1 ? largest->bytes * stepFactor : largest->bytes + stepBytes) > maxBytes;
}

std::string NcclRun::collective() const {
  if (has(program, "_perf")) {
    std::string name(before(program.substr(program.rfind('/') + 1), "_perf"));
    std::ranges::replace(name, '_', '-');
    return name == "alltoall" ? "all-to-all" : name;
  }
  if (!largest || largest->algbw <= 0) return {};
  const bool reduces = !largest->redop.empty() && largest->redop != "none";
  if (largest->rooted) return reduces ? "reduce" : "";
  if (reduces) return largest->busbw >= largest->algbw ? "all-reduce" : "reduce-scatter";
  if (largest->busbw >= largest->algbw) return {};
  if (!redopColumn || largest->checkedInPlace) return "all-gather";
  // All-to-all cannot be checked in place, and once printed a blank redop.
  return largest->checked || largest->redop.empty() ? "all-to-all" : "";
}

std::pair<int, bool> NcclRun::impliedRanks() const {
  const auto name = collective();
  if (!largest || largest->algbw <= 0 ||
      !isAnyOf(name, {"all-reduce", "all-to-all", "all-gather", "reduce-scatter"})) {
    return {0, false};
  }
  const double factor = name == "all-reduce" ? 2 : 1;
  const double gap = 1 - largest->busbw / largest->algbw / factor;  // 1/n
  const double rounding = 0.005 * (1 + factor) / factor / largest->algbw;
  if (gap <= 2 * rounding || gap <= 1.0 / kMostNcclRanks) return {0, false};
  const double count = 1 / gap;
  const double tray = count > 10 ? 4 : 1;  // Larger runs are of whole trays.
  return {static_cast<int>(std::round(count / tray) * tray), count * count * rounding < tray / 2};
}

bool NcclTable::startsRun(std::string_view line) {
  return hasAny(line, {"# nThread ", "# Collective test starting"});
}

void NcclTable::read(std::string_view line, NcclRun& run) {
  if (const auto version = after(line, "NCCL version "); !version.empty()) {
    run.ncclVersion = excerpt(firstWord(version));
  }
  if (has(line, "# ")) return readComment(line, run);
  const bool interrupted = has(line, " NCCL ");
  const auto words = wordsOf(before(line, " NCCL "));
  if (words.size() < 3) return;
  const auto type = std::find_if(words.begin() + 2, words.end(), isNcclType);
  if (type == words.end()) {
    const auto width = 2 * halfWidth_;
    if (begun_ && interrupted_ && !interrupted && words.size() >= width) {
      readFigures(words, words.size() - width, run);
    }
    return;
  }
  const auto bytes = sizeOf(*(type - 2));
  if (!bytes || !numberOf(*(type - 1))) return;
  end(run);
  begun_ = NcclRow{.bytes = *bytes};
  interrupted_ = interrupted;
  auto next = static_cast<std::size_t>(type - words.begin()) + 1;
  if (next < words.size()) begun_->redop = redopNamed(words[next]);
  if (!begun_->redop.empty()) ++next;
  if (next < words.size() && rootColumn_.value_or(words[next].starts_with("-1") ||
                                                  words.size() - next == 2 * halfWidth_ + 1)) {
    begun_->rooted = !words[next++].starts_with("-1");
  }
  readFigures(words, next, run);
}

void NcclTable::end(NcclRun& run) {
  if (begun_ && interrupted_) run.interruptedBytes = std::max(run.interruptedBytes, begun_->bytes);
  if (begun_ && !interrupted_) run.unreadableRow = true;
  begun_.reset();
}

void NcclTable::readFigures(const Words& words, std::size_t first, NcclRun& run) {
  const auto second = first + halfWidth_;
  if (words.size() < second + 4) return;
  const auto algbw = rateOf(numberOf(words[first + 1]));
  const auto busbw = rateOf(numberOf(words[first + 2]));
  const auto inPlace = rateOf(numberOf(words[second + 2]));
  if (!algbw || !busbw || !inPlace) return;
  NcclRow row = *begun_;
  row.algbw = *algbw;
  row.busbw = *busbw;
  row.inPlaceBusbw = *inPlace;
  for (const auto half : {first, second}) {
    const auto wrong = rateOf(numberOf(words[half + 3]));
    if (!wrong && words[half + 3] != "N/A") return;
    (half == first ? row.checked : row.checkedInPlace) = wrong.has_value();
    // The old `error` column is a rounding error, which only the footer judges.
    if (wrong && !errorColumn_) row.wrong += *wrong;
  }
  run.add(row);
  begun_.reset();
}

void NcclTable::readComment(std::string_view line, NcclRun& run) {
  const auto text = trimmed(after(line, "# "));
  const auto numberAfter = [&](std::string_view mark) {
    return numberOf(before(firstWord(after(text, mark)), "("));
  };
  if (text.starts_with("Rank ")) {
    const auto rank = countOf(firstWord(text.substr(4)));
    if (!rank || !has(text, "] ")) return;
    run.addRank(*rank, countOf(firstWord(after(text, " Group "))).value_or(0),
                firstWord(after(text, " on ")), after(text, "] "));
  } else if (text.starts_with("size ")) {
    readHeader(wordsOf(text), run);
  } else if (text.starts_with("nThread ")) {
    run.maxBytes = numberAfter(" maxBytes ").value_or(0);
    (has(text, "(factor)") ? run.stepFactor : run.stepBytes) = numberAfter(" step: ").value_or(0);
  } else if (text.starts_with("Collective test starting:")) {
    run.program = excerpt(after(text, ":"));
    run.promisesFooter = true;
  } else if (text.starts_with("Out of bounds values") && hasAny(text, {" OK", " FAILED"})) {
    end(run);
    run.outOfBounds = numberAfter(":");
  } else if (text.starts_with("Avg bus bandwidth")) {
    run.average = numberAfter(":");
  }
}

void NcclTable::readHeader(const Words& words, NcclRun& run) {
  const auto first = std::ranges::find(words, "busbw");
  if (first == words.end()) return;
  const auto second = std::find(first + 1, words.end(), "busbw");
  if (second == words.end() || second - first < 4) return;
  halfWidth_ = static_cast<std::size_t>(second - first);
  rootColumn_ = std::ranges::count(words, "root") > 0;
  errorColumn_ = std::ranges::count(words, "error") > 0;
  run.redopColumn = std::ranges::count(words, "redop") > 0;
}

std::optional<NcclRun> ncclRunOf(JsonView document) {
  if (!document["nccl_version"].exists() && !document["out_of_bounds"].exists()) return {};
  const auto whole = [](JsonView value) {
    return static_cast<int>(std::clamp(jsonNumber(value).value_or(0), 0.0, 1e9));
  };
  NcclRun run;
  run.promisesFooter = true;
  if (const auto args = document["args"].texts(); !args.empty()) {
    run.program = excerpt(args.front().substr(args.front().rfind('/') + 1));
  }
  if (const int code = whole(document["nccl_version"]); code >= 10000) {
    run.ncclVersion = std::to_string(code / 10000) + "." + std::to_string(code / 100 % 100) + "." +
                      std::to_string(code % 100);
  }
  for (const JsonView device : document["config"]["devices"].items()) {
    run.addRank(whole(device["rank"]), whole(device["group"]), device["hostname"].view(),
                device["device_info"].view());
  }
  for (const JsonView result : document["results"].items()) {
    const auto bytes = rateOf(jsonNumber(result["size"]));
    const auto busbw = rateOf(jsonNumber(result["out_of_place"]["bus_bw"]));
    const auto wrong = rateOf(jsonNumber(result["out_of_place"]["nwrong"]));
    const auto wrongInPlace = rateOf(jsonNumber(result["in_place"]["nwrong"]));
    if (!bytes || !busbw) {
      run.unreadableRow = true;
      continue;
    }
    run.add({.bytes = *bytes,
             .redop = redopNamed(result["redop"].view()),
             .rooted = numberOf(trimmed(result["root"].view())).value_or(-1) >= 0,
             .algbw = jsonNumber(result["out_of_place"]["alg_bw"]).value_or(0),
             .busbw = *busbw,
             .inPlaceBusbw = jsonNumber(result["in_place"]["bus_bw"]).value_or(0),
             .wrong = wrong.value_or(0) + wrongInPlace.value_or(0),
             .checked = wrong.has_value(),
             .checkedInPlace = wrongInPlace.has_value()});
  }
  run.outOfBounds = jsonNumber(document["out_of_bounds"]["count"]);
  run.average = jsonNumber(document["average_bus_bandwidth"]["bandwidth"]);
  return run;
}

}  // namespace rackform::judging
