#include "engine/kinds/import/import.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "cli/commands.hpp"
#include "cli/views/output.hpp"
#include "engine/base/text.hpp"
#include "engine/kinds/import/commit.hpp"

namespace rackform::cli {
namespace {

using delivery::DeviceChange;
using delivery::ImportPlan;

constexpr std::size_t kMaxSheetBytes = std::size_t{32} << 20U;

const char* wordFor(DeviceChange::Kind kind) {
  constexpr std::array kWords{"added", "replaced", "updated", "planned"};
  return kWords.at(static_cast<std::size_t>(kind));
}

json::object importJson(const ImportPlan& plan, bool dryRun) {
  json::array devices;
  for (const auto& change : plan.changes) {
    json::array values;
    for (const auto& [field, from, to] : change.values) {
      values.emplace_back(
          json::object{{"field", field}, {"from", textOrNull(from)}, {"to", textOrNull(to)}});
    }
    devices.emplace_back(json::object{{"name", change.device},
                                      {"rack", change.rack},
                                      {"change", wordFor(change.kind)},
                                      {"fields", std::move(values)}});
  }
  json::array files;
  for (const auto& file : plan.files) files.emplace_back(printable(file.name));
  json::array warnings;
  for (const auto& [position, message] : plan.warnings) {
    warnings.emplace_back(printable(position.text() + ": " + message));
  }
  return {{"dryRun", dryRun},
          {"newRacks", jsonArray(plan.newRacks)},
          {"devices", std::move(devices)},
          {"unchanged", plan.unchanged},
          {"files", std::move(files)},
          {"warnings", std::move(warnings)}};
}

std::string importedValuesText(const DeviceChange& change) {
  std::vector<std::string> parts;
  parts.reserve(change.values.size());
  for (const auto& [field, from, to] : change.values) {
    parts.push_back(from == to ? field
                               : fmt::format("{} {} -> {}", field, from.empty() ? "none" : from,
                                             to.empty() ? "none" : to));
  }
  return joined(parts, ", ");
}

std::string importedDevicesText(const ImportPlan& plan) {
  using enum DeviceChange::Kind;
  std::string text;
  if (!plan.newRacks.empty()) text += "New racks: " + folded(plan.newRacks) + "\n";
  for (const auto& [kind, title] : {std::pair{Added, "Added"},
                                    {Planned, "Not delivered, so planned:"},
                                    {Replaced, "Replaced"},
                                    {Updated, "Updated"}}) {
    // Those that changed alike share a line.
    std::map<std::string, std::vector<std::string>> devicesByDetail;
    for (const auto& change : plan.changes) {
      if (change.kind != kind) continue;
      const bool detailed = kind == Replaced || kind == Updated;
      devicesByDetail[detailed ? ": " + importedValuesText(change) : ""].push_back(change.device);
    }
    std::vector<std::string> lines;
    lines.reserve(devicesByDetail.size());
    for (const auto& [detail, devices] : devicesByDetail) {
      lines.push_back(fmt::format("{} {}{}\n", title, folded(devices), detail));
    }
    std::ranges::sort(lines);
    text += joined(lines, "");
  }
  if (plan.unchanged != 0) text += "Unchanged: " + counted(plan.unchanged, "device") + "\n";
  return text;
}

std::string importText(const ImportPlan& plan, const Options& options) {
  auto text = importedDevicesText(plan);
  if (plan.files.empty()) return text + "Nothing to write.\n";
  constexpr std::size_t kMostFilesShown = 8;
  text += (options.dryRun ? "Would write " : "Wrote ") + counted(plan.files.size(), "file") + ":\n";
  for (std::size_t at = 0; at < std::min(plan.files.size(), kMostFilesShown); ++at) {
    const auto& file = plan.files[at];
    const bool passwords = file.secret && file.location.extension() == ".json";
    text += "  " + printable(file.name) +
            (passwords ? " (Git ignores it: keep a copy, or the CSV, somewhere safe)\n" : "\n");
  }
  if (plan.files.size() > kMostFilesShown) text += "  ...\n";
  if (options.dryRun) return text;
  for (const auto& change : plan.changes) {
    if (change.kind != DeviceChange::Kind::Replaced) continue;
    text += fmt::format("Once the new {0} is in its slot: rackform accept {1} {0}\n", change.device,
                        shellWord(options.site));
  }
  return text;
}

void warnOfSheetsInSite(const Options& options, ImportPlan& plan) {
  if (std::ranges::none_of(plan.files, &delivery::FileChange::secret)) return;
  const config::DiskFiles site(options.site);
  for (const auto& file : options.files) {
    const auto inside = site.identity(file).lexically_relative(site.directory());
    if (inside.empty() || inside.native().starts_with('.')) continue;
    plan.warnings.push_back(
        {{file}, "this sheet is in the site's folder; keep its passwords out of Git"});
  }
}

ImportPlan importInto(const Options& options) {
  std::error_code ignored;
  if (!std::filesystem::exists(options.site, ignored)) throw delivery::noSiteIn(options.site, true);
  if (!std::filesystem::is_directory(options.site, ignored)) {
    throw Error("import adds files to a site, so the site must be a folder, and " + options.site +
                " is a file");
  }
  std::vector<delivery::SheetFile> sheets;
  sheets.reserve(options.files.size());
  for (const auto& file : options.files) sheets.push_back({file, readFile(file, kMaxSheetBytes)});
  const auto lock = options.dryRun ? Descriptor() : delivery::lockForImport(options.site);
  auto plan = delivery::planImport(config::DiskFiles(options.site), sheets, options.model);
  if (!options.dryRun) delivery::commitFiles(plan.files);
  warnOfSheetsInSite(options, plan);
  return plan;
}

}  // namespace

int runImport(const Options& options) {
  try {
    const auto plan = importInto(options);
    printDiagnostics(plan.warnings, "warning");
    if (options.json) {
      printJson(importJson(plan, options.dryRun));
    } else {
      printResult(importText(plan, options));
    }
    return kExitSuccess;
  } catch (const delivery::MissingDocument& missing) {
    printError(std::string(missing.what()) + ":");
    printProgress("\n" + missing.example);
    return kExitError;
  }
}

}  // namespace rackform::cli
