#include "engine/domain/addressing.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "engine/base/text.hpp"

namespace rackform {

std::optional<std::string> normalMac(std::string_view text) {
  std::string typed = lowercase(trimmed(text));
  if (typed.starts_with("0x")) typed.erase(0, 2);
  std::vector<std::string> groups(1);
  for (const char c : typed) {
    if (std::string_view(":-. ").find(c) != std::string_view::npos) {
      groups.emplace_back();
    } else if ((c >= '0' && c <= '9') || (c >= 'a' && c <= 'f')) {
      groups.back() += c;
    } else {
      return std::nullopt;
    }
  }
  for (auto& group : groups) {
    if (groups.size() == 6 && group.size() == 1) group.insert(0, 1, '0');
    if (group.size() * groups.size() != 12 || group.size() % 2 != 0) return std::nullopt;
  }
  const auto digits = joined(groups, "");
  std::string mac = digits.substr(0, 2);
  for (std::size_t at = 2; at < digits.size(); at += 2) mac += ":" + digits.substr(at, 2);
  return mac;
}

bool isPortMac(std::string_view mac) {
  return mac != "00:00:00:00:00:00" && std::string_view("13579bdf").find(mac[1]) == mac.npos;
}

std::optional<Ipv4> parseIpv4(std::string_view text) {
  in_addr parsed{};
  if (text.find('\0') != std::string_view::npos ||
      inet_pton(AF_INET, std::string(text).c_str(), &parsed) != 1) {
    return std::nullopt;
  }
  return ntohl(parsed.s_addr);
}

std::string ipv4Text(Ipv4 address) {
  return fmt::format("{}.{}.{}.{}", address >> 24U, (address >> 16U) & 255U, (address >> 8U) & 255U,
                     address & 255U);
}

Ipv4Range subnetAround(Ipv4 address, int prefixLength) {
  const auto hostBits = static_cast<Ipv4>((std::uint64_t{1} << (32 - prefixLength)) - 1);
  return {address & ~hostBits, address | hostBits};
}

}  // namespace rackform
