#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/views/output.hpp"
#include "cli/workspace.hpp"
#include "engine/base/text.hpp"

namespace rackform::cli {
namespace {

json::array diagnosticsJson(const std::vector<Diagnostic>& diagnostics) {
  json::array array;
  for (const auto& [position, message] : diagnostics) {
    array.emplace_back(json::object{{"file", printable(position.file)},
                                    {"line", position.line},
                                    {"column", position.column},
                                    {"message", printable(message)}});
  }
  return array;
}

void printValidation(const std::vector<Diagnostic>& errors,
                     const std::vector<Diagnostic>& warnings) {
  printJson({{"valid", errors.empty()},
             {"errors", diagnosticsJson(errors)},
             {"warnings", diagnosticsJson(warnings)}});
}

}  // namespace

int runValidate(const Options& options) {
  try {
    Workspace workspace(options);
    const Site& site = workspace.site();
    // What can be wrong only in the whole, such as a role that a tray's recipe lacks.
    std::map<std::string, std::vector<std::string>> devicesByReason;
    for (const auto& [device, verdict] : workspace.planOffline().obstacles) {
      devicesByReason[verdict.reason].push_back(device);
    }
    std::vector<Diagnostic> warnings;
    warnings.reserve(devicesByReason.size());
    for (const auto& [reason, devices] : devicesByReason) {
      warnings.push_back(
          {site.inventory.at(devices.front()).origin, folded(devices) + ": " + reason});
    }
    printDiagnostics(warnings, "warning");
    warnings.insert(warnings.begin(), site.warnings.begin(), site.warnings.end());
    if (options.json) {
      printValidation({}, warnings);
    } else {
      printResult(fmt::format("Site {} is valid: {}, {}.\n", site.name,
                              counted(site.inventory.racks().size(), "rack"),
                              counted(site.inventory.devices().size(), "device")));
      printResult(workspace.awaitedText());
    }
  } catch (const InvalidInput& invalid) {
    if (options.json) printValidation(invalid.diagnostics(), {});
    throw;
  }
  return kExitSuccess;
}

}  // namespace rackform::cli
