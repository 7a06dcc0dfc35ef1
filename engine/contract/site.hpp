#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/contract/burn_in.hpp"
#include "engine/contract/intents.hpp"
#include "engine/contract/site_network.hpp"
#include "engine/inventory/inventory.hpp"

namespace rackform {

struct Fabric;

struct RolloutPolicy {
  int canary = 1;                 // Devices that must prove a new bundle first; 0 for none.
  std::vector<int> waveRacks{1};  // Racks in each wave; the last repeats, and 0 is all that remain.
  int failureLimit = 3;           // A bundle's rollout stops when this many devices have failed.
  std::optional<int> budgetTrays;  // The most devices, and racks, disturbed at one time.
  std::optional<int> budgetRacks;
  int powerOnBatch = 3;  // Trays of one rack that power on in one interval.
  Duration powerOnInterval = std::chrono::seconds(5);
  int parallelUploads = 18;
  std::int64_t uploadBytesPerSecond = 125'000'000;  // Shared by the parallel uploads.
};

/// One effective setting of a device, and the line that it comes from.
struct Setting {
  std::string path;   // "bios.SR_IOVSupport"
  std::string value;  // A secret shows as its reference.
  SourcePosition origin;
};

/// Everything that the operator declared, checked and lowered.
struct Site {
  std::string name;
  std::filesystem::path directory;  // Absolute: the site's folder, or the one that holds its file.
  Inventory inventory;
  std::map<std::string, MachineIntent> machines;  // One for every device, by name.
  std::map<std::string, FirmwareBaseline> baselines;
  std::map<std::string, Builder> builders;
  std::map<std::string, std::shared_ptr<const NodeImage>> images;
  std::map<std::string, std::shared_ptr<const NodeSettings>> nodeSettings;
  SiteNetwork network;
  std::map<std::string, std::shared_ptr<const Fabric>> fabrics;
  RolloutPolicy rollout;
  Catalog catalog;
  std::map<std::string, Suite> suites;
  BurnIn burnIn;
  std::vector<Diagnostic> warnings;

  /// A device's settings in order of path, its baseline's digests and versions included. They are
  /// equal, origins aside, exactly when the same is asked of the device.
  std::function<std::vector<Setting>(const std::string& device)> settingsOf;
};

/// The bundles of a device's baseline that are meant for it and take this route, as declared.
std::vector<const Bundle*> bundlesFor(const Site& site, const Device& device, Route route);

}  // namespace rackform
