#pragma once

// The simulated site: the devices' side of each protocol, served over loopback by a process of its
// own. One folder holds a simulator's description, clock, device state and record.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/clock.hpp"

namespace rackform::sim {

/// A factory-fresh device takes this password, and then demands a new one.
inline constexpr const char* kFactoryPassword = "0penBmc";
/// The same for a switch tray's operating system.
inline constexpr const char* kSwitchOsFactoryPassword = "admin";

enum class Hardware : std::uint8_t {
  Gb200Tray,
  Gb300Tray,
  SwitchTray,
  PowerShelf,
  Server,
  LenovoTray,
  DellTray,
  LiteOnShelf,
  CoolingUnit,
  Dpu,
  DhcpHost,    // It answers SSH alone,
  OpenSmHost,  // and so does this.
  Ufm,         // It answers at `switchApiAddress` alone,
  Cumulus,     // and so does this Ethernet switch.
};

constexpr bool hasApiAlone(Hardware hardware) {
  return hardware == Hardware::Ufm || hardware == Hardware::Cumulus;
}

constexpr bool hasBmc(Hardware hardware) {
  return hardware != Hardware::DhcpHost && hardware != Hardware::OpenSmHost &&
         !hasApiAlone(hardware);
}

constexpr bool isComputeTray(Hardware hardware) {
  return hardware == Hardware::Gb200Tray || hardware == Hardware::Gb300Tray ||
         hardware == Hardware::LenovoTray || hardware == Hardware::DellTray;
}

constexpr bool isGb300(Hardware hardware) {
  return hardware == Hardware::Gb300Tray || hardware == Hardware::LenovoTray;
}

constexpr bool isPowerShelf(Hardware hardware) {
  return hardware == Hardware::PowerShelf || hardware == Hardware::LiteOnShelf;
}

struct Address {
  std::string host;  // On loopback.
  int port = 0;
  bool tls = true;
};

struct DeviceDescription {
  std::string name;
  Hardware hardware = Hardware::Server;
  std::string rack;
  int trayIndex = 0;  // From 0.
  int slot = 0;
  std::string username = "root";
  std::optional<Address> address;  // Left out: the simulator picks a free one.
  /// Attributes that its BIOS has besides the usual ones, each with a sample value that gives its
  /// type. The factory value differs from the sample.
  std::map<std::string, std::string> extraBios;

  // Its operating system: a tray's, a server's, a switch's or the DHCP host's.
  std::string hostUsername = "root";
  std::optional<Address> hostAddress;  // Left out: the simulator picks a free one.
  bool blankDisk = false;              // It leaves the factory with no operating system.

  std::string parent;                // The tray that a DPU sits in.
  std::vector<std::string> cooling;  // The cooling units of its rack.
  // As delivered; the simulator makes up those that are empty.
  std::string serial;
  std::string bmcMac;
  std::string hostMac;

  // A switch tray's operating system, if it is to be served. It answers SSH at `hostAddress`.
  bool switchOs = false;
  std::optional<Address> switchApiAddress;  // Left out: the simulator picks a free one.

  bool serverHost = false;  // A server's operating system is to be served.

  // What the site asks of a cooling unit. A sound one delivers it.
  std::optional<double> minimumLitersPerMinute;
  std::optional<double> maximumSupplyCelsius;

  // Of a subnet manager or an Ethernet switch.
  std::string fabric;
  std::string release;  // Of its software. Empty for the newest that is simulated.
  /// Takes the place of the factory's, as on a device that someone has set up.
  std::string password;
  bool limitedByDefault = false;  // A UFM has been set up with limited default membership.

  bool runsLinux() const { return isComputeTray(hardware) || serverHost; }
};

/// The scale-out ports of every compute tray. What is left out follows the tray's hardware.
struct Network {
  bool ethernet = false;
  std::vector<std::string> ports;
  int portCount = 0;
  double portGbps = 0;
};

struct SwitchDescription {
  std::string name;
  bool leaf = false;
};

struct CableDescription {
  std::string lower;  // The node that is nearer to the hosts.
  std::string lowerPort;
  std::string upper;
  std::string upperPort;
  int gbps = 0;
};

/// The switches and cables that are meant to be there. Faults change what really is.
struct FabricDescription {
  std::string name;
  bool ethernet = false;
  bool scaleOut = false;  // Jobs run over it.
  int switchPorts = 0;
  std::vector<SwitchDescription> switches;
  std::vector<CableDescription> cables;
};

/// An upload is recognised by its digest. Any other fails verification.
struct BundleDescription {
  std::string sha256;
  std::map<std::string, std::string> versions;  // Inventory ID (a glob) -> version.
  std::string role;
};

struct Fault {
  std::string name;
  std::string device;
};

struct Description {
  std::vector<DeviceDescription> devices;
  std::vector<BundleDescription> bundles;
  std::vector<Fault> faults;
  Network network;
  std::vector<FabricDescription> fabrics;
  std::map<std::string, std::string> programs;  // Path on the hosts -> usual name.
  std::string bootUrl;  // The first iPXE script, on loopback; empty if nothing boots from it.
};

struct FaultKind {
  std::string name;
  std::string effect;  // One line, for help and for errors.
};

const std::vector<FaultKind>& faultKinds();

/// False if a client could not see that fault on the device. Throws Error if there is no such
/// fault.
bool canShow(const DeviceDescription& device, const std::string& fault);

using Addresses = std::map<std::string, Address>;  // By device name.

/// Where a site's devices listen.
struct Listening {
  Addresses bmcs;
  Addresses hosts;  // SSH: of trays, servers, switches and the DHCP host.
  Addresses switchApis;
};

/// Keeps a simulator running. It stops when the last process that holds one has let go or died.
class Attachment {
 public:
  Attachment() = default;
  Attachment(const Attachment&) = delete;
  Attachment& operator=(const Attachment&) = delete;
  virtual ~Attachment() = default;

  virtual const Addresses& addresses() const = 0;
  /// Where trays, servers, switches and the DHCP host answer SSH.
  virtual const Addresses& hostAddresses() const = 0;
  virtual const Addresses& switchApiAddresses() const = 0;
  /// The clock that the devices live by.
  virtual Clock& clock() = 0;
};

/// Joins the simulator of `directory`, or starts it by running `command`, which must end up in
/// serveAttached(directory). Time is virtual unless a `rate` is given. Throws Error if one is
/// running with another description.
std::unique_ptr<Attachment> attach(const std::filesystem::path& directory,
                                   const Description& description, std::optional<double> rate,
                                   const std::vector<std::string>& command);

/// The body of the process that attach() starts.
void serveAttached(const std::filesystem::path& directory);

/// Serves in this process until SIGINT or SIGTERM; `listening` is called once all devices listen.
/// The hosts' key is then in the folder's known_hosts, and a key for clients in its login-key.
void serve(const std::filesystem::path& directory, const Description& description, double rate,
           const std::function<void(const Listening&)>& listening);

/// A new ed25519 key, as ssh-keygen would write it. The hosts take any key.
std::string newPrivateKey();

}  // namespace rackform::sim
