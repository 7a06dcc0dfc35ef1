#include "providers/boot/tftp_server.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "engine/base/text.hpp"

namespace rackform::boot {
namespace {

enum Opcode : std::uint8_t { kRead = 1, kData = 3, kAck = 4, kError = 5, kOptionAck = 6 };
enum Refusal : std::uint8_t { kNotFound = 1, kAccessViolation = 2, kIllegal = 4 };

constexpr std::size_t kUsualBlock = 512;
constexpr std::size_t kSmallestBlock = 8;
constexpr std::size_t kLargestBlock = 1468;  // One Ethernet frame: firmware may not reassemble.
constexpr int kMostSends = 6;
constexpr Duration kResendPacketAfter = std::chrono::seconds(1);

/// Two bytes, high first. Block numbers wrap.
std::string word(std::uint64_t number) {
  return {static_cast<char>((number >> 8U) & 0xffU), static_cast<char>(number & 0xffU)};
}

void refuseTransfer(int socket, Refusal code, const std::string& why) {
  const std::string packet = word(kError) + word(code) + why + '\0';
  ::send(socket, packet.data(), packet.size(), 0);
}

/// Sends again only when the time is up. To do so for a repeated ACK would double the traffic.
bool deliver(const Crew& crew, int socket, const std::string& packet, std::uint64_t block) {
  using Steady = std::chrono::steady_clock;
  for (int sends = 0; sends < kMostSends && !crew.dismissed(); ++sends) {
    ::send(socket, packet.data(), packet.size(), 0);
    const auto deadline = Steady::now() + kResendPacketAfter;
    while (Steady::now() < deadline &&
           crew.await(socket, POLLIN, std::chrono::ceil<Duration>(deadline - Steady::now()))) {
      std::array<char, 4> head{};
      if (::recv(socket, head.data(), head.size(), 0) != std::ssize(head)) return false;
      const std::string_view answer(head.data(), head.size());
      if (answer == word(kAck) + word(block)) return true;
      if (!answer.starts_with(word(kAck))) return false;
    }
  }
  return false;
}

struct Negotiated {
  std::size_t blockBytes = kUsualBlock;
  std::string accepted;  // The body of an OACK.
};

/// `fields` are the name, the mode, and then pairs of an option and its value.
Negotiated negotiate(const std::vector<std::string>& fields, std::uint64_t fileBytes) {
  Negotiated result;
  for (std::size_t at = 2; at + 1 < fields.size(); at += 2) {
    const std::string option = lowercase(fields[at]);
    const std::string& value = fields[at + 1];
    std::size_t asked = 0;
    std::from_chars(value.data(), value.data() + value.size(), asked);
    if (option == "blksize" && asked >= kSmallestBlock) {
      result.blockBytes = std::min(asked, kLargestBlock);
      result.accepted += option + '\0' + std::to_string(result.blockBytes) + '\0';
    } else if (option == "tsize") {
      result.accepted += option + '\0' + std::to_string(fileBytes) + '\0';
    }
  }
  return result;
}

}  // namespace

TftpServer::TftpServer(Descriptor socket, std::string address, Handler handler)
    : socket_(std::move(socket)), address_(std::move(address)), handler_(std::move(handler)) {
  crew_.spawn([this] { receive(); });
}

void TftpServer::receive() {
  while (!crew_.dismissed()) {
    if (!crew_.await(socket_.number(), POLLIN, std::chrono::hours(1))) continue;
    std::array<char, kUsualBlock> buffer{};
    sockaddr_in peer{};
    socklen_t size = sizeof peer;
    const ssize_t count = ::recvfrom(socket_.number(), buffer.data(), buffer.size(), 0,
                                     reinterpret_cast<sockaddr*>(&peer), &size);
    if (count < 4) continue;
    std::string packet(buffer.data(), count);
    if (packet.starts_with(word(kError))) continue;  // An answer could go back and forth for ever.
    crew_.spawn([this, packet = std::move(packet), peer] { transfer(packet, peer); });
  }
}

void TftpServer::transfer(const std::string& packet, const sockaddr_in& peer) const {
  const auto own = bindSocket(SOCK_DGRAM, address_, 0);
  if (!own || ::connect(own->number(), reinterpret_cast<const sockaddr*>(&peer), sizeof peer) != 0)
    return;
  const int socket = own->number();
  if (!packet.starts_with(word(kRead))) {
    return refuseTransfer(socket, kAccessViolation, "this server is read-only");
  }
  const auto fields = split(std::string_view(packet).substr(2), '\0');
  if (fields.size() < 2 || lowercase(fields[1]) != "octet") {
    return refuseTransfer(socket, kIllegal, "only the mode octet is served");
  }
  const Reply reply = handler_({.path = fields[0].starts_with('/') ? fields[0] : "/" + fields[0],
                                .peer = addressText(peer)});
  if (!reply.file) return refuseTransfer(socket, kNotFound, "no such file");

  const auto [blockBytes, accepted] = negotiate(fields, reply.fileBytes);
  if (!accepted.empty() && !deliver(crew_, socket, word(kOptionAck) + accepted, 0)) return;
  for (std::uint64_t block = 1, offset = 0; offset <= reply.fileBytes;
       ++block, offset += blockBytes) {
    std::string data(std::min<std::uint64_t>(blockBytes, reply.fileBytes - offset), '\0');
    if (::pread(reply.file->number(), data.data(), data.size(), static_cast<off_t>(offset)) !=
        std::ssize(data)) {
      return refuseTransfer(socket, kNotFound, "the file cannot be read");
    }
    if (!deliver(crew_, socket, word(kData) + word(block) + data, block)) return;
  }
  if (reply.fileSent) reply.fileSent();
}

}  // namespace rackform::boot
