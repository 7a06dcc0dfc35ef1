#pragma once

// What a provider declares, sees and wants changed.

#include <any>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/contract/outcome.hpp"
#include "engine/contract/step.hpp"

namespace rackform {

/// Other devices that must have reached their declared state first.
struct Need {
  std::vector<std::string> devices;
  std::optional<std::size_t> minimum;  // All of them, if left out.
  bool supply = false;                 // They need only be running, whatever else is left to do.
};

/// The part of one device that one provider manages.
struct Resource {
  std::string owner;
  std::string device;
  std::vector<Need> needs;
  bool hosted = false;  // Reached through the host, which the device's other resources bring up.
};

/// What anyone may know of a device, whatever protocol told it.
struct Facts {
  std::string vendor;
  std::string model;
  std::string serial;
  std::optional<Power> power;
  std::map<std::string, std::string> firmware;  // Inventory ID -> version.

  std::string leak;       // Which detectors show one; empty if none does.
  std::string bootStage;  // How far its host has booted, if it says.
  /// What it measures, by names that end in the unit: "drawWatts", "flowLitersPerMinute".
  std::map<std::string, double> readings;

  // Its settings, as a site would declare them.
  std::map<std::string, std::string> bios;
  std::vector<std::string> bootOrder;
  std::vector<std::string> ntpServers;
};

struct Observation {
  enum class State : std::uint8_t { Present, Absent, Unreachable, NotYetObservable };

  State state = State::Present;
  std::string reason;  // Why it could not be observed.
  Remedy remedy = Remedy::None;
  std::optional<Duration> retryAfter;  // If the device said when to ask again.
  Facts facts;
  std::any detail;  // The owner's own type, for its diff.
};

struct FieldChange {
  std::string field;                // "bios.SR_IOVSupport"
  std::optional<std::string> from;  // Unknown if left out. Never a secret, and nor is `to`.
  std::string to;
};

/// One thing to write, and what it takes to bring it into effect.
struct Change {
  std::string key;  // Unique on its device.
  std::vector<FieldChange> fields;
  std::optional<Step> write;   // Left out if it has been written already.
  std::optional<Step> verify;  // Runs after the activation.
  Activation activation = Activation::None;

  // Prerequisites, as keys of changes to the same device. One that is not planned is in place.
  std::vector<std::string> afterWritten;
  std::vector<std::string> afterActive;

  bool disturbs = false;  // Belongs in a visit even without an activation.
  bool rackWide = false;  // Disturbs the whole rack, which is then visited as one.
  std::optional<Power> leavesHost;
  std::string bundle;  // The digest of what it rolls out.

  std::vector<Need> needs;  // Besides those of its resource.
  /// Puts another system on the host. What is reached through the host is read again afterwards.
  bool replacesHost = false;
  std::optional<NetworkBoot> bootsFrom;  // The boot that activates it must come from the network.
  /// Every boot undoes it, so it is written after the visit's last activation. It has none itself.
  bool lostAtBoot = false;
};

struct Diff {
  std::vector<Change> changes;
  /// Changes that are in place and `lostAtBoot`. They are planned if something boots the host.
  std::vector<Change> afterBoot;
  std::optional<Verdict> obstacle;  // Blocks every change to the device.
  std::vector<std::string> notices;
};

}  // namespace rackform
