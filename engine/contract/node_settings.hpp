#pragma once

#include <string>
#include <vector>

#include "engine/contract/site.hpp"

namespace rackform {

/// What the operating system of a node must have.
struct NodeSettings {
  std::string name;
  std::string digest;  // Of all that it asks; a secret counts by its reference.
  bool hasSecrets = false;
  SourcePosition origin;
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

/// Pure. Empty if the device has no settings.
BootSettings bootSettingsOf(const Site& site, const Device& device);

}  // namespace rackform
