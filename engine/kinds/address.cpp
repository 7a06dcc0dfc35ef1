#include "engine/kinds/address.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <array>

#include "engine/base/text.hpp"
#include "engine/config/diagnostics.hpp"

namespace rackform::kinds {
namespace {

constexpr auto kNowhere = std::string_view::npos;

bool isDecimal(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == kNowhere;
}

void checkIpv4(const std::string& host, const std::vector<std::string>& parts) {
  for (const auto& part : parts) {
    if (isDecimal(part) && part.size() > 1 && part.starts_with('0')) {
      throw Error(config::inQuotes(host) +
                  " has a leading zero, which some programs read as octal; remove it");
    }
  }
  in_addr parsed{};
  if (inet_pton(AF_INET, host.c_str(), &parsed) != 1) {
    throw Error(config::inQuotes(host) + " is not an IPv4 address: four numbers from 0 to 255");
  }
}

std::string normalIpv6(const std::string& host) {
  std::array<unsigned char, 16> bytes{};
  // "root:secret" ends up here too, so the text is not quoted.
  if (inet_pton(AF_INET6, host.c_str(), bytes.data()) != 1) {
    throw Error("this is neither an IPv6 address nor a host with a port");
  }
  std::array<char, INET6_ADDRSTRLEN> text{};
  const std::string normal = inet_ntop(AF_INET6, bytes.data(), text.data(), text.size());
  const bool mappedIpv4 = normal.starts_with("::ffff:") && normal.find('.') != kNowhere;
  return mappedIpv4 ? normal.substr(normal.rfind(':') + 1) : normal;
}

std::string normalHost(std::string_view typed) {
  std::string host = lowercase(typed);
  if (host.find(':') != kNowhere) return normalIpv6(host);
  if (host.ends_with('.')) host.pop_back();
  if (host.empty()) throw Error("the address has no host");
  const auto labels = split(host + ".", '.');
  // Resolvers read "10.1" and "0x7f.1" as addresses.
  if (isDecimal(labels.back()) || labels.back().starts_with("0x")) {
    checkIpv4(host, labels);
    return host;
  }
  const auto isLabel = [](const std::string& label) {
    return !label.empty() && label.size() <= 63 && !label.starts_with('-') &&
           !label.ends_with('-') &&
           label.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") == kNowhere;
  };
  if (host.size() > 253 || !std::ranges::all_of(labels, isLabel)) {
    throw Error(config::inQuotes(typed) + " is not a host name or an IP address");
  }
  return host;
}

int parsePort(std::string_view text) {
  const int port = isDecimal(text) && text.size() <= 5 ? std::stoi(std::string(text)) : 0;
  if (port < 1 || port > 65535) throw Error("the port must be a number from 1 to 65535");
  return port;
}

/// Removes "scheme://" from the address, if it is there.
std::string takeScheme(std::string_view& address) {
  const auto end = address.find("://");
  if (end == kNowhere) return "";
  auto scheme = lowercase(address.substr(0, end));
  address.remove_prefix(end + 3);
  return scheme;
}

void parseAuthority(std::string_view authority, Endpoint& endpoint) {
  if (authority.ends_with('/')) authority.remove_suffix(1);
  if (authority.find_first_of("/?#") != kNowhere) {
    throw Error("an address has no path; give only the scheme, host and port");
  }
  auto host = authority;
  const auto colon = authority.rfind(':');
  if (colon != kNowhere && (authority.find(':') == colon || authority[colon - 1] == ']')) {
    endpoint.port = parsePort(authority.substr(colon + 1));
    host = authority.substr(0, colon);
  }
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  endpoint.host =
      bracketed ? normalIpv6(std::string(host.substr(1, host.size() - 2))) : normalHost(host);
  if (endpoint.host == "0.0.0.0" || endpoint.host == "::") {
    throw Error(config::inQuotes(endpoint.host) + " is not the address of any one host");
  }
}

}  // namespace

void refuseCredentials(std::string_view address) {
  if (address.find('@') != kNowhere)
    throw Error("an address must not hold a user name or password");
}

Endpoint parseEndpoint(std::string_view address) {
  refuseCredentials(address);
  const auto scheme = takeScheme(address);
  if (!scheme.empty() && scheme != "https" && scheme != "http") {
    throw Error("the scheme must be https or http");
  }
  Endpoint endpoint{.tls = scheme != "http", .port = scheme == "http" ? 80 : 443};
  parseAuthority(address, endpoint);
  return endpoint;
}

SshAddress parseSshAddress(std::string_view address) {
  refuseCredentials(address);
  if (address.find_first_of("/?#") != kNowhere) {
    throw Error("an SSH address is HOST or HOST:PORT, with no scheme or path");
  }
  Endpoint endpoint{.port = SshAddress{}.port};
  parseAuthority(address, endpoint);
  return {std::move(endpoint.host), endpoint.port};
}

std::string addressText(const SshAddress& address) {
  const bool ipv6 = address.host.find(':') != kNowhere;
  return (ipv6 ? "[" + address.host + "]" : address.host) + ":" + std::to_string(address.port);
}

JumpHost parseJumpHost(std::string_view text) {
  const auto at = text.rfind('@');
  if (at == kNowhere) return {"", parseSshAddress(text)};
  const auto user = text.substr(0, at);
  if (user.empty() || user.size() > 64 || user.find_first_of("-.@") == 0 ||
      lowercase(user).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.@") != kNowhere) {
    throw Error("a jump host is [USER@]HOST[:PORT], with a plain user name and no password");
  }
  return {std::string(user), parseSshAddress(text.substr(at + 1))};
}

void checkProxyUrl(std::string_view url) {
  refuseCredentials(url);
  const auto scheme = takeScheme(url);
  if (scheme != "http" && scheme != "https" && scheme != "socks5" && scheme != "socks5h") {
    throw Error("a proxy's URL starts with http://, https://, socks5:// or socks5h://");
  }
  Endpoint unused;
  parseAuthority(url, unused);
}

void checkHost(std::string_view host) {
  refuseCredentials(host);
  normalHost(host);
}

}  // namespace rackform::kinds
