#include <fmt/format.h>
#include <unistd.h>

#include "cli/commands.hpp"
#include "cli/views/output.hpp"
#include "cli/views/trouble.hpp"
#include "cli/workspace.hpp"
#include "engine/workflows/status.hpp"
#include "providers/clients/login_budget.hpp"

namespace rackform::cli {
namespace {

/// A password that was refused may have been set on the BMC since. The failures still count, so
/// it gets only what is left of the budget.
void forgetRefusedPasswords(const Device& device, Workspace& workspace) {
  if (!device.hasBmc()) return;
  const BmcAccess& access = *workspace.site().machines.at(device.name).access;
  const VirtualClock clock(workspace.now());
  LoginBudget(workspace.store(), clock, device.name, access.username, access.lockoutWindow)
      .forgetRefusals();
}

/// Returns the names of the devices that get another try, and tells of those that cannot.
std::vector<std::string> prepareRetry(const Options& options) {
  Workspace workspace(options);
  workspace.eraseConsent();  // Its selectors must match.
  const auto& devices = workspace.selected();
  const auto statuses =
      statusOf(devices, workspace.site(), workspace.store(), workspace.simulated());
  std::vector<std::string> due;
  std::vector<Trouble> kept;
  for (std::size_t at = 0; at < devices.size(); ++at) {
    const Phase phase = statuses[at].phase;
    if (phase == Phase::Held || phase == Phase::Quarantined) {
      kept.push_back(standingOf(devices[at]->name, statuses[at], workspace.now()));
    } else if (phase == Phase::Failed || phase == Phase::Blocked || phase == Phase::Unreachable ||
               phase == Phase::Interrupted) {
      due.push_back(devices[at]->name);
    }
  }
  if (!due.empty() && !options.yes && ::isatty(STDIN_FILENO) != 1)
    throw Error("there is no terminal to ask on; give --yes to retry " + folded(due));
  for (const auto& name : due)
    forgetRefusedPasswords(workspace.site().inventory.at(name), workspace);

  if (options.json) {
    printJsonLine({{"event", "retry"},
                   {"devices", jsonArray(due)},
                   {"leftAlone", troubleJson(options, kept)}});
    return due;
  }
  if (!kept.empty()) printResult("Not retried\n" + troubleText(options, kept) + "\n");
  printResult(due.empty() ? "None of these has failed, or is blocked or unreachable.\n"
                          : fmt::format("Retrying {}.\n\n", folded(due)));
  return due;
}

}  // namespace

int runRetry(const Options& options) {
  const auto due = prepareRetry(options);
  if (due.empty()) return kExitSuccess;
  Options narrowed = options;
  narrowed.targets = {folded(due)};
  narrowed.retrying = true;
  return runApply(narrowed);
}

}  // namespace rackform::cli
