#pragma once

#include <openssl/types.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "engine/base/files.hpp"
#include "providers/clients/http.hpp"
#include "tests/unit/clients/certificate.hpp"

namespace rackform::testing {

using Failure = http::TransportError::Kind;

/// A request as it came off the wire.
struct Received {
  std::string head;
  std::string body;
  bool complete = false;

  std::string line() const { return head.substr(0, head.find('\r')); }
};

/// The server's end of a connection.
class Wire {
 public:
  Wire(int socket, std::shared_ptr<SSL> tls) : socket_(socket), tls_(std::move(tls)) {}

  /// Empty once the connection has ended.
  std::string read();
  bool write(std::string_view bytes);
  /// A 200 with this body, after any header lines given.
  void reply(const std::string& body, const std::string& headerLines = "");
  /// Closes in good order, with TLS's farewell.
  void hangUp();
  /// Passes bytes to and from another loopback port until either side ends.
  void relayTo(int port);

 private:
  int socket_;
  std::shared_ptr<SSL> tls_;
};

/// An HTTP server on 127.0.0.1 that records what it is sent, and answers as the test tells it to.
class LoopbackServer {
 public:
  using Handler = std::function<void(const Received&, Wire&)>;

  static void replyOk(const Received& /*request*/, Wire& wire) { wire.reply("ok"); }

  explicit LoopbackServer(Handler handler = replyOk,
                          const std::optional<Certificate>& certificate = std::nullopt);
  LoopbackServer(const LoopbackServer&) = delete;
  LoopbackServer& operator=(const LoopbackServer&) = delete;
  ~LoopbackServer();

  int port() const { return port_; }
  std::string origin() const;
  http::Peer peer() const { return {.origin = origin()}; }

  /// For new connections. Sessions from before can still be resumed.
  void present(const Certificate& certificate);
  void stopListening();

  std::size_t connections() const;
  std::vector<Received> requests() const;
  /// Waits a few seconds at most for exactly this many connections to have ended.
  bool sawClosed(std::size_t count) const;

 private:
  void acceptAll();
  void serve(int socket);

  Handler handler_;
  std::shared_ptr<SSL_CTX> tls_;
  Descriptor listener_;
  int port_ = 0;
  mutable std::mutex mutex_;
  std::vector<Descriptor> sockets_;
  std::vector<Received> requests_;
  std::size_t closed_ = 0;
  std::vector<std::thread> workers_;
  std::thread acceptor_;
};

/// The error that sending must end in.
http::TransportError failureOf(http::Client& client, const http::Peer& peer,
                               const http::Request& request);

}  // namespace rackform::testing
