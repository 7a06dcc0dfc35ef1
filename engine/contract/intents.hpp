#pragma once

// What the operator asks of a machine, in words that name no protocol. What is empty here was
// left out of the site, and is not managed.

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/clock.hpp"
#include "engine/config/secret_ref.hpp"
#include "engine/inventory/inventory.hpp"

namespace rackform {

struct NodeImage;
struct NodeSettings;
struct Package;

enum class Power : std::uint8_t { Off, On };

/// What it takes for a written change to come into effect, in rising order of disturbance.
enum class Activation : std::uint8_t { None, BmcRestart, Reboot, AuxCycle };

enum class NetworkBoot : std::uint8_t { Pxe, Http };

/// How to reach and log in to a management controller.
struct BmcAccess {
  std::string username;
  SecretRef password;
  std::optional<SecretRef> previousPassword;
  std::optional<SecretRef> factoryPassword;
  std::filesystem::path caFile;  // Absolute. With neither this nor a fingerprint: pin on first use.
  std::string fingerprint;       // The certificate's SHA-256, as 64 lower-case hex digits.
  std::string proxy;             // A URL without credentials.
  Duration timeout = std::chrono::seconds(30);
  Duration lockoutWindow = std::chrono::minutes(10);
};

struct SshAddress {
  std::string host;  // Lower case; an IPv6 address is canonical and has no brackets.
  int port = 22;
};

/// How to log in to a host.
struct SshAccess {
  std::string username = "root";
  std::optional<SecretRef> key;  // The private key's text. Left out, the agent is asked.
  std::optional<SecretRef> passphrase;
  /// Absolute. A host that is not in it is refused. Empty: keys are pinned at first contact.
  std::filesystem::path knownHosts;
  std::optional<SshAddress> jumpHost;  // It takes the same key, and is verified in the same way.
  std::string jumpUsername;            // Never empty if there is a jump host.
  Duration timeout = std::chrono::seconds(30);
  std::string workDirectory = ".rackform";  // On the host; if relative, from the user's home.
};

struct HostIntent {
  SshAddress address;
  std::shared_ptr<const SshAccess> access;  // Never null.
};

/// The operating system of a switch tray.
struct SwitchOsIntent {
  Endpoint api;
  int sshPort = 22;
  std::shared_ptr<const BmcAccess> access;  // For both the API and SSH. Never null.
};

/// The HTTP API of a device that has no management controller.
struct ApiIntent {
  Endpoint endpoint;
  std::shared_ptr<const BmcAccess> access;  // Never null.
};

/// What a cooling unit must deliver before a rack that it serves is powered on.
struct CoolingLimits {
  std::optional<double> minimumLitersPerMinute;
  std::optional<double> maximumSupplyCelsius;
};

struct AccountIntent {
  std::string username;
  std::string role;
  SecretRef password;
};

struct MachineIntent {
  std::shared_ptr<const BmcAccess> access;  // Never null.
  std::optional<HostIntent> host;
  std::optional<std::vector<std::string>> ntpServers;
  std::vector<AccountIntent> accounts;  // Besides the one that rackform logs in with.
  std::optional<Power> power;
  std::map<std::string, std::string> bios;  // As typed; the device says what type each has.
  std::vector<std::string> bootOrder;
  std::string firmware;        // A key of Site::baselines.
  std::string builder;         // A key of Site::builders; empty to tell it from the device.
  std::string defaultBuilder;  // The rack model's, for when the device cannot be asked.

  std::optional<int> gpuPowerCapWatts;
  std::optional<bool> powerOffOnLeak;
  CoolingLimits cooling;
  std::optional<SwitchOsIntent> switchOs;
  std::shared_ptr<const NodeImage> image;        // Needs a host, and the host's MAC.
  std::shared_ptr<const NodeSettings> settings;  // Needs a host.

  // How a device without a management controller is reached. With neither, it is on this machine.
  std::optional<ApiIntent> api;
  std::optional<HostIntent> serviceHost;

  const std::string& assumedBuilder() const { return builder.empty() ? defaultBuilder : builder; }
};

/// A file that is known by its digest. It need not exist until it is used.
struct Artifact {
  std::filesystem::path file;  // Absolute; empty if it comes from `url`.
  std::string url;
  std::string sha256;  // Lower case.
  SourcePosition origin;
};

/// The way by which a bundle reaches its device.
enum class Route : std::uint8_t { Bmc, Host, SwitchOs };

struct Bundle {
  std::string role;
  std::filesystem::path file;                   // Absolute; it need not exist until it is uploaded.
  std::string sha256;                           // Lower case.
  std::map<std::string, std::string> versions;  // Inventory ID (a glob) -> version.
  SourcePosition origin;
  std::int64_t bytes = 100'000'000;  // For estimates; a usual size until the file has been seen.

  std::string url;              // In place of `file`.
  Role device = Role::Compute;  // What it is for; other devices pass over it.
  Route route = Route::Bmc;
  std::shared_ptr<const Package> package;  // Its PLDM header, if it has one and that was read.

  Artifact artifact() const { return {file, url, sha256, origin}; }
};

struct FirmwareBaseline {
  std::string name;
  std::vector<Bundle> bundles;  // At most one for each role.
};

/// How one bundle is flashed. A recipe only adds order: the planner places the activations.
struct RecipeStage {
  std::string role;
  std::vector<std::string> targets;  // Sent with the upload.
  Activation activation = Activation::AuxCycle;
  bool restartsBmc = false;  // The controller restarts by itself when the flash ends.
  /// Stages are flashed in order. With this set, the earlier ones must be in effect first.
  bool afterActivation = false;
  Duration flashTime = std::chrono::minutes(11);

  enum class Push : std::uint8_t {
    Multipart,
    Raw,           // The image alone, to the push URI.
    RawToService,  // The same, to the update service itself.
  };
  Push push = Push::Multipart;
  std::map<std::string, std::string> oemParameters;  // A third part of a multipart push.
};

/// Who built a device, which decides where its facts are and how it is flashed.
struct Builder {
  struct Match {
    std::string vendor;  // Globs, compared without regard to case.
    std::string product;
  };

  std::string name;
  std::vector<Match> matches;
  // IDs of the chassis that hold each of these; empty if the tray has none.
  std::string serialChassis;
  std::string slotChassis;
  std::string leakChassis;
  std::string auxPowerChassis;
  std::string rootOfTrustChassis;  // A glob: these must finish copying before a flash.
  int maxAuxCycles = 2;            // Per bundle, before its flash counts as failed.
  std::vector<RecipeStage> recipe;
  Role device = Role::Compute;  // What it builds.
};

}  // namespace rackform
