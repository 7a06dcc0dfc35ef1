#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/errands.hpp"
#include "cli/running.hpp"
#include "cli/views/acceptance_view.hpp"
#include "cli/views/output.hpp"
#include "cli/views/plan_view.hpp"
#include "engine/base/text.hpp"
#include "engine/plan/plan_file.hpp"
#include "engine/plan/planner.hpp"
#include "engine/workflows/burn_in/due.hpp"
#include "engine/workflows/burn_in/steps.hpp"
#include "engine/workflows/reconcile.hpp"

namespace rackform::cli {
namespace {

/// The flags that a saved plan stands for.
Options optionsFor(const SavedPlan& saved, Options options) {
  if (!options.targets.empty() || !options.excludes.empty()) {
    throw Error("a saved plan has its targets; give --target and --exclude to plan");
  }
  if (options.sim && !saved.simulated) throw Error("this plan was not made with --sim");
  options.sim = saved.simulated;
  options.site = saved.site.string();
  const auto beside =
      std::filesystem::is_directory(saved.site) ? saved.site : saved.site.parent_path();
  if (options.state.empty() && saved.state != (beside / ".rackform").lexically_normal()) {
    options.state = saved.state.string();
  }
  return options;
}

void printOutcome(const Plan& plan, const RunResult& result, Workspace& workspace) {
  const Options& options = workspace.options();
  const auto troubles =
      troublesFrom(result.troubles, workspace.store().statuses(), workspace.now());
  auto changed = plan.targets();
  std::erase_if(changed,
                [&](const std::string& device) { return result.troubles.contains(device); });
  if (options.json) {
    printJsonLine({{"event", "result"},
                   {"simulated", workspace.simulated()},
                   {"interrupted", result.interrupted},
                   {"seconds", result.elapsed.count() / 1000},
                   {"changed", jsonArray({changed.begin(), changed.end()})},
                   {"troubles", troubleJson(options, troubles)}});
  } else if (!plan.steps.empty()) {
    if (!troubles.empty()) printResult("\nNot as declared\n" + troubleText(options, troubles));
    if (const auto tested = burn_in::loadedBy(plan.steps); !tested.empty()) {
      printResult(rackLines(burn_in::acceptanceOf(burn_in::traysNamed(tested, workspace.site()),
                                                  workspace.site(), workspace.store(),
                                                  workspace.simulated(), false)));
    }
    printResult(fmt::format("\n{}: {} brought to the declared state in {}{}{}.\n",
                            result.interrupted ? "Interrupted" : "Applied",
                            counted(changed.size(), "device"), formatDuration(result.elapsed),
                            workspace.simulated() ? " of simulated time" : "",
                            troubles.empty() ? "" : fmt::format("; {} not", troubles.size())));
  }
}

}  // namespace

int runApply(const Options& options) {
  std::optional<SavedPlan> saved;
  if (looksLikePlan(options.site)) saved = loadPlan(options.site);
  Workspace workspace(saved ? optionsFor(*saved, options) : options);
  const auto consent = workspace.eraseConsent();
  if (saved) {
    requireRunnable(saved->plan, workspace.store());
    requireConsent(saved->plan, consent);
    requireSameDeclarations(saved->plan, workspace.site());
  }
  if (!options.yes && ::isatty(STDIN_FILENO) != 1) {
    throw Error("there is no terminal to ask on; read the plan, and then give --yes");
  }
  const Environment& environment = workspace.connectToPlan();
  const auto planNow = [&] { return planLive(workspace.toReconcile(), environment, consent); };
  Plan plan = saved ? std::move(saved->plan) : planNow();
  // A leak waits for no answer: powerOffOnLeak is consent that stands.
  const auto leaks = saved ? floor::readLeaksAgain(plan, environment) : floor::leaksIn(plan);
  const auto response = answerLeaks(leaks, false, workspace.options(), environment);
  if (response.acted() && !saved) plan = planNow();
  if (saved) requireSameSupplies(plan, environment);
  const bool asks = !options.yes && !plan.steps.empty();
  if (options.json) {
    printJsonLine({{"event", "plan"}, {"plan", planJson(plan, workspace)}});
    if (asks) printProgress(planText(plan, workspace));
  } else {
    printResult(planText(plan, workspace));
  }
  try {
    if (asks) confirm("Apply this to " + workspace.title());
  } catch (const Error&) {
    if (!response.acted()) throw;
    throw Error("not confirmed; nothing was changed but for the leak");
  }
  if (!plan.steps.empty() && !options.json) printProgress("\n");

  burn_in::expireEvidenceFor(plan, workspace.site(), workspace.store());
  RunResult result = runWithProgress(plan, environment, options.json);
  answerLeaksMet(result, leaks, workspace.options(), environment);
  floor::addLeakTroubles(result, leaks, response, workspace.store());
  printOutcome(plan, result, workspace);
  return exitCodeOf(result, options);
}

}  // namespace rackform::cli
