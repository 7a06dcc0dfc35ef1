#include <fmt/format.h>

#include <algorithm>

#include "cli/fabric/choice.hpp"
#include "cli/fabric/commands.hpp"
#include "cli/fabric/design_view.hpp"
#include "cli/views/output.hpp"
#include "cli/workspace.hpp"
#include "engine/base/files.hpp"
#include "engine/base/text.hpp"
#include "engine/domain/cabling/plan_sheet.hpp"
#include "engine/domain/fabric/excerpt.hpp"

namespace rackform::cli {
namespace {

/// A rack that waits for its import has no devices yet, and its cables are wanted first.
Inventory withUndeliveredTrays(const Site& site) {
  auto devices = site.inventory.devices();
  std::set<std::string> added;
  for (const Fabric* fabric : cabledFabrics(site, "")) {
    for (const auto& node : fabric->design.nodes) {
      if (node.isSwitch() || node.rack.empty() || site.inventory.find(node.name) != nullptr ||
          !added.insert(node.name).second) {
        continue;
      }
      const Labels labels{{"role", std::string(nameOf(Role::Compute))}, {"rack", node.rack}};
      devices.push_back(
          {.name = node.name, .role = Role::Compute, .rack = node.rack, .labels = labels});
    }
  }
  return {site.inventory.racks(), std::move(devices)};
}

fabric::Design selectedPart(const Fabric& fabric, const Site& site, const Options& options) {
  if (options.targets.empty() && options.excludes.empty()) return fabric.design;
  const Inventory inventory = withUndeliveredTrays(site);
  std::set<std::string> names;
  for (const Device* device : inventory.select(options.targets, options.excludes))
    names.insert(device->name);
  return fabric::excerptFor(fabric.design, names);
}

bool hasOwnPlan(const Site& site) {
  return std::ranges::any_of(cabledFabrics(site, ""),
                             [](const Fabric* fabric) { return !fabric->demand; });
}

/// A site's own plan may be a cut sheet that was edited, and must not be lost to its copy.
void checkSheetFile(const std::filesystem::path& file, std::string_view sheet, const Site& site) {
  std::error_code ignored;
  if (!std::filesystem::exists(file, ignored) || std::filesystem::is_empty(file, ignored)) return;
  if (hasOwnPlan(site)) {
    throw Error(file.string() +
                " is already there and may be the site's own plan, so --out leaves it alone");
  }
  constexpr std::size_t kLargestSheet = std::size_t{1} << 28U;
  if (readFile(file, kLargestSheet).starts_with(sheet.substr(0, sheet.find('\n')))) return;
  throw Error(file.string() + " is already there and is not a cut sheet, so --out leaves it alone");
}

/// False if it went to standard output.
bool writeSheet(const std::string& file, const fabric::Design& design, const Site& site) {
  const std::string sheet = cabling::planSheet(design);
  if (file == "-") {
    printResult(sheet);
    return false;
  }
  checkSheetFile(file, sheet, site);
  replaceFile(file, sheet);
  return true;
}

}  // namespace

int runCablingPlan(const Options& options) {
  if (options.out == "-" && options.json) throw Error("--json and --out - both print; choose one");
  if (lowercase(std::filesystem::path(options.out).extension().string()).starts_with(".xls")) {
    throw Error("a cut sheet is CSV, which any spreadsheet opens; end its name in .csv");
  }
  Options wholeSite = options;  // Its selectors may match trays that are not devices yet.
  wholeSite.targets.clear();
  wholeSite.excludes.clear();
  const Workspace workspace(std::move(wholeSite));
  const auto fabrics = cabledFabrics(workspace.site(), options.fabric);
  if (!options.out.empty() && fabrics.size() > 1) {
    throw Error(fmt::format("a cut sheet is of one fabric; add --fabric {} or --fabric {}",
                            fabrics[0]->name, fabrics[1]->name));
  }
  json::array described;
  std::vector<std::string> texts;
  for (const Fabric* fabric : fabrics) {
    const auto part = selectedPart(*fabric, workspace.site(), options);
    if (options.json) described.emplace_back(designJson(*fabric, part));
    texts.push_back(designText(*fabric, part));
    if (options.out.empty()) continue;
    if (!writeSheet(options.out, part, workspace.site())) return kExitSuccess;
    const auto cables = std::ranges::count_if(part.cables, [&](const fabric::Cable& cable) {
      return part.presenceOf(cable) != fabric::Presence::Room;
    });
    texts.push_back(fmt::format("Wrote {} to {}.\n", counted(std::size_t(cables), "cable"),
                                printable(options.out)));
  }
  if (options.json) {
    json::object document;
    document["fabrics"] = std::move(described);
    printJson(std::move(document));
    return kExitSuccess;
  }
  if (options.out.empty()) texts.emplace_back("--out FILE writes the cut sheet.\n");
  printResult(joined(texts, "\n"));
  return kExitSuccess;
}

}  // namespace rackform::cli
