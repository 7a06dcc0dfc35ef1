#include "engine/domain/judge/recognise.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "engine/domain/judge/scan.hpp"
#include "engine/domain/judge/smi_reading.hpp"
#include "engine/domain/judge/tool_judge.hpp"
#include "engine/domain/line_judge.hpp"
#include "engine/domain/training/judges.hpp"

namespace rackform {
namespace judging {
namespace {

/// How surely a line tells what the file is.
enum class Certainty : std::uint8_t {
  KernelLine,  // Any log may quote one.
  Hint,        // Training logs have NCCL's lines too.
  Event,       // A system log holds more than one kind.
  Sure,
};

struct Tell {
  std::string_view text;
  Tool tool;
  Certainty certainty = Certainty::Sure;
};

constexpr std::array kTells{
    Tell{"<nvidia_smi_log>", Tool::NvidiaSmi},
    Tell{"==NVSMI LOG==", Tool::NvidiaSmi},
    Tell{" (UUID: GPU-", Tool::NvidiaSmi, Certainty::Hint},
    Tell{"NVIDIA-SMI has failed", Tool::NvidiaSmi, Certainty::Hint},
    Tell{"Failed to initialize NVML", Tool::NvidiaSmi, Certainty::Hint},
    Tell{"Unable to determine the device handle", Tool::NvidiaSmi, Certainty::Hint},
    Tell{"\"DCGM Diagnostic\"", Tool::Dcgmi},
    Tell{"\"DCGM GPU Diagnostic\"", Tool::Dcgmi},
    Tell{"\"runtime_error\"", Tool::Dcgmi, Certainty::Hint},
    Tell{"# nThread ", Tool::NcclTests},
    Tell{"# Collective test ", Tool::NcclTests},
    Tell{"# Out of bounds values", Tool::NcclTests},
    Tell{"algbw   busbw", Tool::NcclTests},
    Tell{"\"nccl_version\":", Tool::NcclTests, Certainty::Hint},
    Tell{"\"out_of_place\"", Tool::NcclTests},
    Tell{"Using network Socket", Tool::NcclTests, Certainty::Hint},
    Tell{"not enough slots", Tool::NcclTests, Certainty::Hint},
    Tell{": Test NCCL failure", Tool::NcclTests},
    Tell{": Test CUDA failure", Tool::NcclTests},
    Tell{"all_reduce_perf", Tool::NcclTests, Certainty::Hint},
    Tell{"alltoall_perf", Tool::NcclTests, Certainty::Hint},
    Tell{"\"nvbandwidth\"", Tool::Nvbandwidth},
    Tell{"nvbandwidth Version", Tool::Nvbandwidth},
    Tell{"RDMA_Write BW Test", Tool::IbWriteBw},
    Tell{"BW average[", Tool::IbWriteBw},
    Tell{"# rackform: device ", Tool::IbWriteBw},
    Tell{"Physical state: ", Tool::Ibstat},
    Tell{" physical_state ", Tool::Ibstat},
    Tell{"\"fio version\"", Tool::Fio},
    Tell{"NVRM: Xid ", Tool::Xid, Certainty::Event},
    Tell{"fallen off the bus", Tool::Xid, Certainty::Event},
};
constexpr std::size_t kLongestTell = 64;

/// A judge that starts late is given the file's head, where settings are printed, and its most
/// recent lines. Once a tool is sure, others are looked for only as long as the head lasts.
constexpr std::size_t kHeadBytes = std::size_t{8} << 20U;
constexpr std::size_t kRecentBytes = std::size_t{1} << 20U;
constexpr std::size_t kBlockBytes = std::size_t{64} << 10U;

/// The tells that need a whole line.
class LineTells final : public LineJudge {
 public:
  explicit LineTells(std::map<Tool, Certainty>& told) : told_(told) {}

 private:
  void readLine(std::string_view line, bool /*whole*/) override {
    if (line.size() < 10) return;
    if (!sawTraining_) {
      const auto tool =
          training::isOwnJobLine(line) ? Tool::TrainingJob : training::frameworkOfLine(line);
      sawTraining_ = tool.has_value();
      if (tool) told_[*tool] = Certainty::Sure;
    }
    if (line.starts_with("SUM ") && hasAny(line, {"_memcpy_", "device_"})) {
      told_[Tool::Nvbandwidth] = Certainty::Sure;
    } else if (SmiCsv::isHeader(line) || (has(line, " GB/s") && firstWord(line) == "Link")) {
      told_[Tool::NvidiaSmi] = Certainty::Sure;
    } else if (!lostCarrierOf(line).empty()) {
      told_.try_emplace(Tool::Ibstat, Certainty::Event);
    } else if (!told_.contains(Tool::Xid) && isKernelLine(line)) {
      told_[Tool::Xid] = Certainty::KernelLine;
    }
  }
  Judgement conclude() override { return {}; }

