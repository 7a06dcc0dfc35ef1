#include "providers/boot/server.hpp"

#include <fmt/format.h>
#include <sys/socket.h>

#include "providers/boot/attendant.hpp"
#include "providers/clients/http.hpp"

namespace rackform::boot {
namespace {

constexpr Duration kRebindEvery{250};

const BootServer& bootServerOf(const Site& site) {
  if (!site.network.bootServer) {
    throw Error("a NodeImage needs a Network with a bootServer, where nodes reach this machine");
  }
  return *site.network.bootServer;
}

}  // namespace

Server::Server(const Site& site, Ledger& ledger, Shelf& shelf, const Clock& clock, Witness witness)
    : ledger_(ledger),
      address_(bootServerOf(site).listen.empty() ? site.network.bootServer->address
                                                 : site.network.bootServer->listen),
      port_(site.network.bootServer->port),
      service_(site, ledger, shelf, clock, std::move(witness)) {
  ledger_.identity();
  if (!bindHttp()) requireFellow();
  watch_.spawn([this] {
    while (!watch_.dismissed()) {
      takeOver();
      watch_.await(-1, 0, kRebindEvery);
    }
  });
}

bool Server::bindHttp() {
  if (http_) return true;
  auto listener = bindSocket(SOCK_STREAM, address_, port_);
  if (!listener) return false;
  http_ = std::make_unique<HttpServer>(
      std::move(*listener), [this](const Request& request) { return service_.answer(request); });
  return true;
}

bool Server::bindTftp(int port) {
  auto& server = tftp_[port];
  if (server) return true;
  auto socket = bindSocket(SOCK_DGRAM, address_, port);
  if (!socket) return false;
  server = std::make_unique<TftpServer>(
      std::move(*socket), address_,
      [this](const Request& request) { return service_.answerWithIpxe(request); });
  ledger_.share(fmt::format("tftp.{}", port), attendant_.name());
  return true;
}

void Server::requireFellow() {
  const auto origin =
      fmt::format("http://{}:{}", address_ == "0.0.0.0" ? "127.0.0.1" : address_, port_);
  std::string identity;
  try {
    identity =
        http::Client()
            .send({.origin = origin}, {.path = kIdentityPath, .timeout = std::chrono::seconds(10)})
            .body;
  } catch (const http::TransportError&) {
    // It may have ended just now.
  }
  if (identity == ledger_.identity() || bindHttp()) return;
  throw Error(fmt::format(
      "cannot serve boots on {}:{}: another program has that port, or a rackform with another "
      "state; end it, or change the Network's bootServer.port",
      address_, port_));
}

void Server::offer(const NodeImage& image) {
  if (image.boot != NetworkBoot::Pxe || image.tftpPort == 0) return;
  const std::scoped_lock lock(mutex_);
  try {
    if (bindTftp(image.tftpPort) ||
        Attendant::isPresent(ledger_.shared(fmt::format("tftp.{}", image.tftpPort)))) {
      return;
    }
    throw Error(fmt::format("another program has UDP port {} on {}", image.tftpPort, address_));
  } catch (const Error& error) {
    throw Error(fmt::format("the image {} boots by PXE, which needs TFTP, but {}", image.name,
                            error.what()));
  }
}

bool Server::takeOver() {
  const std::scoped_lock lock(mutex_);
  try {
    bindHttp();
    for (const auto& entry : tftp_) bindTftp(entry.first);
  } catch (const std::exception&) {
    // The address may come back. If it does not, the nodes time out and say how far they came.
  }
  return http_ != nullptr;
}

}  // namespace rackform::boot
