#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/errands.hpp"
#include "cli/running.hpp"
#include "cli/views/errand_view.hpp"
#include "cli/views/output.hpp"
#include "engine/base/text.hpp"
#include "engine/workflows/floor/power_plan.hpp"

namespace rackform::cli {
namespace {

using PowerAction = floor::PowerRequest::Action;

struct PowerErrand {
  floor::PowerChoice choice;
  Plan plan;
};

PowerErrand planPowerNow(const floor::PowerRequest& request, const Workspace& workspace,
                         const Environment& environment) {
  const Site& site = environment.site;
  floor::Devices named = selectedControllers(workspace);
  for (const Device*& device : named) device = &site.inventory.at(device->name);
  const auto scene = floor::look(floor::withSurroundings(named, site.inventory), environment,
                                 request.action == PowerAction::Cycle ? named : floor::Devices{});
  PowerErrand errand{.choice = floor::choosePower(named, request, scene, site)};
  errand.plan = floor::planPower(errand.choice, request, scene, site, environment.providers);
  return errand;
}

bool sameSwitching(const floor::PowerChoice& one, const floor::PowerChoice& other) {
  return one.down == other.down && one.up == other.up && one.auxCycled == other.auxCycled &&
         one.unpowered == other.unpowered && one.uncooled == other.uncooled &&
         one.stayOff == other.stayOff;
}

int switchPowerAsAsked(PowerAction action, const char* verb, const Options& options) {
  Workspace workspace(options);
  const Environment& environment = workspace.connect();
  const floor::PowerRequest request{action, options.aux, options.force,
                                    printable(options.reason, 300)};
  PowerErrand errand = planPowerNow(request, workspace, environment);
  const floor::PowerChoice& choice = errand.choice;
  printErrandPlan(fmt::format("Power {} in {}", verb, workspace.title()),
                  powerLines(choice, request), errand.plan, options);
  const bool changes = !errand.plan.steps.empty() || !choice.stayOff.empty();
  if (changes && askFirst(options, "Do this in " + workspace.title())) {
    // A question may wait for hours, and a tray that was off then may be running now.
    PowerErrand again = planPowerNow(request, workspace, environment);
    if (!sameSwitching(choice, again.choice))
      throw Error("the devices have changed since that was shown, so nothing was done; ask again");
    errand = std::move(again);
  }

  const auto [result, released] = floor::runPower(errand.plan, choice, request,
                                                  {request.reason, operatorName(), workspace.now()},
                                                  environment, withProgress(options));
  floor::Devices switched = action == PowerAction::On ? choice.up : choice.down;
  for (const Device* device : choice.auxCycled) {
    if (!floor::includes(switched, device)) switched.push_back(device);
  }
  const auto held = floor::namesOf(choice.stayOff);
  printErrandResult(
      {{"changed", action == PowerAction::Cycle ? "Cycled" : fmt::format("Powered {}", verb),
        floor::namesOf(switched)},
       {"held", "Held", held},
       {"released", "Released", released}},
      result, options);
  if (!held.empty() && !options.json)
    printResult(fmt::format("To undo it:\n  {}\n", errandCommand(options, "power on", held)));
  return exitCodeOf(result, options);
}

int powerOffForLeaks(const Options& options) {
  Workspace workspace(options);
  const floor::Devices named = selectedControllers(workspace);
  const Environment& environment = workspace.connect();
  const auto scene = floor::look(named, environment);
  const auto leaks = floor::leaksIn(scene);
  Plan shown;
  floor::Names stopped;
  floor::Names held;
  for (const Device* device : named) {
    const auto& name = device->name;
    if (!leaks.contains(name)) {
      if (const auto& unread = scene.of(*device).unread) shown.obstacles[name] = *unread;
      continue;
    }
    held.push_back(name);
    shown.notices.push_back({name, "it shows a leak: " + leaks.at(name).detectors});
    if (!leaks.at(name).on) continue;
    if (floor::emergencyStop(*device, environment.providers)) {
      stopped.push_back(name);
    } else {
      shown.obstacles[name] = {Outcome::Blocked,
                               "others depend on it; power it off with its trays, without --leak"};
    }
  }
  printErrandPlan("Power off for a leak in " + workspace.title(),
                  {{"off", "Cut off at once, even in a flash", stopped}, {"held", "Hold", held}},
                  shown, options);
  if (leaks.empty()) {
    throw Error(
        fmt::format("no leak is shown by {}, so --leak overrides nothing; without it, "
                    "--force cuts the power at once",
                    floor::foldedNames(named)));
  }
  askFirst(options, "Do this in " + workspace.title());
  if (!options.json) printResult("\n");
  RunResult result{.troubles = answerLeaks(leaks, true, options, environment).failed};
  const bool failed = !result.troubles.empty();
  result.troubles.merge(shown.obstacles);
  return failed ? kExitError : exitCodeOf(result, options);
}

}  // namespace

int runPowerOn(const Options& options) {
  return switchPowerAsAsked(PowerAction::On, "on", options);
}

int runPowerOff(const Options& options) {
  return options.leak ? powerOffForLeaks(options)
                      : switchPowerAsAsked(PowerAction::Off, "off", options);
}

int runPowerCycle(const Options& options) {
  return switchPowerAsAsked(PowerAction::Cycle, "cycle", options);
}

}  // namespace rackform::cli
