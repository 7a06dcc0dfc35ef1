#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "engine/base/text.hpp"
#include "engine/domain/judge/floors.hpp"
#include "engine/domain/judge/port_figures.hpp"
#include "engine/domain/judge/scan.hpp"
#include "engine/domain/judge/tool_judge.hpp"

namespace rackform::judging {
namespace {

constexpr std::string_view kDeviceMark = "# rackform: device ";
constexpr double kSmallestFillingBytes = 65536;
constexpr double kGbpsPerMiBps = 1024.0 * 1024 * 8 / 1e9;

/// A run needs the ports of two nodes, so a slow one points at neither.
class IbWriteBwJudge final : public ToolJudge {
 public:
  IbWriteBwJudge(const Catalog& catalog, const Expectation& expected)
      : ToolJudge(Tool::IbWriteBw, Reads::Lines, catalog, expected) {}

 private:
  struct Result {
    double bytes = 0;
    double average = 0;
    bool inMiB = false;

    double gbps() const { return inMiB ? average * kGbpsPerMiBps : average; }
  };

  void readLine(std::string_view line, bool whole) override {
    if (line.starts_with(kDeviceMark)) {
      readMark(line.substr(kDeviceMark.size()));
    } else if (has(line, "#bytes")) {
      const auto unit = before(after(line, "BW average["), "]");
      endTable();
      if (isAnyOf(unit, {"Gb/sec", "MB/sec", "MiB/sec"})) inMiB_ = unit != "Gb/sec";
      awaitsRow_ = true;
    } else if (has(line, "Dual-port") && has(line, "Device")) {
      endTable();
      if (marked_) return;
      device_ = printable(firstWord(after(after(line, "Device"), ":")), 64);
      if (begun_.size() < Tally::kMostEntries) begun_.insert(device_);
    } else if (hasAny(line, {"Completion with error", "Failed status", "state is Down"})) {
      linkFailure_ = excerpt(line);
    } else if (hasAny(line, {"Couldn't ", "Unable to ", "Failed to "})) {
      if (complaint_.empty()) complaint_ = excerpt(line);
    } else if (inMiB_) {
      readRow(wordsOf(line), whole);
    }
  }

  void readMark(std::string_view text) {
    endTable();
    marked_ = true;
    device_ = printable(firstWord(text), 64);
    if (!has(text, " failed:")) {
      if (begun_.size() < Tally::kMostEntries) begun_.insert(device_);
      linkFailure_.clear();
      return;
    }
    begun_.erase(device_);
    failed_ = true;
    const auto reason = excerpt(after(text, " failed:"));
    const auto what = fmt::format("{} could not be measured: {}", portName(device_), reason);
    if (!linkFailure_.empty()) {
      say(Grade::Hardware, what + "; " + std::exchange(linkFailure_, {}), kCheckLink);
      notePort(device_, 0);
    } else if (hasAny(reason, {"not found", "No such file"})) {
      report(Grade::Unmeasured, what);
    } else if (hasAny(reason, {"did not end", "Completion with error", "state is Down"})) {
      say(Grade::Hardware, what, kCheckLink);
      notePort(device_, 0);
    } else {
      say(Grade::Configuration, what);
    }
  }

  void readRow(const std::vector<std::string_view>& words, bool whole) {
    if (words.empty() || !countOf(words.front())) return;
    const auto average =
        words.size() >= 5 || (words.size() == 4 && whole) ? numberOf(words[3]) : std::nullopt;
    awaitsRow_ = !average || *average < 0;
    if (awaitsRow_) return endTable();
    const Result result{*numberOf(words.front()), *average, *inMiB_};
    if (results_.size() == Tally::kMostEntries) judgePorts();
    auto& kept = results_.try_emplace(device_, result).first->second;
    if (result.bytes > kept.bytes || (result.bytes == kept.bytes && result.gbps() < kept.gbps())) {
      kept = result;
    }
    begun_.erase(device_);
  }

