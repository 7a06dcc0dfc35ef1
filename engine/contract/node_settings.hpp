#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/contract/site.hpp"

namespace rackform {

/// What the operating system of a node must have.
struct NodeSettings {
  struct Package {
    std::string name;
    std::string version;  // Empty for any. One that ends in '*' is a prefix.
    bool absent = false;
  };

  struct File {
    std::string path;
    std::string content;
    std::optional<SecretRef> secret;  // In place of `content`.
    std::string mode = "0644";        // Four octal digits.
    std::string owner = "root:root";
  };

  struct Unit {
    enum class State : std::uint8_t { AsItIs, Enabled, Running, Masked };

    std::string name;  // With its suffix.
    State state = State::AsItIs;
    std::vector<std::string> restartOn;  // Paths of `files`.
  };

  struct Mount {
    std::string path;
    std::string source;
    std::string type;
    std::vector<std::string> options;
  };

  std::string name;
  std::string digest;  // Of all that it asks; a secret counts by its reference.
  bool hasSecrets = false;
  SourcePosition origin;

  std::vector<Package> packages;
  std::optional<Package> driver;
  std::vector<std::string> kernelArguments;
  std::map<std::string, std::string> moduleOptions;  // "nvidia.NVreg_CreateImexChannel0" -> "1"
  std::map<std::string, std::string> sysctls;
  std::vector<File> files;  // The units' own among them.
  std::vector<Unit> units;
  std::vector<Mount> mounts;  // Each after those that it lies under.
  bool imexPeers = false;
};

/// A node's settings as a system that keeps nothing needs them at each boot.
struct BootSettings {
  struct File {
    std::string path;
    std::string content;
    std::string mode = "0644";
    std::string owner = "root:root";
  };

  std::vector<std::string> kernelArguments;  // Module options among them.
  std::vector<File> files;
  std::vector<std::vector<std::string>> commands;  // Run in order as root, after the files exist.
};

/// Pure. Its rail ports are among them. Files that hold a secret are left out.
BootSettings bootSettingsOf(const Site& site, const Device& device);

}  // namespace rackform
