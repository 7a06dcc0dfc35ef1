#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/views/output.hpp"
#include "cli/views/plan_view.hpp"
#include "engine/base/text.hpp"
#include "engine/plan/plan_file.hpp"
#include "engine/workflows/reconcile.hpp"

namespace rackform::cli {

int runPlan(const Options& options) {
  Workspace workspace(options);
  const std::filesystem::path out = options.out;
  if (std::filesystem::exists(out) && !looksLikePlan(out) &&
      !(std::filesystem::is_regular_file(out) && std::filesystem::is_empty(out))) {
    throw Error(options.out + " is already there and is not a plan, so --out leaves it alone");
  }
  const auto inSite =
      std::filesystem::proximate(std::filesystem::current_path() / out, workspace.site().directory);
  if ((out.extension() == ".yaml" || out.extension() == ".yml") &&
      std::filesystem::is_directory(options.site) && *inSite.begin() != "..") {
    throw Error(options.out + " would be read as part of the site; give the plan another ending");
  }
  const auto consent = workspace.eraseConsent();
  SavedPlan saved{options.offline
                      ? workspace.planOffline()
                      : planLive(workspace.toReconcile(), workspace.connectToPlan(), consent),
                  options.site, workspace.stateRoot(), options.sim};
  const Plan& plan = saved.plan;
  if (options.json) {
    printJson(planJson(plan, workspace));
  } else {
    printResult(planText(plan, workspace));
  }
  if (const auto lost = plan.devicesWith(Outcome::Unreachable);
      !lost.empty() && !options.allowUnreachable) {
    throw Error(fmt::format("{} could not be read{}; --allow-unreachable plans around {}",
                            folded(lost), out.empty() ? "" : ", so the plan was not saved",
                            lost.size() == 1 ? "it" : "them"));
  }
  if (!out.empty()) {
    savePlan(out, saved);
    std::string command = "rackform apply " + shellWord(options.out);
    for (const auto& named : options.allowErase) command += " --allow-erase " + shellWord(named);
    printProgress(plan.offline ? "Saved for review; an offline plan cannot be applied.\n"
                               : "Saved. Carry it out with: " + command + "\n");
  }
  const bool found = !plan.steps.empty() || !plan.obstacles.empty();
  return options.detailedExitCode && found ? kExitFound : kExitSuccess;
}

}  // namespace rackform::cli
