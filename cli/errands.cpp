#include "cli/errands.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "cli/running.hpp"
#include "cli/views/errand_view.hpp"
#include "cli/views/output.hpp"

namespace rackform::cli {

floor::Devices selectedControllers(const Workspace& workspace) {
  floor::Devices devices = workspace.selected();
  std::erase_if(devices, [](const Device* device) {
    return device->lifecycle != Lifecycle::Active || !device->hasBmc();
  });
  if (!devices.empty()) return devices;
  throw Error(floor::foldedNames(workspace.selected()) +
              ": only an active device that has a management controller is contacted");
}

const Device& namedController(const Workspace& workspace) {
  const Inventory& inventory = workspace.site().inventory;
  const auto& name = workspace.options().name;
  if (inventory.findRack(name) != nullptr) {
    throw Error(fmt::format("{} is a rack; name one of its devices: {}", name,
                            floor::foldedNames(inventory.select({name}, {}))));
  }
  const Device& device = inventory.at(name);
  if (!device.hasBmc()) throw Error(name + " has no management controller");
  return device;
}

bool askFirst(const Options& options, const std::string& question) {
  if (options.yes) return false;
  if (::isatty(STDIN_FILENO) != 1)
    throw Error("there is no terminal to ask on, so nothing was changed; give --yes to go on");
  confirm(question);
  return true;
}

floor::Execution withProgress(const Options& options) {
  return [asJson = options.json](const Plan& plan, const Environment& environment) {
    return runWithProgress(plan, environment, asJson);
  };
}

floor::LeakResponse answerLeaks(const floor::Leaks& leaks, bool asked, const Options& options,
                                const Environment& environment) {
  if (leaks.empty()) return {};
  auto response = floor::containLeaks(leaks, asked, environment, withProgress(options));
  printLeaks(leaks, response, environment.site.inventory, options);
  return response;
}

void answerLeaksMet(RunResult& result, const floor::Leaks& answered, const Options& options,
                    const Environment& environment) {
  auto suspects = floor::suspectedOfLeaks(result, environment.site.inventory);
  std::erase_if(suspects, [&](const Device* device) { return answered.contains(device->name); });
  if (suspects.empty() || environment.interrupts > 0) return;
  const auto leaks = floor::leaksIn(floor::look(suspects, environment));
  floor::addLeakTroubles(result, leaks, answerLeaks(leaks, false, options, environment),
                         environment.store);
}

}  // namespace rackform::cli
