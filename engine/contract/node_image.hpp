#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/contract/intents.hpp"

namespace rackform {

/// An operating system that nodes load over the network.
struct NodeImage {
  enum class Architecture : std::uint8_t { Arm64, X86 };

  /// What the one disk to install on looks like. The texts are globs; an empty one says nothing.
  struct Disk {
    std::string model;
    std::string serial;
    std::string busPath;
    bool smallest = false;  // Of those that match, and with no other of its size.
  };

  /// Stands for the URL of `root` in a stateless image's kernel arguments.
  static constexpr std::string_view kRootUrl = "{rootfs}";

  std::string name;
  bool stateless = false;  // Runs from memory; otherwise it is installed to disk.
  NetworkBoot boot = NetworkBoot::Http;
  /// Of all that decides what a node runs, so that a change of it means another image.
  std::string digest;
  SourcePosition origin;

  Architecture architecture = Architecture::Arm64;
  Artifact ipxe;
  Artifact kernel;
  Artifact initrd;
  std::optional<Artifact> root;  // The installer's ISO, or a root file system.
  Disk disk;
  std::string kernelPackage;  // Installed in place of the ISO's choice.
  std::vector<std::string> kernelArguments;
  std::vector<std::string> authorizedKeys;  // Besides the site's own.
  Duration timeout = std::chrono::minutes(45);
  /// Of what an install takes from the image once, and what is no reason to erase a disk.
  std::string detailsDigest;
  int tftpPort = 69;  // Where a PXE boot fetches iPXE; 0 if that is not served.
};

/// What DHCP tells the nodes that boot this image, as paths on the boot server.
namespace boot_paths {
/// The first script, the same for every node.
inline constexpr const char* kScript = "/boot.ipxe";
inline constexpr const char* kIpxeArm64 = "/ipxe/arm64.efi";
inline constexpr const char* kIpxeX86 = "/ipxe/x86_64.efi";
}  // namespace boot_paths

}  // namespace rackform
