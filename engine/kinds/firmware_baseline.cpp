#include <algorithm>
#include <set>

#include "engine/base/text.hpp"
#include "engine/kinds/lowering.hpp"

namespace rackform::kinds {
namespace {

bool checkSomeRecipeHas(const Node& role, Lowering& lowering) {
  std::set<std::string> roles;
  for (const auto& builder : lowering.site.builders) {
    for (const auto& stage : builder.second.recipe) roles.insert(stage.role);
  }
  if (roles.contains(role.text)) return true;
  if (!lowering.documents.mightDeclare("Builder")) {
    lowering.errors.add(role, "no builder's recipe has the role " + config::inQuotes(role.text) +
                                  config::suggestion(role.text, {roles.begin(), roles.end()}));
  }
  return false;
}

}  // namespace

void lowerFirmwareBaseline(const Document& document, Lowering& lowering) {
  FirmwareBaseline baseline{.name = textOf(document.name())};
  std::map<std::string, int> lineById;
  for (const auto& item : document.spec()["bundles"].items) {
    const Node& spec = *item;
    Bundle bundle{.role = textOf(spec["role"]),
                  .file = spec["file"].isScalar() ? spec["file"].path() : "",
                  .sha256 = lowercase(textOf(spec["sha256"])),
                  .origin = spec.place.position()};
    for (const auto& [id, version] : spec["versions"].entries) {
      bundle.versions[id->text] = version->text;
      if (const auto [first, fresh] = lineById.emplace(id->text, id->place.line); !fresh) {
        lowering.errors.add(*id, "two bundles claim " + config::inQuotes(id->text) +
                                     "; the other is on line " + std::to_string(first->second));
      }
    }
    if (!spec["role"].isScalar() || !checkSomeRecipeHas(spec["role"], lowering)) continue;
    if (std::ranges::count(baseline.bundles, bundle.role, &Bundle::role) != 0) {
      lowering.errors.add(spec["role"],
                          "two bundles have the role " + config::inQuotes(bundle.role));
      continue;
    }
    baseline.bundles.push_back(std::move(bundle));
  }
  if (!baseline.name.empty()) lowering.site.baselines[document.name().text] = std::move(baseline);
}

}  // namespace rackform::kinds
