#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "engine/base/text.hpp"
#include "engine/domain/judge/scan.hpp"
#include "engine/domain/judge/tool_judge.hpp"

namespace rackform::judging {
namespace {

constexpr int kDoubleBitXid = 48;
constexpr int kRowRemappedXid = 63;
constexpr int kRowRemapFailedXid = 64;
constexpr int kOffTheBusXid = 79;
constexpr int kRecoveryXid = 154;

constexpr double kBurstSeconds = 10;  // Any Xid this soon after another is of the same incident.
constexpr double kRepeatSeconds =
    600;  // The driver prints a lasting fault again every few minutes.
constexpr std::size_t kMostInIncident = 32;

struct XidEvent {
  int code = 0;
  std::string gpu;
  std::string_view severity;  // "Fatal" or "Nonfatal", for NVLink 5.
  XidAction action = XidAction::Unspecified;
  std::string recovery;  // What Xid 154 asks for.
  std::optional<double> seconds;
};

XidAction recoveryActionOf(std::string_view asked) {
  if (asked == "None") return XidAction::Ignore;
  if (asked == "Drain P2P") return XidAction::DrainPeerTraffic;
  if (asked == "Drain and Reset") return XidAction::DrainAndReset;
  if (asked == "GPU Reset Required") return XidAction::ResetGpu;
  return has(asked, "Reboot") ? XidAction::RestartHost : XidAction::Unspecified;
}

/// "UNIT Fatal XC0 i0 Link 08 (intrInfo errorStatus ...)"
void decodeNvlink(std::string_view text, const XidRules& rules, XidEvent& event) {
  const auto words = wordsOf(text);
  const auto severity = std::ranges::find_if(
      words, [](std::string_view word) { return word == "Fatal" || word == "Nonfatal"; });
  if (severity == words.end()) {
    event.action = XidAction::Unspecified;
    return;
  }
  NvlinkError error{.code = event.code, .fatal = *severity == "Fatal"};
  const auto registers = wordsOf(before(after(after(text, " Link "), "("), ")"));
  const auto whole = [&](std::size_t at) {
    return at < registers.size() && registers[at].size() == 10 ? hexOf(registers[at])
                                                               : std::nullopt;
  };
  error.intrInfo = whole(0);
  error.errorStatus = whole(1);
  event.severity = error.fatal ? "Fatal" : "Nonfatal";
  event.action = rules.actionOf(error);
}

/// `text` follows "NVRM: Xid (". Empty if the code cannot be read, or may have lost digits.
std::optional<XidEvent> xidEventOf(std::string_view text, bool whole, const XidRules& rules) {
  const auto rest = trimmed(after(text, "):"));
  const auto code = countOf(before(rest, ","));
  if (!code || (!whole && !has(rest, ","))) return {};
  const auto gpu = before(text, ")");
  XidEvent event{.code = *code,
                 .gpu = printable(gpu.starts_with("PCI:") ? gpu.substr(4) : gpu, 24),
                 .action = rules.actionOf(*code)};
  if (event.action == XidAction::DecodeNvlink) {
    decodeNvlink(rest, rules, event);
  } else if (*code == kRecoveryXid && event.action == XidAction::FollowRecoveryAction) {
    event.recovery = printable(before(after(after(rest, " to 0x"), "("), ")"), 32);
    event.action = recoveryActionOf(event.recovery);
  }
  return event;
}

/// The Xids that one fault raised.
class XidIncident {
 public:
  bool empty() const { return counts_.empty(); }

  bool takes(const XidEvent& event) const {
    if (empty() || !event.seconds || !last_) return true;
    const double gap = std::abs(*event.seconds - *last_);
    return gap <= kBurstSeconds ||
           (gap <= kRepeatSeconds && gpus_.contains(event.gpu) && hasCode(event.code));
  }

  void add(const XidEvent& event) {
    const std::pair kind{event.code, event.severity};
    if (counts_.size() < kMostInIncident || counts_.contains(kind)) ++counts_[kind];
    if (gpus_.size() < kMostInIncident) gpus_.insert(event.gpu);
    if (event.seconds) last_ = event.seconds;
    if (event.code == kRecoveryXid) {
      recovery_ = event.recovery;
      asked_[gpus_.contains(event.gpu) ? event.gpu : ""] = event.action;

    } else if (event.action == XidAction::RestartFabricManager) {
      alone_ = event.action;
    } else {
      gravest_ = std::max(gravest_.value_or(event.action), event.action);
    }
  }

