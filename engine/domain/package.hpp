#pragma once

// What a bundle's file means for the devices of its role.

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "engine/domain/package_header.hpp"

namespace rackform {

struct Package {
  struct Image {
    std::string ids;  // A glob: the inventory entries that it updates.
    std::string version;
    std::string sku;  // Lower-case hex; empty if it fits any device.
  };

  using Versions = std::map<std::string, std::string>;

  std::string name;
  std::vector<Image> images;           // Several for one glob, if they are for different SKUs.
  std::vector<std::string> untracked;  // Components that no known inventory entry shows.
  std::string gpuModel;                // The generation that its part number is for, if known.

  bool givesVersions = false;  // The baseline leaves the bundle's versions to it.
  bool standsIn = false;       // The file was not at hand, so its images are made up.
  /// Why the bundle must not be flashed. It stops whatever plans, and no other command.
  std::string refusal;

  /// The first image's version for each glob.
  Versions versions() const;
  std::vector<const Image*> imagesFor(std::string_view id) const;
  /// Where `declared` gives a version that no image for the same entries has.
  std::vector<std::string> contradictions(const Versions& declared) const;
};

/// Maps components to inventory entries by their names. Throws an Error, whose message follows
/// the file's name, if the header is plainly for other hardware than the role's.
Package packageFor(std::string_view role, const PackageHeader& header);

/// The usual entries of a built-in role, all at one version. It has no images for another role.
Package standInPackage(std::string_view role, const std::string& version);

/// Whether an image is for a device whose chassis reports this SKU, such as "0x6C070000".
bool fitsSku(const Package::Image& image, std::string_view reported);

/// Whether some inventory ID could match both globs, as far as their texts show.
bool globsOverlap(std::string_view left, std::string_view right);

}  // namespace rackform
