#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/views/output.hpp"
#include "cli/views/report_view.hpp"
#include "engine/base/text.hpp"

namespace rackform::cli {

int runReport(const Options& options) {
  if (options.out.empty() && !options.json) {
    throw Error("say where the report goes: --out report.html, --out report.json, or --json");
  }
  Workspace workspace(options);
  const std::filesystem::path out = options.out;
  if (out.extension() == ".yaml" || out.extension() == ".yml") {
    throw Error(options.out + " would be taken for part of a site; end it in .html or .json");
  }
  if (!out.empty()) checkReportFile(out);

  const auto acceptance = burn_in::acceptanceOf(workspace.selected(), workspace.site(),
                                                workspace.store(), workspace.simulated(), true);
  const Time now = workspace.now();
  if (!out.empty()) writeReport(out, acceptance, now);
  if (options.json) {
    printJson(reportJson(acceptance, now));
    return kExitSuccess;
  }
  std::size_t trays = 0;
  std::size_t accepted = 0;
  for (const auto& rack : acceptance.racks) {
    for (const auto& tray : rack.trays) {
      trays += tray.standing == burn_in::Standing::Away ? 0 : 1;
      accepted += tray.standing == burn_in::Standing::Accepted ? 1 : 0;
    }
  }
  printResult(fmt::format("Wrote {}: {} of {} accepted{}.\n", printable(options.out), accepted,
                          counted(trays, "tray"),
                          acceptance.simulated ? ", on simulated evidence" : ""));
  return kExitSuccess;
}

}  // namespace rackform::cli