  XidAction action() const {
    auto action = gravest_.value_or(asked_.empty() ? alone_ : XidAction::Ignore);
    if (action == XidAction::FollowRecoveryAction) action = XidAction::RestartJob;
    if (action == XidAction::ResetGpu && hasCode(kDoubleBitXid) &&
        (hasCode(kRowRemappedXid) || hasCode(kRowRemapFailedXid))) {
      action = XidAction::DrainAndReset;
    }
    // The driver asks to drain first, and for the reset itself once the GPU is idle.
    for (const auto& [gpu, asked] : asked_) {
      const bool drained = asked == XidAction::DrainAndReset && recovery_ == "GPU Reset Required";
      action = std::max(action, drained ? XidAction::ResetGpu : asked);
    }
    return action;
  }

  const std::string& recovery() const { return recovery_; }

  std::string text() const {
    std::vector<std::string> parts;
    parts.reserve(counts_.size());
    for (const auto& [kind, count] : counts_) {
      parts.push_back(fmt::format("{} x Xid {}{}{}", count, kind.first,
                                  kind.second.empty() ? "" : " ", kind.second));
    }
    return fmt::format("{} on {}{}", joined(parts, ", "), fmt::join(gpus_, ", "),
                       recovery_.empty() ? "" : "; the driver's last word is '" + recovery_ + "'");
  }

 private:
  bool hasCode(int code) const {
    return std::ranges::any_of(counts_,
                               [&](const auto& entry) { return entry.first.first == code; });
  }

  std::map<std::pair<int, std::string_view>, std::size_t> counts_;
  std::set<std::string> gpus_;
  std::optional<double> last_;
  std::optional<XidAction> gravest_;
  XidAction alone_ = XidAction::Ignore;
  std::map<std::string, XidAction> asked_;  // The last Xid 154 of each GPU.

  std::string recovery_;
};

Grade gradeOfXid(XidAction action) {
  if (action < XidAction::Unspecified) return Grade::Pass;
  if (action == XidAction::Unspecified) return Grade::Unmeasured;
  return action <= XidAction::CheckUvm ? Grade::Configuration : Grade::Hardware;
}

class XidJudge final : public ToolJudge {
 public:
  XidJudge(const Catalog& catalog, const Expectation& expected)
      : ToolJudge(Tool::Xid, Reads::Lines, catalog, expected) {
    tally().count("xids", 0);
    tally().count("incidents", 0);
  }

 private:
  void readLine(std::string_view line, bool whole) override {
    if (!sawKernel_) sawKernel_ = isKernelLine(line);
    if (!has(line, "NVRM: ")) return;
    sawKernel_ = true;
    if (has(line, "NVRM: Xid")) {
      auto event = xidEventOf(after(line, "NVRM: Xid ("), whole, catalog().xids);
      if (!event) return report(Grade::Unmeasured, "an Xid cannot be read: " + excerpt(line));
      tally().count("xids");
      tally().count(fmt::format("xid{}{}", event->code, event->severity));
      take(std::move(*event), line);
    } else if (has(line, "fallen off the bus")) {
      prove("a GPU has fallen off the bus: " + excerpt(after(line, "NVRM: ")),
            std::string(adviceOf(catalog().xids.actionOf(kOffTheBusXid))));
    } else if (!whole) {
      report(Grade::Unmeasured, "the log stops within a line of the driver's");
    } else if (const auto driver = after(after(line, "Kernel Module"), "  "); !driver.empty()) {
      tally().fact("driver", firstWord(driver));
    }
  }

  void take(XidEvent event, std::string_view line) {
    event.seconds = logSeconds(line);
    if (!incident_.takes(event)) endIncident();
    incident_.add(event);
  }

  void endIncident() {
    if (incident_.empty()) return;
    const auto action = incident_.action();
    tally().count("incidents");
    tally().add({gradeOfXid(action), incident_.text(), node(), std::string(adviceOf(action)),
                 action >= XidAction::RestartVm});
    if (!incident_.recovery().empty()) recovery_ = incident_.recovery();
    incident_ = {};
  }

  void endNode() override {
    endIncident();
    if (!std::exchange(sawKernel_, false)) reportNothing("line of a kernel log");
  }

  void conclude() override { tally().fact("recoveryAction", recovery_); }

  XidIncident incident_;
  std::string recovery_;
  bool sawKernel_ = false;
};

}  // namespace

bool isKernelLine(std::string_view line) {
  if (line.starts_with("Linux version ")) return true;
  const bool bracketed = line.starts_with('[') || line.starts_with('<');
  return (bracketed || has(line, " kernel: ")) && logSeconds(line).has_value();
}

std::unique_ptr<Judge> makeXidJudge(const Catalog& catalog, const Expectation& expected) {
  return std::make_unique<XidJudge>(catalog, expected);
}

}  // namespace rackform::judging
