#include "engine/domain/cabling/host_ports.hpp"

#include <fmt/format.h>

#include <charconv>

#include "engine/base/text.hpp"

namespace rackform::cabling {

Guid parseGuid(std::string_view text) {
  if (text.starts_with("0x") || text.starts_with("0X")) text.remove_prefix(2);
  Guid guid = 0;
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), guid, 16);
  return parsed.ec == std::errc() && parsed.ptr == end ? guid : 0;
}

std::string guidText(Guid guid) {
  return fmt::format("0x{:016x}", guid);
}

std::vector<HostPort> readHostPorts(std::string_view text) {
  std::vector<HostPort> ports;
  bool laterPort = false;
  for (const auto& whole : split(text, '\n')) {
    const auto line = trimmed(whole);
    if (line.starts_with("CA '") && line.ends_with('\'') && line.size() > 5) {
      ports.push_back({.adapter = std::string(line.substr(4, line.size() - 5))});
      laterPort = false;
    }
    const auto colon = line.find(':');
    if (ports.empty() || colon == std::string_view::npos) continue;
    const auto key = line.substr(0, colon);
    const auto value = trimmed(line.substr(colon + 1));
    laterPort = laterPort || (key.starts_with("Port ") && value.empty() && key != "Port 1");
    if (laterPort) continue;
    HostPort& port = ports.back();
    if (key == "Node GUID") port.nodeGuid = parseGuid(value);
    if (key == "Port GUID") port.portGuid = parseGuid(value);
    if (key == "Physical state") port.up = value == "LinkUp";
    if (key == "Link layer" && value == "Ethernet") port.medium = fabric::Medium::Ethernet;
  }
  return ports;
}

}  // namespace rackform::cabling
