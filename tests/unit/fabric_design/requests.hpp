#pragma once

#include <string>

#include "engine/domain/fabric/generator.hpp"

namespace rackform::testing {

inline const fabric::SwitchModel kQm9700{"qm9700", fabric::Medium::InfiniBand, 32, 800, {400}, 8};
inline const fabric::SwitchModel kQ3400{"q3400", fabric::Medium::InfiniBand, 72, 1600, {800}};
inline const fabric::SwitchModel kSn5600{
    "sn5600", fabric::Medium::Ethernet, 64, 800, {400, 200, 800}};

inline fabric::RackHosts rackAt(int position, int hosts) {
  fabric::RackHosts rack{.name = "r" + std::to_string(position + 1), .position = position};
  for (int host = 0; host < hosts; ++host) {
    rack.hosts.push_back({rack.name + "-c" + std::to_string(host + 1), host});
  }
  return rack;
}

/// With no racks in it yet.
inline fabric::Request requestFor(fabric::Demand demand) {
  if (demand.portGbps == 0) demand.portGbps = demand.model.portGbps.front();
  fabric::Request request{.demand = demand};
  for (int port = 0; port < demand.rails * demand.planes; ++port) {
    request.hostPorts.push_back("port" + std::to_string(port));
  }
  if (demand.model.medium == fabric::Medium::Ethernet) {
    request.routing = {.loopbacks = subnetAround(*parseIpv4("100.127.0.0"), 16),
                       .firstAsn = 4'200'000'000,
                       .addressesHosts = true};
  }
  return request;
}

inline fabric::Design fullDesign(const fabric::Demand& demand) {
  auto request = requestFor(demand);
  for (int position = 0; position < demand.racks; ++position) {
    request.racks.push_back(rackAt(position, demand.hostsPerRack));
  }
  return fabric::generate(request);
}

}  // namespace rackform::testing
