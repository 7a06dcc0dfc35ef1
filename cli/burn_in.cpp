#include <unistd.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/running.hpp"
#include "cli/views/acceptance_view.hpp"
#include "cli/views/output.hpp"
#include "cli/views/plan_view.hpp"
#include "cli/views/report_view.hpp"
#include "engine/workflows/reconcile.hpp"

namespace rackform::cli {
namespace {

std::set<std::string> selectedTrays(Workspace& workspace, const Environment& environment) {
  auto trays = workspace.selectedActive();
  std::erase_if(trays, [&](const std::string& name) {
    return workspace.site().inventory.at(name).role != Role::Compute;
  });
  if (trays.empty()) throw Error("burn-in tests active compute trays, and none is selected");
  if (std::ranges::none_of(trays, [&](const std::string& name) {
        return environment.providers.capability<Launcher>(name) != nullptr;
      })) {
    throw Error("none of these trays has a host address; give each Rack a compute.host");
  }
  return trays;
}

bool allAccepted(const burn_in::Acceptance& acceptance) {
  return std::ranges::all_of(acceptance.racks, [](const auto& rack) {
    return std::ranges::all_of(rack.trays, [](const auto& tray) {
      return tray.standing == burn_in::Standing::Accepted ||
             tray.standing == burn_in::Standing::Away;
    });
  });
}

}  // namespace

int runBurnIn(const Options& options) {
  if (!options.out.empty()) checkReportFile(options.out);
  const auto opened = Workspace::forBurnIn(options);
  Workspace& workspace = *opened;
  const Environment& environment = workspace.connectToPlan();
  const Plan plan =
      planBurnIn(selectedTrays(workspace, environment), environment, !options.onlyDue);
  if (!options.local) {
    printProgress(planText(plan, workspace));
    if (!options.yes && !workspace.simulated() && !plan.steps.empty() &&
        ::isatty(STDIN_FILENO) == 1) {
      confirm("Load these trays of " + workspace.title());
    }
    printProgress("\n");
  }

  const RunResult result = runWithProgress(plan, environment, false);
  const auto acceptance = burn_in::acceptanceOf(workspace.selected(), workspace.site(),
                                                workspace.store(), workspace.simulated(), true);
  const auto troubles = troublesFrom(result.troubles, {}, workspace.now());
  if (options.json) {
    json::object document = reportJson(acceptance, workspace.now());
    document["interrupted"] = result.interrupted;
    document["troubles"] = troubleJson(options, troubles);
    printJson(std::move(document));
  } else {
    printResult(burnInText(acceptance, troubles, workspace.options()));
  }
  if (!options.out.empty()) writeReport(options.out, acceptance, workspace.now());
  const int code = exitCodeOf(result, options);
  return code == kExitSuccess && !allAccepted(acceptance) ? kExitFound : code;
}

}  // namespace rackform::cli
