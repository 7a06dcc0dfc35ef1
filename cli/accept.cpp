#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/views/output.hpp"
#include "cli/views/trouble.hpp"
#include "cli/workspace.hpp"
#include "engine/contract/step_json.hpp"
#include "engine/workflows/status.hpp"

namespace rackform::cli {

int runAccept(const Options& options) {
  Workspace workspace(options);
  const auto leases = workspace.store().foreignLeases();
  for (const Device* device : workspace.selected()) {
    if (const auto lease = leases.find(device->scope()); lease != leases.end()) {
      throw Error(fmt::format("an apply ({}) is working on {}; accept once it has ended",
                              lease->second.holder, lease->first));
    }
  }
  std::vector<std::string> devices;
  json::array accepted;
  std::vector<std::vector<std::string>> forgotten;
  for (const Device* device : workspace.selected()) {
    const Values pins = forgetIdentity(device->name, workspace.store());
    devices.push_back(device->name);
    accepted.emplace_back(json::object{{"name", device->name}, {"forgot", valuesToJson(pins)}});
    for (const auto& [key, value] : pins)
      forgotten.push_back({device->name, "forgot its " + key, value});
  }
  if (options.json) {
    printJson({{"accepted", accepted}});
  } else {
    printResult(fmt::format("{}The next contact with {} pins what is there:\n  {}\n",
                            table(forgotten), folded(devices),
                            nextCommand(options, Remedy::Plan, devices)));
  }
  return kExitSuccess;
}

}  // namespace rackform::cli
