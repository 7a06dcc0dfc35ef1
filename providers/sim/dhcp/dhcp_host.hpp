#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "providers/sim/record.hpp"
#include "providers/sim/simulator.hpp"
#include "providers/sim/ssh/shell.hpp"

namespace rackform::sim {

/// A host that runs dnsmasq.
class DhcpHost : public Shell {
 public:
  /// Whether the configuration that it last loaded has an address for this MAC.
  virtual bool serves(const std::string& mac) const = 0;
};

/// It keeps its files in `folder`. The references must outlive it.
std::unique_ptr<DhcpHost> makeDhcpHost(const DeviceDescription& description, const Clock& clock,
                                       Record& record, const std::filesystem::path& folder);

}  // namespace rackform::sim
