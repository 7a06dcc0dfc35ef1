#include "cli/views/progress_view.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "cli/views/output.hpp"
#include "engine/base/text.hpp"
#include "engine/contract/enum_names.hpp"
#include "engine/workflows/burn_in/steps.hpp"

namespace rackform::cli {
namespace {

using namespace std::chrono_literals;

bool isLiveTerminal() {
  const char* kind = std::getenv("TERM");  // NOLINT(concurrency-mt-unsafe): nothing sets any.
  return ::isatty(STDERR_FILENO) == 1 && (kind == nullptr || std::string_view(kind) != "dumb");
}

std::size_t terminalWidth() {
  winsize size{};
  return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 20 ? size.ws_col : 80;
}

}  // namespace

ProgressView::ProgressView(Time started) : started_(started), terminal_(isLiveTerminal()) {}

void ProgressView::show(const Event& event) {
  // Lines are held back briefly, so that the devices of one wave share them.
  if (!held_.empty() && (event.time > held_.front().time + 3min || wallTime() > heldSince_ + 2s)) {
    draw(takeLines(), terminal_ ? liveSummary(event) : "");
  }
  const auto& reason = event.verdict.reason;
  switch (event.kind) {
    case Event::Kind::Started:
      working_[event.step->summary].insert(event.step->targets.begin(), event.step->targets.end());
      if (event.step->estimate >= 1min) note(event, "started");
      break;
    case Event::Kind::Running:
      break;
    case Event::Kind::Waiting:
      note(event, reason);
      break;
    case Event::Kind::Ended:
      for (const auto& target : event.step->targets) working_[event.step->summary].erase(target);
      if (event.verdict.outcome == Outcome::Interrupted) break;
      if (event.step->owner == burn_in::kOwner && event.verdict.ok()) {
        // Its steps succeed whatever they find, and most only pave the way for a test.
        if (!reason.empty() || event.step->writes) note(event, reason.empty() ? "done" : reason);
        break;
      }
      note(event,
           std::string(enumName(event.verdict.outcome)) + (reason.empty() ? "" : ": " + reason));
      break;
    case Event::Kind::Stopping:
      draw(takeLines() +
               "Stopping: nothing new begins; running flashes and power cycles are finished.\n"
               "Burn-in jobs are ended.\n"
               "Press Ctrl-C again to leave now. The next apply goes on from here either way.\n",
           {});
      break;
    case Event::Kind::Progress:
      if (terminal_) draw({}, liveSummary(event));
      break;
  }
}

void ProgressView::note(const Event& event, const std::string& what) {
  if (held_.empty()) heldSince_ = wallTime();
  const auto text = printable(event.step->summary + ": " + what);
  auto line = std::ranges::find(held_, text, &Line::text);
  if (line == held_.end()) line = held_.insert(line, {text, {}, event.time});
  std::ranges::copy(event.step->targets, std::back_inserter(line->devices));
}

std::string ProgressView::takeLines() {
  std::string lines;
  for (const auto& [text, devices, time] : held_) {
    lines += fmt::format("{:>8}  {}: {}\n", formatDuration(time - started_), folded(devices), text);
  }
  held_.clear();
  return lines;
}

std::string ProgressView::liveSummary(const Event& event) const {
  constexpr std::size_t kBarWidth = 24;
  constexpr int kMostActivities = 6;
  const Duration elapsed = event.time - started_;
  const auto whole = std::max(elapsed + event.timeLeft, Duration{1});
  const auto filled = static_cast<std::size_t>(elapsed * kBarWidth / whole);
  std::vector<std::string> lines{
      "", fmt::format("[{:-<{}}] {}/{} steps, {} so far, about {} left", std::string(filled, '#'),
                      kBarWidth, event.stepsEnded, event.steps, formatDuration(elapsed),
                      formatDuration(event.timeLeft))};
  for (const auto& [activity, devices] : working_) {
    if (devices.empty() || lines.size() >= 2 + kMostActivities) continue;
    lines.push_back(fmt::format("  {}: {}", activity, folded({devices.begin(), devices.end()})));
  }
  std::string text;
  for (const auto& line : lines) text += printable(line, terminalWidth() - 4) + "\n";
  return text;
}

void ProgressView::draw(const std::string& lines, const std::string& live) {
  const std::string erase = liveHeight_ == 0 ? "" : fmt::format("\r\x1b[{}A\x1b[J", liveHeight_);
  liveHeight_ = static_cast<std::size_t>(std::ranges::count(live, '\n'));
  printProgress(erase + lines + live);
}

void ProgressView::finish() {
  draw(takeLines(), {});
}

void JsonProgress::show(const Event& event) {
  constexpr std::array kNames{"started", "running", "waiting", "ended", "progress", "stopping"};
  if (event.kind == Event::Kind::Progress) {
    if (wallTime() < nextProgress_) return;
    nextProgress_ = wallTime() + 5s;
  }
  json::object line{{"event", kNames.at(static_cast<std::size_t>(event.kind))},
                    {"time", formatTime(event.time)}};
  if (event.step != nullptr) {
    line["step"] = event.step->id;
    line["verb"] = event.step->verb;
    line["summary"] = event.step->summary;
    line["devices"] = jsonArray(event.step->targets);
    if (event.kind == Event::Kind::Ended) line["outcome"] = enumName(event.verdict.outcome);
    line["reason"] = event.verdict.reason;
  } else {
    line["stepsEnded"] = event.stepsEnded;
    line["steps"] = event.steps;
    line["secondsLeft"] = event.timeLeft.count() / 1000;
  }
  printJsonLine(std::move(line));
}

}  // namespace rackform::cli
