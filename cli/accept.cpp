#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/views/output.hpp"
#include "cli/views/trouble.hpp"
#include "cli/workspace.hpp"
#include "engine/base/text.hpp"
#include "engine/contract/node_image.hpp"
#include "engine/contract/step_json.hpp"
#include "engine/plan/assessment.hpp"
#include "engine/workflows/floor/scene.hpp"
#include "engine/workflows/status.hpp"

namespace rackform::cli {
namespace {

/// A tray's DPUs are swapped with it.
floor::Devices withTheirDpus(const Workspace& workspace) {
  floor::Devices devices = workspace.selected();
  for (const Device* tray : workspace.selected()) {
    for (const Device* dpu : floor::dpusOf(*tray, workspace.site().inventory)) {
      if (!floor::includes(devices, dpu)) devices.push_back(dpu);
    }
  }
  return devices;
}

/// A new unit's disk may hold anything, so its image needs consent.
std::string planAfterAccept(const std::vector<std::string>& devices, const Workspace& workspace) {
  auto installed = devices;
  std::erase_if(installed, [&](const std::string& name) {
    const auto machine = workspace.site().machines.find(name);
    return machine == workspace.site().machines.end() || !machine->second.image ||
           machine->second.image->stateless;
  });
  return nextCommand(workspace.options(), Remedy::Plan, devices) +
         (installed.empty() ? "" : " --allow-erase " + shellWord(folded(installed)));
}

}  // namespace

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
  std::vector<Trouble> held;
  std::vector<Trouble> quarantined;
  const auto holds = workspace.store().holds();
  const auto quarantines = workspace.store().quarantines();
  for (const Device* device : withTheirDpus(workspace)) {
    const auto& name = device->name;
    const auto [pins, serial] = acceptReplacement(*device, workspace.store());
    devices.push_back(name);
    accepted.emplace_back(json::object{{"name", name},
                                       {"forgot", valuesToJson(pins)},
                                       {"inPlaceOf", textOrNull(serial)},
                                       {"quarantined", quarantines.contains(name)},
                                       {"held", holds.contains(name)}});
    for (const auto& [key, value] : pins) forgotten.push_back({name, "forgot its " + key, value});
    if (!serial.empty()) {
      forgotten.push_back({name, "no longer expects the declared serial", serial});
    } else if (!device->serial.empty()) {
      forgotten.push_back({name, "expects the declared serial", device->serial});
    }
    if (quarantines.contains(name))
      quarantined.push_back({name, "still quarantined", quarantines.at(name).reason, Remedy::Lift});
    if (holds.contains(name))
      held.push_back({name, "still held", heldVerdict(holds.at(name)).reason, Remedy::Release});
  }
  if (options.json) {
    printJson({{"accepted", accepted}});
  } else {
    printResult(fmt::format("{}The next contact with {} pins what is there:\n  {}\n",
                            table(forgotten), folded(devices),
                            planAfterAccept(devices, workspace)));
    if (!quarantined.empty()) {
      printResult(
          "A quarantine lasts until a burn-in sees another serial number, or it is lifted:\n" +
          troubleText(options, quarantined));
    }
    if (!held.empty())
      printResult("Nothing is written to a held device:\n" + troubleText(options, held));
  }
  return kExitSuccess;
}

}  // namespace rackform::cli