  void endTable() {
    if (std::exchange(awaitsRow_, false)) {
      failed_ = true;
      say(Grade::Unmeasured,
          fmt::format("the table of {} is cut off or unreadable", portName(device_)));
    }
    inMiB_.reset();
  }

  std::string portName(const std::string& device) const {
    const auto name = device.empty() ? "the port" : device;
    return node().empty() ? name : name + " of " + node();
  }

  void say(Grade grade, std::string text, std::string action = {}) {
    tally().add({grade, std::move(text), expected().nodes == 1 ? node() : "", std::move(action)});
  }

  void notePort(const std::string& device, double gbps, std::optional<double> floor = {}) {
    if (std::ranges::count(expected().ports, device) == 0) return;
    tally().lowest(portMetric(device, gbps, floor));
  }

  void judgePorts() {
    const auto floor = orMinimum(portFloor(expected().portGbps), expected());
    for (const auto& [device, result] : results_) {
      if (!floor.doubt.empty()) tally().add(doubtRemark(floor));
      tally().headline("bandwidthGbps");
      tally().lowest(heldTo(floor, "bandwidthGbps", result.gbps(), "Gb/s"));
      if (result.inMiB) tally().lowest({"bandwidthMiBps", result.average, "MiB/s"});
      tally().lowest({"largestBytes", result.bytes, "B"});
      notePort(device, result.gbps(), floor.value);
      if (measured_.size() < Tally::kMostEntries) measured_.insert(device);
      if (result.gbps() >= floor.value) continue;
      const auto text = fmt::format("{} reached {:.5g} Gb/s, under the floor of {:g}",
                                    portName(device), result.gbps(), floor.value);
      if (result.bytes < kSmallestFillingBytes && !expected().minimum) {
        say(Grade::Unmeasured, text + ", but so small a size cannot fill the link");
      } else {
        say(Grade::Hardware, text, kCheckLink);
      }
    }
    results_.clear();
  }

  void endNode() override {
    endTable();
    const bool measuredAny = !results_.empty();
    judgePorts();
    if (measuredAny) countPorts();
    if (!linkFailure_.empty()) {
      say(Grade::Hardware, "the run failed: " + linkFailure_, kCheckLink);
    } else if (!measuredAny && !failed_ && !complaint_.empty()) {
      say(Grade::Configuration, "the run could not start: " + complaint_);
    } else if (!measuredAny && !failed_) {
      reportNothing("table of bandwidths");
    } else {
      for (const auto& device : begun_) {
        say(Grade::Unmeasured, fmt::format("the run on {} gave no figure", portName(device)));
      }
    }
    begun_.clear();
    measured_.clear();
    device_.clear();
    complaint_.clear();
    linkFailure_.clear();
    marked_ = failed_ = false;
  }

  void countPorts() {
    tally().lowest({"ports", static_cast<double>(measured_.size())});
    if (failed_) return;
    for (const auto& port : expected().ports) {
      if (measured_.contains(std::string(before(port, ":")))) continue;
      report(Grade::Unmeasured, excerpt(port) + " was not measured");
    }
    if (expected().ports.empty() && std::cmp_less(measured_.size(), expected().portsPerNode)) {
      report(Grade::Unmeasured, fmt::format("only {} of {} ports were measured", measured_.size(),
                                            expected().portsPerNode));
    }
  }

  static constexpr const char* kCheckLink = "check the port's cable, transceivers and switch port";

  std::string device_;
  bool marked_ = false;        // rdma_pair.py names the devices.
  std::optional<bool> inMiB_;  // Empty outside a table. "MB/sec" has always meant MiB.
  bool awaitsRow_ = false;
  bool failed_ = false;
  std::string linkFailure_;
  std::string complaint_;
  std::set<std::string> begun_;  // Whose figure is still to come.
  std::map<std::string, Result> results_;
  std::set<std::string> measured_;
};

}  // namespace

std::unique_ptr<Judge> makeIbWriteBwJudge(const Catalog& catalog, const Expectation& expected) {
  return std::make_unique<IbWriteBwJudge>(catalog, expected);
}

}  // namespace rackform::judging
