#include "providers/sim/boot/fetch.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <sys/socket.h>

#include <array>
#include <cctype>
#include <charconv>

#include "engine/base/files.hpp"
#include "engine/base/text.hpp"

namespace rackform::sim {
namespace {

constexpr std::size_t kMostKept = std::size_t{16} << 20U;

std::size_t numberAt(std::string_view text, std::size_t at) {
  std::size_t number = 0;
  if (at < text.size()) std::from_chars(text.data() + at, text.data() + text.size(), number);
  return number;
}

Descriptor connectOnLoopback(const std::string& authority) {
  const auto colon = authority.find(':');
  const auto port = colon == std::string::npos ? 80 : numberAt(authority, colon + 1);
  sockaddr_in peer{.sin_family = AF_INET, .sin_port = htons(static_cast<std::uint16_t>(port))};
  if (!authority.starts_with("127.") ||
      ::inet_pton(AF_INET, authority.substr(0, colon).c_str(), &peer.sin_addr) != 1) {
    return Descriptor();
  }
  Descriptor socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const timeval patience{.tv_sec = 10};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    ::setsockopt(socket.number(), SOL_SOCKET, option, &patience, sizeof patience);
  }
  if (::connect(socket.number(), reinterpret_cast<const sockaddr*>(&peer), sizeof peer) != 0) {
    return Descriptor();
  }
  return socket;
}

}  // namespace

Fetched fetch(const std::string& url, const std::optional<std::string>& form) {
  constexpr std::string_view kScheme = "http://";
  const auto slash = url.find('/', kScheme.size());
  if (!url.starts_with(kScheme) || slash == std::string::npos) return {};
  const std::string authority = url.substr(kScheme.size(), slash - kScheme.size());
  const Descriptor socket = connectOnLoopback(authority);
  const std::string request = fmt::format(
      "{} {} HTTP/1.0\r\nHost: {}\r\nContent-Length: {}\r\n\r\n{}", form ? "POST" : "GET",
      url.substr(slash), authority, form ? form->size() : 0, form.value_or(""));
  if (::send(socket.number(), request.data(), request.size(), MSG_NOSIGNAL) !=
      std::ssize(request)) {
    return {};
  }
  std::string answer;
  std::size_t received = 0;
  std::array<char, 65536> piece{};
  for (ssize_t count = 0; (count = ::recv(socket.number(), piece.data(), piece.size(), 0)) > 0;) {
    received += count;
    if (answer.size() < kMostKept) answer.append(piece.data(), count);
  }
  const auto end = answer.find("\r\n\r\n");
  if (end == std::string::npos) return {};
  constexpr std::string_view kLength = "\r\ncontent-length: ";
  const std::string head = lowercase(answer.substr(0, end));
  if (const auto length = head.find(kLength);
      length != std::string::npos &&
      numberAt(head, length + kLength.size()) != received - end - 4) {
    return {};
  }
  return {static_cast<int>(numberAt(head, head.find(' ') + 1)), answer.substr(end + 4)};
}

std::string formOf(const std::string& name, const std::string& value) {
  std::string form = name + "=";
  for (const unsigned char c : value) {
    form += std::isalnum(c) != 0 ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  return form;
}

}  // namespace rackform::sim
