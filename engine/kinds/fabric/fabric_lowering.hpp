#pragma once

// What the parts of a Fabric document share while it is lowered.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/contract/fabric.hpp"
#include "engine/domain/fabric/routing.hpp"
#include "engine/kinds/lowering.hpp"

namespace rackform::kinds {

struct FabricLowering {
  const Document& document;
  Lowering& lowering;
  const Inventory& inventory;  // The racks and servers, with their labels.
  Fabric& fabric;

  const Node& spec() const { return document.spec(); }
  config::Diagnostics& errors() const { return lowering.errors; }

  /// Throws Error unless it matches a member. One that waits for its import counts, and is left
  /// out.
  std::vector<const Device*> select(const Node& selector,
                                    const std::function<bool(const Device&)>& isMember,
                                    const char* noun) const;
  /// The hosts, of any lifecycle, that a selector or a list of them matches on this fabric.
  /// It reports a selector that matches none.
  std::vector<std::string> hostsOf(const Node& selectors) const;

  /// Adds a device that is managed through an HTTP API. `access` has the keys of `hostAccess`.
  /// The caller checks that it has the credentials that it needs.
  void addApiDevice(Device device, const Endpoint& address, const Node& source, const Node& access,
                    const char* usualUsername) const;
  /// Adds a service that runs on a host, or on this machine if `host` is absent.
  void addHostedService(const std::string& name, const Node& source, const Node& host,
                        const Node& sshAccess) const;

  /// For `explain`, and so that a saved plan notices a change. The value holds no secret.
  void addSetting(const std::string& device, std::string path, std::string value,
                  const Node& origin) const;
  /// Reports a range that overlaps a subnet of the Network, or a range claimed before.
  void claimAddresses(Ipv4Range range, const std::string& what, const Node& source) const;
};

/// An IPv4 subnet with no host bits. Nothing if it is absent or wrong, which is reported.
std::optional<Ipv4Range> subnetOf(const Node& cidr, config::Diagnostics& errors);

/// Fills in the racks, the design and the demand. False after a mistake.
bool lowerDesign(FabricLowering& from);

// Each reads the section of its type, which may be absent, once the design is there.
void lowerInfiniBand(FabricLowering& from);
void lowerEthernet(FabricLowering& from);
void lowerNvlink(FabricLowering& from);

}  // namespace rackform::kinds
