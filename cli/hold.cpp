// Holds live in the state alone, so they need no device and work during any run.

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/views/output.hpp"
#include "cli/views/trouble.hpp"
#include "cli/workspace.hpp"
#include "engine/base/text.hpp"
#include "engine/workflows/floor/holds.hpp"

namespace rackform::cli {

int runHold(const Options& options) {
  const auto opened = Workspace::evenIfInvalid(options);
  Workspace& workspace = *opened;
  if (!options.sim && std::filesystem::exists(workspace.stateRoot() / "sim")) {
    printProgress(
        "This holds real hardware. A rehearsal has its own holds: give --sim for those.\n");
  }
  std::vector<std::string> devices;
  for (const Device* device : workspace.selected()) devices.push_back(device->name);
  Store& store = workspace.store();
  // A hold for a leak keeps load off the whole rack, so another does not replace it.
  auto added = devices;
  std::erase_if(added, [holds = store.holds()](const std::string& device) {
    return holds.contains(device) && floor::isForLeak(holds.at(device));
  });
  store.hold(added, {printable(options.reason, 300), operatorName(), workspace.now()});

  std::map<std::string, std::vector<std::string>> underWay;
  json::array open;
  for (const auto& record : store.openRecords()) {
    for (const auto& device : record.step.targets) {
      if (std::ranges::count(devices, device) == 0) continue;
      underWay[record.step.summary].push_back(device);
      open.emplace_back(json::object{{"device", device}, {"summary", record.step.summary}});
    }
  }
  if (options.json) {
    printJson({{"held", jsonArray(devices)}, {"underWay", open}});
    return kExitSuccess;
  }
  printResult(fmt::format("Holding {}: nothing more is written until\n  {}\n", folded(devices),
                          nextCommand(options, Remedy::Release, devices)));
  for (const auto& [summary, names] : underWay) {
    printResult(
        fmt::format("Already sent to {}, and still under way: {}\n", folded(names), summary));
  }
  return kExitSuccess;
}

int runRelease(const Options& options) {
  Workspace workspace(options);
  const auto holds = workspace.store().holds();
  std::vector<std::string> devices;
  for (const Device* device : workspace.selected()) {
    if (holds.contains(device->name)) devices.push_back(device->name);
  }
  workspace.store().release(devices);
  if (options.json) {
    printJson({{"released", jsonArray(devices)}});
  } else if (devices.empty()) {
    printResult("None of these is held.\n");
  } else {
    printResult(fmt::format("Released {}. To see what is due:\n  {}\n", folded(devices),
                            nextCommand(options, Remedy::Plan, devices)));
  }
  return kExitSuccess;
}

}  // namespace rackform::cli
