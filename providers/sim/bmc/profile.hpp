#pragma once

// What is the same for every device of one kind of hardware.

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/clock.hpp"
#include "providers/sim/simulator.hpp"

namespace rackform::sim {

struct Component {
  std::string id;
  std::string version;     // From the factory.
  std::string softwareId;  // May be empty.
};

struct Board {
  std::string id;
  std::string type;
  std::string manufacturer;
  std::string model;
  std::string sku;  // Empty where no capture shows one.
};

struct Profile {
  std::string vendor;
  std::string product;
  std::string builder;  // What the host system names, if the service root names someone else.
  std::string model;    // Likewise.
  std::string system;   // The host's ID; empty on a power shelf or a cooling unit.
  std::string manager;
  std::string managerImage;  // Inventory ID.
  std::string mainChassis;   // Carries the device's serial number, and its leak detectors.
  std::vector<std::string> leakDetectors;
  std::vector<Board> chassis;
  std::vector<Component> firmware;
  std::string gpuModel;

  bool computeTray = false;  // Has an HMC, an aux power cycle, and a Settings resource for booting.
  bool hasBios = false;
  bool openBmc = true;  // Accounts go by name, and reset types are listed in an ActionInfo.
  bool ami = false;  // A PATCH needs If-Match, $expand is faulty, and a push needs OemParameters.
  bool expands = true;
  bool alwaysOn = false;
  bool restartsAfterOwnFlash = false;

  // The longest that a flash takes. Zero: as long as on a compute tray.
  Duration managerFlashTime{0};
  Duration supplyFlashTime{0};

  std::size_t minPassword = 8;
  std::size_t maxPassword = 20;
  int lockoutThreshold = 4;
  Duration meanLatency{0};
  Duration worstLatency{0};
};

const Profile& profileOf(Hardware hardware);

/// True for what the tray's BMC only passes on to the HMC.
inline bool onHmc(std::string_view id) {
  return id.starts_with("HGX_");
}

}  // namespace rackform::sim
