#include "providers/sim/bmc/uefi.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "providers/sim/seeded.hpp"

namespace rackform::sim {
namespace {

/// `perPort` is repeated for each PCIe controller of each socket, which makes up most of a BIOS.
json::object graceBios(json::object attributes, json::object perPort) {
  attributes.insert({{"ActiveCores", 144},
                     {"DisableChannelSparing", false},
                     {"EGMHypervisorReservedMemory", 0},
                     {"EInj", true},
                     {"EnableAcpiTimer", "Disabled"},
                     {"ModsSpEnable", true},
                     {"SerialPortConfiguration", "ConsoleEnabledSbsa"},
                     {"UPHYSpreadSpectrum", true}});
  perPort.insert({{"AdvertiseACS", true},
                  {"DisableDLFE", false},
                  {"DisableDPCatRP", true},
                  {"DisableL23AtWarmReset", false},
                  {"EnableECRC", false},
                  {"Ext10BitTagReq", false},
                  {"MaskCompleterAbort", false},
                  {"MaxPCIespeed", "GEN5"},
                  {"MaxPCIewidth", "x16"},
                  {"MaxPayloadSize", "Auto"},
                  {"SupportsClkReq", false},
                  {"SupportsPRSNT", false}});
  for (int partition = 40; partition <= 44; ++partition) {
    attributes[fmt::format("MpamPartId{}CporWayMask", partition)] = 4095;
    attributes[fmt::format("MpamPartId{}MaxBw", partition)] = 100;
    attributes[fmt::format("MpamPartId{}MinBw", partition)] = 100;
  }
  for (const int socket : {0, 1}) {
    for (int port = 0; port < 10; ++port) {
      const std::string prefix = fmt::format("Socket{}Pcie{}", socket, port);
      attributes[prefix + "SlotNum"] = 16 * socket + port;
      for (const auto& entry : perPort) attributes[prefix + entry.key_c_str()] = entry.value();
    }
  }
  return attributes;
}

const json::object& usualBios(Hardware hardware) {
  static const json::object gb200 = graceBios({{"AssetTagProtection", "Disabled"},
                                               {"EGM", false},
                                               {"EmbeddedUefiShell", "Enabled"},
                                               {"EnableUefiQuickBoot", "Disabled"},
                                               {"MemoryTestIterations", 0},
                                               {"MemoryTestLevel", "Ignore"},
                                               {"NewDevicePosition", "Top"},
                                               {"ProductAssetTag", ""},
                                               {"RedfishHostInterface", "Enabled"},
                                               {"TPM", "Enabled"},
                                               {"UartBaudRate", "115200"}},
                                              {{"DisableOptionROM", true},
                                               {"EnableASPML1", true},
                                               {"MaskUnsupportedRequest", false},
                                               {"OsNativeAER", false}});
  static const json::object gb300 = graceBios(
      {{"Above4GDecoding", "Enabled"},
       {"BusMasterEnable", "Disabled"},
       {"EGM", true},
       {"SR_IOVSupport", "Disabled"}},
      {{"AdvertiseASPML1", true}, {"MaskUnsupportedRequest", true}, {"OsNativeAER", true}});
  static const json::object server{{"BootMode", "Uefi"},         {"EmbeddedSata", "Raid"},
                                   {"ProcCoreDisable", 0},       {"ProcHyperthreading", "Enabled"},
                                   {"ProcTurboMode", "Enabled"}, {"PowerProfile", "MaxPerf"}};
  // SR-IOV, retries, the network stack, and PXE and HTTP over IPv4 and IPv6.
  static const json::object lenovo{{"PCIS007", "PCIS007Enabled"},
                                   {"LEM0001", 0},
                                   {"LEM0003", 0},
                                   {"NWSK000", "NWSK000Enabled"},
                                   {"NWSK001", "NWSK001Enabled"},
                                   {"NWSK002", "NWSK002Enabled"},
                                   {"NWSK006", "NWSK006Disabled"},
                                   {"NWSK007", "NWSK007Disabled"}};
  if (hardware == Hardware::LenovoTray) return lenovo;
  if (!isComputeTray(hardware)) return server;
  return isGb300(hardware) ? gb300 : gb200;
}

json::value otherOfSameType(const std::string& sample) {
  if (sample == "true" || sample == "false") return sample == "false";
  std::int64_t number = 0;
  std::from_chars(sample.data(), sample.data() + sample.size(), number);
  if (std::to_string(number) == sample) return number == 0 ? 1 : 0;
  if (sample == "Enabled") return "Disabled";
  if (sample == "Disabled") return "Enabled";
  return sample == "Auto" ? "Manual" : "Auto";
}

/// As UEFI spells it. The first port has the declared one.
std::string portMac(const DeviceDescription& device, int port) {
  if (port > 0 || device.hostMac.empty()) {
    return fmt::format("02{:08X}{:02X}", seeded(device.name, "mac") >> 32U, port);
  }
  std::string mac;
  for (const char digit : device.hostMac) {
    if (digit != ':') mac += static_cast<char>(std::toupper(static_cast<unsigned char>(digit)));
  }
  return mac;
}

std::string optionName(const DeviceDescription& device, const std::string& protocol, int version,
                       const std::string& mac) {
  if (device.hardware != Hardware::LenovoTray) {
    return fmt::format("UEFI {}v{} (MAC:{})", protocol, version, mac);
  }
  std::string name =
      fmt::format("[Slot16]UEFI: {} IPv{} Nvidia Network Adapter - ", protocol, version);
  for (std::size_t at = 0; at < mac.size(); at += 2)
    name += (at > 0 ? ":" : "") + mac.substr(at, 2);
  return name;
}

/// Lenovo's BIOS has a switch for each protocol, and leaves the factory with HTTP off.
bool canBoot(const DeviceDescription& device, const HostState& host, BootSource source) {
  if (source == BootSource::Disk) return !device.blankDisk || host.installed;
  if (source == BootSource::Nothing) return false;
  if (device.hardware != Hardware::LenovoTray) return true;
  const char* name = source == BootSource::Pxe ? "NWSK001" : "NWSK006";
  const json::object& bios = host.bios.contains(name) ? host.bios : usualBios(device.hardware);
  return JsonView(bios.at(name)).view().ends_with("Enabled");
}

}  // namespace

json::object factoryBios(const DeviceDescription& device) {
  json::object attributes = usualBios(device.hardware);
  for (const auto& [name, sample] : device.extraBios) {
    attributes.emplace(name, otherOfSameType(sample));
  }
  return attributes;
}

std::vector<BootOption> bootOptions(const DeviceDescription& device, const HostState& host) {
  std::vector<BootOption> options;
  const auto add = [&](std::string name, std::string path,
                       BootSource source = BootSource::Nothing) {
    options.push_back(
        {fmt::format("Boot{:04X}", options.size() + 1), std::move(name), std::move(path), source});
  };
  const auto disk = seeded(device.name, "disk") >> 32U;
  add("ubuntu",
      fmt::format("HD(1,GPT,{:08X}-0000-4000-8000-000000000001,0x800,0x100000)/"
                  "\\EFI\\ubuntu\\shimaa64.efi",
                  disk),
      BootSource::Disk);
  add(fmt::format("UEFI NVMe SSD {:08X} 1", disk),
      "PciRoot(0x15)/Pci(0x0,0x0)/NVMe(0x1,00-00-00-00-00-00-00-00)", BootSource::Disk);
  for (const int port : {0, 1}) {
    const auto mac = portMac(device, port);
    const auto path = fmt::format("PciRoot(0x16)/Pci(0x0,0x{})/MAC({},0x1)", port, mac);
    add(optionName(device, "PXE", 4, mac), path + "/IPv4(0.0.0.0)",
        port == 0 ? BootSource::Pxe : BootSource::Nothing);
    add(optionName(device, "PXE", 6, mac), path + "/IPv6(::)");
    add(optionName(device, "HTTP", 4, mac), path + "/IPv4(0.0.0.0)/Uri()",
        port == 0 ? BootSource::Http : BootSource::Nothing);
    add(optionName(device, "HTTP", 6, mac), path + "/IPv6(::)/Uri()");
  }
  add("UEFI Shell", "VenMedia(5023B95C-DB26-429B-A648-BD47664C8012)");
  if (device.blankDisk && !host.installed) {
    std::erase_if(options, [](const auto& option) { return option.source == BootSource::Disk; });
  }
  return options;
}

BootSource chosenSource(const DeviceDescription& device, const HostState& host) {
  std::vector<BootSource> tried;
  if (host.overrideEnabled != "Disabled") {
    if (host.overrideTarget == "Pxe") tried.push_back(BootSource::Pxe);
    if (host.overrideTarget == "UefiHttp") tried.push_back(BootSource::Http);
    if (host.overrideTarget == "Hdd") tried.push_back(BootSource::Disk);
  }
  const auto options = bootOptions(device, host);
  for (const auto& reference : host.bootOrder) {
    const auto option = std::ranges::find(options, reference, &BootOption::reference);
    if (option != options.end()) tried.push_back(option->source);
  }
  for (const auto& option : options) tried.push_back(option.source);
  const auto first =
      std::ranges::find_if(tried, [&](BootSource source) { return canBoot(device, host, source); });
  return first == tried.end() ? BootSource::Nothing : *first;
}

}  // namespace rackform::sim
