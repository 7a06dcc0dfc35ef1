#include <fmt/format.h>

#include <set>

#include "cli/stand_ins.hpp"
#include "cli/views/output.hpp"
#include "engine/base/digest.hpp"
#include "engine/base/files.hpp"
#include "engine/domain/package.hpp"
#include "providers/clients/artifacts.hpp"
#include "providers/clients/artifacts_bundles.hpp"

namespace rackform::cli {
namespace {

/// Another digest gives another version, so that changing a bundle rehearses its flash.
Package madeUpPackage(const Bundle& bundle) {
  const auto number = [&](std::size_t at) {
    return std::stoi(bundle.sha256.substr(at, 3), nullptr, 16);
  };
  const auto version = fmt::format("99.{}.{}", number(0), number(3));
  Package package = standInPackage(bundle.role, version);
  const auto absence = fmt::format("{} is not on this machine and the {} bundle has no 'versions'",
                                   sourceOf(bundle.artifact()), bundle.role);
  if (package.images.empty()) {
    package.refusal = absence + ", so it cannot be rehearsed";
  } else {
    printDiagnostics({{bundle.origin, absence + ", so the stand-in " + version + " is rehearsed"}},
                     "warning");
  }
  return package;
}

/// Simulated devices have none of the real ones' SKUs, so each takes the first image.
Package rehearsedPackage(const Bundle& bundle) {
  Package package = bundle.package->standsIn ? madeUpPackage(bundle) : *bundle.package;
  package.standsIn = false;
  std::set<std::string> seen;
  std::erase_if(package.images, [&](const auto& image) { return !seen.insert(image.ids).second; });
  for (auto& image : package.images) image.sku.clear();
  return package;
}

/// Its stand-in would pass the check that a real apply makes of the file. A package has had it.
void refuseIfDamaged(Bundle& bundle) {
  if (bundle.package || bundle.file.empty() || !locate(bundle.artifact())) return;
  try {
    obtain(bundle.artifact());
  } catch (const InvalidInput& invalid) {
    bundle.package =
        std::make_shared<const Package>(Package{.refusal = invalid.diagnostics().front().message});
  }
}

}  // namespace

void substituteBundles(Site& site, const std::filesystem::path& directory) {
  std::filesystem::create_directories(directory);
  for (auto& [name, baseline] : site.baselines) {
    describeBundles(baseline, BundleCheck::Local);
    for (auto& bundle : baseline.bundles) {
      refuseIfDamaged(bundle);
      if (bundle.package) {
        bundle.package = std::make_shared<const Package>(rehearsedPackage(bundle));
        if (bundle.package->givesVersions) bundle.versions = bundle.package->versions();
      }
      std::string content = "A stand-in for the bundle " + bundle.sha256 + "\n";
      for (const auto& [id, version] : bundle.versions)
        content += fmt::format("{} {}\n", id, version);
      bundle.sha256 = sha256(content);
      bundle.url.clear();
      bundle.file = directory / (bundle.sha256 + ".bin");
      replaceFile(bundle.file, content);
    }
  }
}

}  // namespace rackform::cli
