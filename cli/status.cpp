#include "engine/workflows/status.hpp"

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/views/output.hpp"
#include "cli/views/punch_view.hpp"
#include "cli/views/trouble.hpp"
#include "cli/workspace.hpp"

namespace rackform::cli {

int runStatus(const Options& options) {
  if (options.json && options.statusFormat == "csv") throw Error("give --json or --format csv");
  Workspace workspace(options);
  const auto& devices = workspace.selected();
  const auto chores = floor::punchList(devices, workspace.site(), workspace.store());
  if (options.statusFormat == "csv") {
    printResult(punchCsv(chores));
    if (workspace.simulated()) printProgress("This list is of the simulated site.\n");
    return kExitSuccess;
  }
  const auto statuses =
      statusOf(devices, workspace.site(), workspace.store(), workspace.simulated());
  const Time now = workspace.now();
  std::vector<Trouble> standings;
  standings.reserve(devices.size());
  for (std::size_t at = 0; at < devices.size(); ++at) {
    standings.push_back(standingOf(devices[at]->name, statuses[at], now));
  }
  if (!options.json && options.statusFormat == "text") {
    printResult(fmt::format("Site {}, as the last plan or apply saw it\n\n{}{}", workspace.title(),
                            troubleText(options, standings), punchText(chores)));
    if (options.targets.empty()) printResult(workspace.awaitedText());
    return kExitSuccess;
  }
  json::array listed;
  for (const auto& standing : standings) listed.emplace_back(standingJson(options, standing));
  json::object document{{"site", workspace.site().name}, {"simulated", workspace.simulated()}};
  document["devices"] = std::move(listed);
  document["punchList"] = punchJson(chores);
  printJson(std::move(document));
  return kExitSuccess;
}

}  // namespace rackform::cli
