#include "providers/sim/description.hpp"

#include <fmt/format.h>

#include "providers/sim/fabric/wiring.hpp"
#include "providers/sim/faults.hpp"
#include "providers/sim/stored.hpp"

namespace rackform::sim {

BOOST_DESCRIBE_ENUM(Hardware, Gb200Tray, Gb300Tray, SwitchTray, PowerShelf, Server, LenovoTray,
                    DellTray, LiteOnShelf, CoolingUnit, Dpu, DhcpHost, OpenSmHost, Ufm, Cumulus)
BOOST_DESCRIBE_STRUCT(Address, (), (host, port, tls))
BOOST_DESCRIBE_STRUCT(DeviceDescription, (),
                      (name, hardware, rack, trayIndex, slot, username, address, extraBios,
                       hostUsername, hostAddress, blankDisk, parent, cooling, serial, bmcMac,
                       hostMac, switchOs, switchApiAddress, serverHost, minimumLitersPerMinute,
                       maximumSupplyCelsius, fabric, release, password, limitedByDefault))
BOOST_DESCRIBE_STRUCT(Network, (), (ethernet, ports, portCount, portGbps))
BOOST_DESCRIBE_STRUCT(SwitchDescription, (), (name, leaf))
BOOST_DESCRIBE_STRUCT(CableDescription, (), (lower, lowerPort, upper, upperPort, gbps))
BOOST_DESCRIBE_STRUCT(FabricDescription, (),
                      (name, ethernet, scaleOut, switchPorts, switches, cables))
BOOST_DESCRIBE_STRUCT(BundleDescription, (), (sha256, versions, role))
BOOST_DESCRIBE_STRUCT(Fault, (), (name, device))
BOOST_DESCRIBE_STRUCT(Description, (),
                      (devices, bundles, faults, network, fabrics, programs, bootUrl))

void checkDescription(const Description& description) {
  std::map<std::string_view, const DeviceDescription*> devices;
  for (const auto& device : description.devices) {
    if (device.name.empty() || device.name.find('/') != std::string::npos) {
      throw Error(fmt::format("'{}' cannot name a simulated device", device.name));
    }
    if (!devices.emplace(device.name, &device).second) {
      throw Error(fmt::format("two simulated devices are named {}", device.name));
    }
  }
  bool cablesStruck = false;
  for (const auto& fault : description.faults) {
    const Trap trap = trapNamed(fault.name);
    cablesStruck = cablesStruck || strikesCable(trap);
    if (strikesCable(trap)) continue;
    const auto device = devices.find(fault.device);
    if (device == devices.end()) {
      throw Error(fmt::format("fault {}: no device is named '{}'", fault.name, fault.device));
    }
    if (const char* lack = lackFor(*device->second, trap)) {
      throw Error(fmt::format("fault {}: {} has no {} for it", fault.name, fault.device, lack));
    }
  }
  if (cablesStruck) layCables(description);
}

std::string descriptionText(const Description& description) {
  return json::serialize(toStored(description));
}

Description parseDescription(std::string_view text) {
  Description description;
  fromStored(json::parse(text), description);
  return description;
}

std::string addressesText(const Addresses& addresses) {
  return json::serialize(toStored(addresses));
}

Addresses parseAddresses(std::string_view text) {
  Addresses addresses;
  fromStored(json::parse(text), addresses);
  return addresses;
}

}  // namespace rackform::sim
