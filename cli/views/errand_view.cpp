#include "cli/views/errand_view.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cli/views/output.hpp"
#include "cli/views/trouble.hpp"
#include "engine/base/text.hpp"

namespace rackform::cli {
namespace {

std::string errandTable(const ErrandLines& lines) {
  std::vector<std::vector<std::string>> rows;
  for (const auto& [key, label, devices] : lines) {
    if (!devices.empty()) rows.push_back({label, folded(devices)});
  }
  return table(rows, "  ");
}

json::object errandEvent(const char* event, const ErrandLines& lines, const Options& options) {
  json::object object{{"event", event}, {"simulated", options.sim || options.timeScale}};
  for (const auto& [key, label, devices] : lines) {
    if (!object.contains(key)) object[key].emplace_array();
    for (const auto& device : devices) object[key].as_array().emplace_back(device);
  }
  return object;
}

std::string errandNotices(const std::vector<Notice>& notices) {
  std::map<std::string, floor::Names> byText;
  for (const auto& [device, text] : notices) byText[text].push_back(device);
  std::string lines;
  for (const auto& [text, devices] : byText)
    lines += fmt::format("  {}: {}\n", folded(devices), printable(text));
  return lines.empty() ? lines : "\nNote\n" + lines;
}

floor::Names withRole(floor::Devices devices, std::initializer_list<Role> roles) {
  std::erase_if(devices,
                [&](auto* device) { return std::ranges::count(roles, device->role) == 0; });
  return floor::namesOf(devices);
}

}  // namespace

ErrandLines powerLines(const floor::PowerChoice& choice, const floor::PowerRequest& request) {
  const char* stop = request.force ? "Cut off at once" : "Shut down";
  const bool on = request.action == floor::PowerRequest::Action::On;
  return {
      {"off", stop, withRole(choice.down, {Role::Compute, Role::Server})},
      {"off", stop, withRole(choice.down, {Role::Switch})},
      {"auxCycled", "Cycle aux power, BMC and all", floor::namesOf(choice.auxCycled)},
      {"off", "Switch off the shelves", withRole(choice.down, {Role::PowerShelf})},
      {"unpowered", "  which takes all power, BMCs' too, from", floor::namesOf(choice.unpowered)},
      {"off", "Stop the cooling", withRole(choice.down, {Role::Cooling})},
      {"uncooled", "  which takes the coolant from", floor::namesOf(choice.uncooled)},
      {"on", "Start the cooling", withRole(choice.up, {Role::Cooling})},
      {"on", "Switch on the shelves", withRole(choice.up, {Role::PowerShelf})},
      {"on", "Power on", withRole(choice.up, {Role::Switch})},
      {"on", "Power on", withRole(choice.up, {Role::Compute, Role::Server})},
      {"already", on ? "Already on" : "Already off", floor::namesOf(choice.already)},
      {"held", "Hold, so that no apply starts them", floor::namesOf(choice.stayOff)}};
}

void printErrandPlan(const std::string& heading, const ErrandLines& lines, const Plan& plan,
                     const Options& options) {
  const auto leftAlone = troublesFrom(plan.obstacles, {}, {});
  const std::string steps = errandTable(lines);
  std::string text =
      fmt::format("{}\n\n{}{}", heading, steps.empty() ? "  Nothing to do.\n" : steps,
                  errandNotices(plan.notices));
  if (!leftAlone.empty()) text += "\nLeft alone\n" + troubleText(options, leftAlone);
  if (!plan.steps.empty()) text += "\nIt takes about " + formatDuration(plan.estimate) + ".\n";
  if (!options.json) return printResult(text);

  json::object event = errandEvent("plan", lines, options);
  auto& notices = event["notices"].emplace_array();
  for (const auto& [device, notice] : plan.notices)
    notices.emplace_back(json::object{{"device", device}, {"text", notice}});
  event["leftAlone"] = troubleJson(options, leftAlone);
  event["estimatedSeconds"] = plan.estimate.count() / 1000;
  printJsonLine(std::move(event));
  if (!options.yes) printProgress(text);
}

void printErrandResult(ErrandLines lines, const RunResult& result, const Options& options) {
  std::erase_if(lines.front().devices,
                [&](const std::string& device) { return result.troubles.contains(device); });
  const auto troubles = troublesFrom(result.troubles, {}, {});
  if (options.json) {
    json::object event = errandEvent("result", lines, options);
    event["interrupted"] = result.interrupted;
    event["seconds"] = result.elapsed.count() / 1000;
    event["troubles"] = troubleJson(options, troubles);
    return printJsonLine(std::move(event));
  }
  if (const auto done = errandTable(lines); !done.empty()) printResult("\nDone\n" + done);
  if (!troubles.empty()) printResult("\nNot done\n" + troubleText(options, troubles));
}

void printLeaks(const floor::Leaks& leaks, const floor::LeakResponse& response,
                const Inventory& inventory, const Options& options) {
  const ErrandLines lines{{"held", "Held", response.held},
                          {"poweredOff", "Powered off at once", response.poweredOff},
                          {"leftOn", "STILL ON", response.leftOn}};
  const auto failed = troublesFrom(response.failed, {}, {});
  if (options.json) {
    json::object event = errandEvent("leak", lines, options);
    auto& shown = event["leaks"].emplace_object();
    for (const auto& [device, leak] : leaks) shown[device] = leak.detectors;
    event["troubles"] = troubleJson(options, failed);
    return printJsonLine(std::move(event));
  }
  std::string text;
  for (const auto& [device, leak] : leaks)
    text += fmt::format("LEAK on {}: {}\n", device, printable(leak.detectors));
  text += errandTable(lines);
  floor::Names alone;
  std::set<std::string> together;
  for (const auto& name : response.leftOn) {
    if (floor::stopsAlone(inventory.at(name))) {
      alone.push_back(name);
    } else {
      const auto cooled = floor::withWhatItCools(inventory.at(name), inventory);
      together.insert(cooled.begin(), cooled.end());
    }
  }
  if (!alone.empty())
    text += fmt::format("    next: {} --leak\n", errandCommand(options, "power off", alone));
  if (!together.empty()) {
    text += fmt::format("    next: {}\n",
                        errandCommand(options, "power off", {together.begin(), together.end()}));
  }
  if (!failed.empty())
    text += "It could NOT be powered off; do it by hand:\n" + troubleText(options, failed);
  printResult(text + "The hold lasts until release. Inspect the trays below it too.\n\n");
}

std::string errandCommand(const Options& options, const std::string& verb,
                          const floor::Names& devices) {
  std::string command =
      fmt::format("rackform {} {} {}", verb, shellWord(options.site), shellWord(folded(devices)));
  if (options.sim) command += " --sim";
  if (!options.state.empty()) command += " --state " + shellWord(options.state);
  return printable(command, 100'000);
}

}  // namespace rackform::cli
