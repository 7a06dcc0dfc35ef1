#include "cli/commands.hpp"
#include "cli/errands.hpp"
#include "cli/running.hpp"
#include "cli/views/errand_view.hpp"
#include "engine/workflows/floor/errand.hpp"

namespace rackform::cli {

int runBmcReset(const Options& options) {
  Workspace workspace(options);
  const floor::Devices named = selectedControllers(workspace);
  const Environment& environment = workspace.connect();
  const Plan plan = floor::planBmcReset(named, floor::look(named, environment), environment.site,
                                        environment.providers);
  const auto targets = plan.targets();
  const floor::Names restarted(targets.begin(), targets.end());
  printErrandPlan("BMC reset in " + workspace.title(),
                  {{"restart", "Restart the BMC; its host runs on", restarted}}, plan, options);
  if (!plan.steps.empty()) askFirst(options, "Do this in " + workspace.title());
  const RunResult result = runWithProgress(plan, environment, options.json);
  floor::recordFailures(result, environment);
  printErrandResult({{"changed", "Restarted, and answering again", restarted}}, result, options);
  return exitCodeOf(result, options);
}

}  // namespace rackform::cli
