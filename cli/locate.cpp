#include "cli/commands.hpp"
#include "cli/errands.hpp"
#include "cli/running.hpp"
#include "cli/views/output.hpp"
#include "cli/views/trouble.hpp"
#include "engine/workflows/floor/errand.hpp"
#include "engine/workflows/status.hpp"

namespace rackform::cli {

int runLocate(const Options& options) {
  Workspace workspace(options);
  const floor::Devices named = selectedControllers(workspace);
  const Environment& environment = workspace.connect();
  const auto scene = floor::look(named, environment);
  RunResult result = execute(floor::planLocate(named, !options.off, scene, environment.providers),
                             environment, [](const Event& /*event*/) {});

  std::set<std::string> unlit;
  for (const auto& [name, verdict] : result.troubles) {
    if (verdict.reason.ends_with("no identify LED")) unlit.insert(name);
  }

  std::vector<std::vector<std::string>> rows{{"NAME", "RACK", "SLOT", "SERIAL", "LIGHT"}};
  json::array devices;
  for (const Device* device : named) {
    const int slot = floor::slotOf(*device, workspace.site().inventory);
    std::string serial = scene.of(*device).facts.serial;
    if (serial.empty()) serial = serialOf(*device, environment.store.notes(device->name));
    const bool done = !result.troubles.contains(device->name);
    const char* undone = unlit.contains(device->name) ? "has none" : "not switched";
    rows.push_back({device->name, device->rack, slot > 0 ? std::to_string(slot) : "", serial,
                    done ? (options.off ? "off" : "lit") : undone});
    devices.emplace_back(json::object{{"name", device->name},
                                      {"rack", textOrNull(device->rack)},
                                      {"slot", slot > 0 ? json::value(slot) : nullptr},
                                      {"serial", textOrNull(serial)},
                                      {"lit", done ? json::value(!options.off) : nullptr}});
  }
  for (const auto& name : unlit) result.troubles.erase(name);
  const auto troubles = troublesFrom(result.troubles, {}, {});
  if (options.json) {
    printJson({{"simulated", workspace.simulated()},
               {"devices", std::move(devices)},
               {"troubles", troubleJson(options, troubles)}});
  } else {
    printResult(table(rows) + (troubles.empty() ? "" : "\n" + troubleText(options, troubles)));
  }
  return exitCodeOf(result, options);
}

}  // namespace rackform::cli
