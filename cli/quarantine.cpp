// Quarantines live in the state alone, so they need no device and work during any run.

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/views/output.hpp"
#include "cli/views/trouble.hpp"
#include "cli/workspace.hpp"
#include "engine/base/text.hpp"
#include "engine/workflows/burn_in/quarantine.hpp"

namespace rackform::cli {
namespace {

int lift(const std::vector<std::string>& trays, Workspace& workspace) {
  const Options& options = workspace.options();
  const auto lifted = burn_in::liftQuarantine(trays, workspace.store());
  if (options.json) {
    printJson({{"lifted", jsonArray(lifted)}});
  } else if (lifted.empty()) {
    printResult("None of these is quarantined.\n");
  } else {
    auto held = lifted;
    std::erase_if(held, [holds = workspace.store().holds()](const auto& tray) {
      return !holds.contains(tray);
    });
    if (!held.empty()) {
      printResult(fmt::format("{} is also held, until\n  {}\n", folded(held),
                              nextCommand(options, Remedy::Release, held)));
    }
    printResult(
        fmt::format("Lifted the quarantine of {}. To be accepted, it must pass again:\n  {}\n",
                    folded(lifted), nextCommand(options, Remedy::BurnIn, lifted)));
  }
  return kExitSuccess;
}

}  // namespace

int runQuarantine(const Options& options) {
  Workspace workspace(options);
  std::vector<std::string> trays;
  for (const Device* device : workspace.selected()) {
    if (device->role == Role::Compute) trays.push_back(device->name);
  }
  if (trays.empty())
    throw Error("only compute trays are quarantined; hold stops writes to any device");
  if (options.lift) return lift(trays, workspace);

  const auto added = burn_in::quarantineByHand(
      trays,
      {.reason = printable(options.reason, 300), .by = operatorName(), .since = workspace.now()},
      workspace.store());
  std::erase_if(trays, [&](const auto& tray) { return std::ranges::count(added, tray) > 0; });
  if (options.json) {
    printJson({{"quarantined", jsonArray(added)}, {"already", jsonArray(trays)}});
    return kExitSuccess;
  }
  if (!added.empty()) {
    printResult(fmt::format("Quarantined {}: not accepted and not tested until\n  {}\n",
                            folded(added), nextCommand(options, Remedy::Lift, added)));
  }
  if (!trays.empty()) {
    printResult(fmt::format("Already quarantined, and left with that reason: {}\n", folded(trays)));
  }
  return kExitSuccess;
}

}  // namespace rackform::cli
