#pragma once

#include <string>
#include <vector>

#include "engine/contract/intents.hpp"

namespace rackform {

/// An operating system that nodes load over the network.
struct NodeImage {
  std::string name;
  bool stateless = false;  // Runs from memory; otherwise it is installed to disk.
  NetworkBoot boot = NetworkBoot::Http;
  /// Of all that decides what a node runs, so that a change of it means another image.
  std::string digest;
  SourcePosition origin;
};

/// What DHCP tells the nodes that boot this image, as paths on the boot server.
namespace boot_paths {
/// The first script, the same for every node.
inline constexpr const char* kScript = "/boot.ipxe";
inline constexpr const char* kIpxeArm64 = "/ipxe/arm64.efi";
inline constexpr const char* kIpxeX86 = "/ipxe/x86_64.efi";
}  // namespace boot_paths

}  // namespace rackform
