#include "providers/redfish/firmware_fit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "engine/base/text.hpp"
#include "engine/domain/versions.hpp"

namespace rackform::redfish {
namespace {

/// Of every image for the entry, if its SKU is not known.
std::set<std::string> versionsThatFit(const Package& package, const std::string& id,
                                      const std::string& sku) {
  std::set<std::string> versions;
  for (const auto* image : package.imagesFor(id)) {
    if (sku.empty() || fitsSku(*image, sku)) versions.insert(image->version);
  }
  return versions;
}

std::string noImageFor(const Package& package, const std::string& id, const std::string& sku) {
  std::set<std::string> skus;
  for (const auto* image : package.imagesFor(id)) skus.insert("0x" + image->sku);
  return fmt::format("{} has the SKU {}, and {} has images only for {}", id, lowercase(sku),
                     package.name, joined({skus.begin(), skus.end()}, ", "));
}

}  // namespace

bool skuMatters(const Package& package, const std::string& id, const std::string& running) {
  return std::ranges::any_of(package.imagesFor(id), [&](const Package::Image* image) {
    return !image->sku.empty() && !sameVersion(image->version, running);
  });
}

std::string whyWrongModel(const Package& package, const Device& device, const Values& outdated,
                          const Values& skus) {
  const bool knownModel = device.gpuModel == "gb200" || device.gpuModel == "gb300";
  if (knownModel && !package.gpuModel.empty() && package.gpuModel != device.gpuModel) {
    return fmt::format("{} is for {} trays, and its rack model has {}", package.name,
                       package.gpuModel, device.gpuModel);
  }
  for (const auto& [id, sku] : skus) {
    if (outdated.contains(id) && !package.imagesFor(id).empty() &&
        versionsThatFit(package, id, sku).empty()) {
      return noImageFor(package, id, sku);
    }
  }
  return {};
}

HeaderVersions versionsFromHeader(const Package& package, const Values& inventory,
                                  const Values& skus) {
  HeaderVersions found;
  for (const auto& [id, running] : inventory) {
    const auto images = package.imagesFor(id);
    if (images.empty()) continue;
    if (versionsThatFit(package, id, "").size() == 1) {
      found.versions[images.front()->ids] = images.front()->version;
      continue;
    }
    const auto sku = valueOf(skus, id);
    const auto fitting = versionsThatFit(package, id, sku);
    if (fitting.size() == 1) {
      found.versions[id] = *fitting.begin();
    } else if (found.problem.empty()) {
      found.problem = fitting.empty()
                          ? noImageFor(package, id, sku)
                          : fmt::format(
                                "{} shows no SKU that picks one of the images in {} ({}); "
                                "declare its 'versions'",
                                id, package.name, joined({fitting.begin(), fitting.end()}, ", "));
    }
  }
  return found;
}

}  // namespace rackform::redfish
