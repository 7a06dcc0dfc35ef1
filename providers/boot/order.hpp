#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/contract/node_image.hpp"
#include "engine/contract/site.hpp"

namespace rackform::boot {

/// Where a system says which image it is.
inline constexpr const char* kMarkerPath = "/var/lib/rackform/image.json";

struct Marker {
  std::string image;  // Its name.
  std::string digest;
  std::string detailsDigest;

  bool operator==(const Marker&) const = default;
};

Marker markerOf(const NodeImage& image);
std::string markerText(const Marker& marker);
/// Empty if it is none. Throws Error if it is from a newer release.
std::optional<Marker> parseMarker(std::string_view text);

/// All that one node is to be served, so that a process with another version of the site, or none
/// of its secrets, can serve it.
struct Order {
  std::string device;
  std::string mac;
  Marker marker;
  bool stateless = false;
  Duration timeout{0};

  // Digests; `root` may be empty.
  std::string kernel;
  std::string initrd;
  std::string root;
  std::string rootName;  // An initrd may go by its ending.

  std::vector<std::string> kernelArguments;
  std::string cloudConfig;  // The running system's, as JSON, but for where it reports to.
  NodeImage::Disk disk;
  std::string kernelPackage;
};

/// Pure. `siteKey` is a line for authorized_keys, or empty.
Order orderFor(const Site& site, const Device& device, const std::string& siteKey);

std::string orderText(const Order& order);
/// Empty if it is none, or of another format.
std::optional<Order> parseOrder(std::string_view text);

}  // namespace rackform::boot
