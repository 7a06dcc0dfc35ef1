#include "tests/unit/clients/loopback_server.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "engine/base/text.hpp"

namespace rackform::testing {
namespace {

sockaddr_in loopbackAddress(int port) {
  return {.sin_family = AF_INET,
          .sin_port = htons(static_cast<std::uint16_t>(port)),
          .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

Received receiveRequest(Wire& wire) {
  std::string bytes;
  const auto more = [&] {
    const std::string chunk = wire.read();
    bytes += chunk;
    return !chunk.empty();
  };
  while (bytes.find("\r\n\r\n") == std::string::npos) {
    if (!more()) return {.head = bytes};
  }
  const std::size_t headSize = bytes.find("\r\n\r\n") + 4;
  const std::string head = bytes.substr(0, headSize);
  const std::string label = "\r\ncontent-length:";
  const auto at = lowercase(head).find(label);
  const std::size_t size = at == std::string::npos ? 0 : std::stoul(head.substr(at + label.size()));
  while (bytes.size() < headSize + size && more()) continue;
  return {head, bytes.substr(headSize), bytes.size() == headSize + size};
}

}  // namespace

std::string Wire::read() {
  std::array<char, 16384> buffer{};
  const long count = tls_ ? SSL_read(tls_.get(), buffer.data(), buffer.size())
                          : ::read(socket_, buffer.data(), buffer.size());
  return {buffer.data(), count > 0 ? static_cast<std::size_t>(count) : 0};
}

bool Wire::write(std::string_view bytes) {
  return (tls_ ? SSL_write(tls_.get(), bytes.data(), static_cast<int>(bytes.size()))
               : ::write(socket_, bytes.data(), bytes.size())) > 0;
}

void Wire::reply(const std::string& body, const std::string& headerLines) {
  write("HTTP/1.1 200 OK\r\n" + headerLines + "Content-Length: " + std::to_string(body.size()) +
        "\r\n\r\n" + body);
}

void Wire::hangUp() {
  if (tls_) SSL_shutdown(tls_.get());
  ::shutdown(socket_, SHUT_RDWR);
}

void Wire::relayTo(int port) {
  const Descriptor socket(::socket(AF_INET, SOCK_STREAM, 0));
  const sockaddr_in address = loopbackAddress(port);
  if (::connect(socket.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address) < 0) {
    throw systemError("cannot reach the server behind the proxy");
  }
  const auto pump = [](Wire& from, Wire& to) {
    for (auto bytes = from.read(); !bytes.empty(); bytes = from.read()) to.write(bytes);
    to.hangUp();
  };
  Wire far(socket.number(), nullptr);
  const std::jthread answers([&] { pump(far, *this); });
  pump(*this, far);
}

LoopbackServer::LoopbackServer(Handler handler, const std::optional<Certificate>& certificate)
    : handler_(std::move(handler)), listener_(::socket(AF_INET, SOCK_STREAM, 0)) {
  std::signal(SIGPIPE, SIG_IGN);
  if (certificate) {
    tls_.reset(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
    present(*certificate);
  }
  sockaddr_in address = loopbackAddress(0);
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (::bind(listener_.number(), generic, size) != 0 || ::listen(listener_.number(), 64) != 0 ||
      ::getsockname(listener_.number(), generic, &size) != 0) {
    throw systemError("cannot listen on loopback");
  }
  port_ = ntohs(address.sin_port);
  acceptor_ = std::thread([this] { acceptAll(); });
}

LoopbackServer::~LoopbackServer() {
  stopListening();
  acceptor_.join();
  for (const Descriptor& socket : sockets_) ::shutdown(socket.number(), SHUT_RDWR);
  for (std::thread& worker : workers_) worker.join();
}

std::string LoopbackServer::origin() const {
  return (tls_ ? "https://127.0.0.1:" : "http://127.0.0.1:") + std::to_string(port_);
}

void LoopbackServer::present(const Certificate& certificate) {
  const std::scoped_lock lock(mutex_);
  SSL_CTX_use_certificate(tls_.get(), certificate.x509.get());
  SSL_CTX_use_PrivateKey(tls_.get(), certificate.key.get());
}

void LoopbackServer::stopListening() {
  ::shutdown(listener_.number(), SHUT_RDWR);
}

std::size_t LoopbackServer::connections() const {
  const std::scoped_lock lock(mutex_);
  return sockets_.size();
}

std::vector<Received> LoopbackServer::requests() const {
  const std::scoped_lock lock(mutex_);
  return requests_;
}

bool LoopbackServer::sawClosed(std::size_t count) const {
  for (int tries = 0; tries < 2000; ++tries) {
    if (const std::scoped_lock lock(mutex_); closed_ >= count) return closed_ == count;
    std::this_thread::sleep_for(Duration(5));
  }
  return false;
}

void LoopbackServer::acceptAll() {
  int socket = -1;
  while ((socket = ::accept(listener_.number(), nullptr, nullptr)) >= 0) {
    const int enabled = 1;
    ::setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &enabled, sizeof enabled);
    const std::scoped_lock lock(mutex_);
    sockets_.emplace_back(socket);
    workers_.emplace_back([this, socket] { serve(socket); });
  }
}

void LoopbackServer::serve(int socket) {
  std::shared_ptr<SSL> tls;
  if (tls_) {
    const std::scoped_lock lock(mutex_);
    tls.reset(SSL_new(tls_.get()), SSL_free);
    SSL_set_fd(tls.get(), socket);
    SSL_set_accept_state(tls.get());
  }
  Wire wire(socket, tls);
  for (Received request = receiveRequest(wire); !request.head.empty();
       request = receiveRequest(wire)) {
    {
      const std::scoped_lock lock(mutex_);
      requests_.push_back(request);
    }
    if (request.complete) handler_(request, wire);
  }
  ::shutdown(socket, SHUT_RDWR);
  const std::scoped_lock lock(mutex_);
  ++closed_;
}

http::TransportError failureOf(http::Client& client, const http::Peer& peer,
                               const http::Request& request) {
  try {
    client.send(peer, request);
  } catch (const http::TransportError& error) {
    return error;
  }
  throw Error("the request got a response");
}

}  // namespace rackform::testing
