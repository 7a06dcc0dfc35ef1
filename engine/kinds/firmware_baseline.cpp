#include <algorithm>
#include <array>
#include <optional>
#include <set>
#include <utility>

#include "engine/base/text.hpp"
#include "engine/kinds/lowering.hpp"

namespace rackform::kinds {
namespace {

/// The kind of device that a bundle is for, and its way there.
using BundlePath = std::pair<Role, Route>;

constexpr std::array<std::pair<std::string_view, BundlePath>, 6> kInBandRoles{{
    {"connectx", {Role::Compute, Route::Host}},
    {"bluefield", {Role::Compute, Route::Host}},
    {"nvos", {Role::Switch, Route::SwitchOs}},
    {"switch-bmc", {Role::Switch, Route::SwitchOs}},
    {"switch-bios", {Role::Switch, Route::SwitchOs}},
    {"switch-cpld", {Role::Switch, Route::SwitchOs}},
}};

/// A recipe that has an in-band role takes it over.
std::optional<BundlePath> bundlePathOf(const Node& role, Lowering& lowering) {
  if (!role.isScalar()) return std::nullopt;
  std::set<std::string> roles;
  for (const auto& [name, builder] : lowering.site.builders) {
    for (const auto& stage : builder.recipe) {
      if (stage.role == role.text) return BundlePath{builder.device, Route::Bmc};
      roles.insert(stage.role);
    }
  }
  for (const auto& [name, path] : kInBandRoles) {
    if (name == role.text) return path;
    roles.emplace(name);
  }
  if (!lowering.documents.mightDeclare("Builder")) {
    lowering.errors.add(role, "no builder's recipe has the role " + config::inQuotes(role.text) +
                                  config::suggestion(role.text, {roles.begin(), roles.end()}));
  }
  return std::nullopt;
}

void checkBundleHasOneSource(const Node& spec, config::Diagnostics& errors) {
  if (!spec.isMap()) return;
  const Entry* url = spec.find("url");
  const bool hasFile = spec.find("file") != nullptr;
  if (url == nullptr && !hasFile) errors.add(spec, "a bundle needs 'file' or 'url'");
  if (url != nullptr && hasFile) errors.add(*url->key, "a bundle takes 'file' or 'url', not both");
}

/// Whether one device may be given both. A shelf takes only its own maker's.
bool bundlesMeet(const Bundle& left, const Bundle& right, const Site& site) {
  if (left.device != right.device || left.route != right.route) return false;
  if (left.device != Role::PowerShelf) return true;
  return std::ranges::any_of(site.builders, [&](const auto& builder) {
    const auto& recipe = builder.second.recipe;
    return std::ranges::count(recipe, left.role, &RecipeStage::role) != 0 &&
           std::ranges::count(recipe, right.role, &RecipeStage::role) != 0;
  });
}

}  // namespace

void lowerFirmwareBaseline(const Document& document, Lowering& lowering) {
  FirmwareBaseline baseline{.name = textOf(document.name())};
  std::vector<const Node*> versionNodes;  // One for each bundle of the baseline.
  for (const auto& item : document.spec()["bundles"].items) {
    const Node& spec = *item;
    checkBundleHasOneSource(spec, lowering.errors);
    const auto path = bundlePathOf(spec["role"], lowering);
    if (!path) continue;
    Bundle bundle{.role = textOf(spec["role"]),
                  .file = spec["file"].isScalar() ? spec["file"].path() : "",
                  .sha256 = lowercase(textOf(spec["sha256"])),
                  .origin = spec.place.position(),
                  .url = textOf(spec["url"]),
                  .device = path->first,
                  .route = path->second};
    for (const auto& [id, version] : spec["versions"].entries) {
      bundle.versions[id->text] = version->text;
      for (std::size_t other = 0; other < versionNodes.size(); ++other) {
        const Entry* claim = versionNodes[other]->find(id->text);
        if (claim == nullptr || !bundlesMeet(bundle, baseline.bundles[other], lowering.site))
          continue;
        lowering.errors.add(*id, "two bundles claim " + config::inQuotes(id->text) +
                                     "; the other is on line " +
                                     std::to_string(claim->key->place.line));
        break;
      }
    }
    if (std::ranges::count(baseline.bundles, bundle.role, &Bundle::role) != 0) {
      lowering.errors.add(spec["role"],
                          "two bundles have the role " + config::inQuotes(bundle.role));
      continue;
    }
    baseline.bundles.push_back(std::move(bundle));
    versionNodes.push_back(&spec["versions"]);
  }
  if (!baseline.name.empty()) lowering.site.baselines[document.name().text] = std::move(baseline);
}

}  // namespace rackform::kinds
