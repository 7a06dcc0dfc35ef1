#include "providers/sim/fabric/traffic.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace rackform::sim {
namespace {

/// An Ethernet design names interfaces. Their RDMA devices are those that the site lists, in the
/// same order; else eth_p0_r0 has roce_p0_r0, as on Spectrum-X; else they are numbered.
std::string rdmaDeviceOf(const std::vector<std::string>& interfaces, std::size_t nth,
                         const Network& network) {
  const std::string& interface = interfaces[nth];
  std::string usual =
      interface.starts_with("eth_") ? "roce_" + interface.substr(4) : fmt::format("mlx5_{}", nth);
  const bool listed = std::ranges::count(network.ports, usual) != 0;
  return !listed && network.ports.size() == interfaces.size() ? network.ports[nth] : usual;
}

}  // namespace

std::vector<RdmaPort> rdmaPortsOf(const LaidPlant& plant, const std::string& host,
                                  const Network& network) {
  const Wiring& wiring = plant.wiring();
  const auto names = wiring.portsOf(host);
  std::vector<RdmaPort> ports;
  for (std::size_t nth = 0; nth < names.size(); ++nth) {
    const PlantPort port{host, names[nth]};
    const double gbps = wiring.design().cables[wiring.cablesOf(host)[nth]].gbps;
    ports.push_back({wiring.design().ethernet ? rdmaDeviceOf(names, nth, network) : port.port,
                     gbps,
                     plant.guidOf(port),
                     {.link = wiring.cableIn(port)->gbps / gbps}});
  }
  return ports;
}

}  // namespace rackform::sim
