#include "providers/clients/artifacts_bundles.hpp"

#include <fmt/format.h>

#include "engine/base/digest.hpp"
#include "engine/base/files.hpp"
#include "engine/base/text.hpp"
#include "engine/domain/package.hpp"
#include "engine/domain/versions.hpp"
#include "providers/clients/artifacts.hpp"

namespace rackform {
namespace {

constexpr const char* kUnreadVersion = "(as its header says)";

/// Unset for a file that is not a PLDM package.
std::optional<Package> packageIn(const std::filesystem::path& file, const Bundle& bundle,
                                 bool wholly) {
  try {
    const auto header = readPackageHeader(file);
    if (!header) return std::nullopt;
    if (wholly && header->payloadChecksum) {
      PayloadCheck payload(*header);
      readInChunks(file, [&](std::string_view bytes) { payload.add(bytes); });
      payload.finish();
    }
    return packageFor(bundle.role, *header);
  } catch (const Error& error) {
    throw InvalidInput({{bundle.origin, sourceOf(bundle.artifact()) + " " + error.what()}});
  }
}

void requireVersionsFrom(const std::optional<Package>& package, const Bundle& bundle) {
  if (package && !package->images.empty()) return;
  const auto why = package ? fmt::format("has no component whose inventory ID is known (it has {})",
                                         joined(package->untracked, ", "))
                           : "has no PLDM header";
  throw InvalidInput({{bundle.origin, fmt::format("{} {}, so the {} bundle needs 'versions'",
                                                  sourceOf(bundle.artifact()), why, bundle.role)}});
}

std::optional<Package> inspectBundle(Bundle& bundle, bool undeclared, BundleCheck check) {
  auto file = locate(bundle.artifact());
  if (check == BundleCheck::Download && undeclared && (!file || bundle.file.empty()))
    file = obtain(bundle.artifact());
  if (!file)
    return undeclared ? std::optional(standInPackage(bundle.role, kUnreadVersion)) : std::nullopt;

  std::optional<Package> package;
  try {
    package = packageIn(*file, bundle, check != BundleCheck::Header);
  } catch (const InvalidInput&) {
    // A copy that was damaged in the cache is no fault of the bundle, and is fetched again.
    if (!bundle.file.empty() || sha256OfFile(*file) == bundle.sha256) throw;
    return undeclared ? std::optional(standInPackage(bundle.role, kUnreadVersion)) : std::nullopt;
  }
  bundle.bytes = static_cast<std::int64_t>(file_size(*file));
  if (package && check != BundleCheck::Header && !bundle.file.empty()) obtain(bundle.artifact());
  if (undeclared) requireVersionsFrom(package, bundle);
  return package;
}

/// The second to be flashed would undo the first, at every apply.
std::string clashWithOthers(const Bundle& bundle, const FirmwareBaseline& baseline) {
  for (const auto& other : baseline.bundles) {
    if (&other == &bundle || other.device != bundle.device || other.route != bundle.route ||
        (other.package && other.package->standsIn)) {
      continue;
    }
    for (const auto& [ours, version] : bundle.versions) {
      for (const auto& [theirs, otherVersion] : other.versions) {
        if (!globsOverlap(ours, theirs) || sameVersion(otherVersion, version)) continue;
        return fmt::format("{} sets {} to {}, and the {} bundle sets {} to {}",
                           sourceOf(bundle.artifact()), ours, version, other.role, theirs,
                           otherVersion);
      }
    }
  }
  return {};
}

}  // namespace

void describeBundles(FirmwareBaseline& baseline, BundleCheck check) {
  for (auto& bundle : baseline.bundles) {
    const bool undeclared =
        bundle.package ? bundle.package->givesVersions : bundle.versions.empty();
    std::optional<Package> package;
    try {
      package = inspectBundle(bundle, undeclared, check);
    } catch (const InvalidInput& invalid) {
      package = Package{.refusal = invalid.diagnostics().front().message};
    } catch (const Error& error) {
      package = Package{.refusal = error.what()};
    }
    if (package) package->givesVersions = undeclared;
    if (undeclared) bundle.versions = package->versions();
    bundle.package = package ? std::make_shared<const Package>(std::move(*package)) : nullptr;
  }
  for (auto& bundle : baseline.bundles) {
    if (!bundle.package || !bundle.package->givesVersions || bundle.package->standsIn) continue;
    if (auto clash = clashWithOthers(bundle, baseline); !clash.empty()) {
      Package refused = *bundle.package;
      refused.refusal = std::move(clash);
      bundle.package = std::make_shared<const Package>(std::move(refused));
    }
  }
}

std::vector<Diagnostic> contradictionsIn(const FirmwareBaseline& baseline) {
  std::vector<Diagnostic> found;
  for (const auto& bundle : baseline.bundles) {
    if (!bundle.package || bundle.package->givesVersions) continue;
    for (const auto& contradiction : bundle.package->contradictions(bundle.versions)) {
      found.push_back(
          {bundle.origin, fmt::format("in the {} bundle, {}; unless devices report it as declared, "
                                      "its flash will fail to verify",
                                      bundle.role, contradiction)});
    }
  }
  return found;
}

std::filesystem::path obtainBundle(const Bundle& bundle) {
  if (bundle.package && !bundle.package->refusal.empty())
    throw InvalidInput({{bundle.origin, bundle.package->refusal}});
  auto file = obtain(bundle.artifact());
  packageIn(file, bundle, true);
  return file;
}

}  // namespace rackform
