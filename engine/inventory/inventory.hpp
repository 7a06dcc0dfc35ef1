#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/error.hpp"

namespace rackform {

using Labels = std::map<std::string, std::string>;

enum class Role : std::uint8_t {
  Compute,
  Switch,
  PowerShelf,
  Server,
  Dpu,           // The controller of a DPU in a compute tray.
  Cooling,       // A coolant distribution unit, which may serve several racks.
  Service,       // Software that the whole site shares, such as DHCP. It has no controller.
  FabricSwitch,  // An Ethernet switch outside the racks. It has no controller either.
};

/// Only an active device is contacted. The others keep their names and addresses.
enum class Lifecycle : std::uint8_t { Active, Planned, Rma };

/// "compute", "switch", "power-shelf", "server", "dpu", "cooling", "service", "fabric-switch".
std::string_view nameOf(Role role);
/// "active", "planned", "rma".
std::string_view nameOf(Lifecycle lifecycle);

/// Where a management controller listens.
struct Endpoint {
  bool tls = true;
  std::string host;  // Lower case; an IPv6 address is canonical and has no brackets.
  int port = 443;

  /// "https://10.0.0.1:443", always with the port.
  std::string origin() const;
  /// True for 127.0.0.0/8, ::1 and localhost.
  bool isLoopback() const;
};

struct Device {
  std::string name;
  Role role = Role::Server;
  Lifecycle lifecycle = Lifecycle::Active;
  std::string rack;  // Empty outside a rack.
  int number = 0;    // Within its group, from 1: r001-c07 is 7.
  int slot = 0;      // The physical slot; 0 if the rack model gives none.
  int gpus = 0;
  Endpoint bmc;
  Labels labels;  // The declared ones, and `role`, `rack` and `model`.
  SourcePosition origin;
  std::string gpuModel;  // As the catalog names it; empty if the rack model gives none.
  std::string parent;    // The tray that a DPU sits in.

  // As delivered; each is empty if the site does not say. A MAC is spelled aa:bb:cc:00:11:22.
  std::string serial;
  std::string bmcMac;
  std::string hostMac;

  bool hasBmc() const { return role != Role::Service && role != Role::FabricSwitch; }
  /// What one lease covers: the rack, or the device itself outside a rack.
  const std::string& scope() const { return rack.empty() ? name : rack; }
};

struct Rack {
  std::string name;
  std::string model;
  Lifecycle lifecycle = Lifecycle::Active;
  std::vector<std::string> cooling;  // Its cooling units; any one of them is enough.
  int minimumShelves = 0;            // That must be on before a tray is; 0 for half of them.
};

class Inventory {
 public:
  Inventory() = default;
  Inventory(std::vector<Rack> racks, std::vector<Device> devices);

  /// Both in natural order of name.
  const std::vector<Rack>& racks() const { return racks_; }
  const std::vector<Device>& devices() const { return devices_; }

  const Rack* findRack(std::string_view name) const;
  /// Those of any lifecycle, in order.
  std::vector<const Device*> devicesIn(const std::string& rack, Role role) const;

  const Device* find(std::string_view name) const;
  /// Throws an Error that offers the nearest name.
  const Device& at(std::string_view name) const;

  /// The devices, of any lifecycle and in order, that `targets` match (all, if there are none) and
  /// `excludes` do not. A selector is a comma-separated list of device names, rack names, ranges
  /// and globs, which add up, and of `label=value` terms, which must all hold.
  /// Throws Error if a selector is empty, if any term of one matches nothing, or if none is left.
  std::vector<const Device*> select(const std::vector<std::string>& targets,
                                    const std::vector<std::string>& excludes) const;

 private:
  std::vector<Rack> racks_;
  std::vector<Device> devices_;
  std::map<std::string, std::vector<std::size_t>> members_;  // Positions in devices_, by rack.
};

}  // namespace rackform