  std::map<Tool, Certainty>& told_;
  bool sawTraining_ = false;
};

class RecognisingJudge final : public Judge {
 public:
  RecognisingJudge(const Catalog& catalog, Expectation expected)
      : catalog_(catalog), expected_(std::move(expected)) {}

  void beginNode(const std::string& /*node*/) override {}

  /// In blocks of one size, so that how the input was cut changes nothing.
  void feed(std::string_view bytes) override {
    while (!bytes.empty()) {
      const auto piece = bytes.substr(0, kBlockBytes - block_.size());
      block_ += piece;
      bytes.remove_prefix(piece.size());
      if (block_.size() == kBlockBytes) takeBlock();
    }
  }

  Judgement finish() override {
    takeBlock();
    if (listening_) {
      lines_.finish();
      startJudges();
    }
    if (judges_.empty()) {
      Judgement none{.tool = kUnknownTool};
      none.add({Grade::Unmeasured, head_.find_first_not_of(" \t\r\n") == std::string::npos
                                       ? "the file is empty"
                                       : "the file is not the output of a tool that is known"});
      return none;
    }
    return choose();
  }

 private:
  void takeBlock() {
    for (auto& entry : judges_) entry.second->feed(block_);
    if (listening_) {
      listen();
      startJudges();
      listening_ = recent_.empty() || surest() != Certainty::Sure;
    }
    block_.clear();
  }

  void listen() {
    if (head_.size() < kHeadBytes) {
      head_ += block_;
    } else {
      if (recent_.size() >= 2 * kRecentBytes) {
        recent_.erase(0, kRecentBytes);
        skipped_ = true;
      }
      recent_ += block_;
    }
    window_ += block_;
    for (const auto& tell : kTells) {
      const auto known = told_.find(tell.tool);
      if (known != told_.end() && known->second >= tell.certainty) continue;
      if (has(window_, tell.text)) told_[tell.tool] = tell.certainty;
    }
    window_.erase(0, window_.size() - std::min(window_.size(), kLongestTell));
    lines_.feed(block_);
  }

  void startJudges() {
    for (const auto& entry : told_) {
      auto& judge = judges_[entry.first];
      if (judge) continue;
      judge = makeJudge(entry.first, catalog_, expected_);
      // On each side of a gap is part of a line.
      const std::string_view head = head_;
      const std::string_view recent = recent_;
      judge->feed(skipped_ ? head.substr(0, head.rfind('\n') + 1) : head);
      judge->feed(skipped_ ? recent.substr(recent.find('\n') + 1) : recent);
    }
  }

  Certainty surest() const {
    auto surest = Certainty::KernelLine;
    for (const auto& entry : told_) surest = std::max(surest, entry.second);
    return surest;
  }

  /// A fault that an event shows is never hidden behind a surer tool's pass.
  Judgement choose() {
    std::vector<Judgement> judgements;
    for (auto& [tool, judge] : judges_) {
      auto judgement = judge->finish();
      const auto certainty = told_.at(tool);
      if (certainty == surest()) {
        judgements.insert(judgements.begin(), std::move(judgement));
      } else if (certainty == Certainty::Event && judgement.grade == Grade::Hardware) {
        judgements.push_back(std::move(judgement));
      }
    }
    const auto gravest = std::ranges::max_element(judgements, {}, &Judgement::grade);
    for (const auto& other : judgements) {
      if (&other == &*gravest) continue;
      gravest->add({.text = fmt::format("the file also holds output of {}, whose verdict is {}",
                                        other.tool, nameOf(other.grade))});
    }
    return std::move(*gravest);
  }

  const Catalog& catalog_;
  Expectation expected_;
  std::map<Tool, Certainty> told_;
  LineTells lines_{told_};
  std::map<Tool, std::unique_ptr<Judge>> judges_;
  std::string block_;
  std::string window_;  // The block, behind the end of the one before.
  std::string head_;
  std::string recent_;
  bool skipped_ = false;
  bool listening_ = true;
};

}  // namespace
}  // namespace judging

std::unique_ptr<Judge> makeRecognisingJudge(const Catalog& catalog, const Expectation& expected) {
  return std::make_unique<judging::RecognisingJudge>(catalog, expected);
}

}  // namespace rackform
