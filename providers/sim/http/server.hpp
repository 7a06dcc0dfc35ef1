#pragma once

#include <memory>
#include <string>

#include "engine/base/clock.hpp"
#include "providers/sim/http/certificate.hpp"
#include "providers/sim/http/endpoint.hpp"
#include "providers/sim/simulator.hpp"

namespace rackform::sim {

/// The IP address that `host` stands for. Throws Error unless it is on loopback.
std::string loopbackAddress(const std::string& host);

/// Serves many endpoints, each on its own socket, from one thread.
class HttpServer {
 public:
  /// `clock` turns an endpoint's latency into a real delay.
  explicit HttpServer(const Clock& clock);
  ~HttpServer();
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;

  /// Returns the port, which the system picks if the address has 0. `endpoint` outlives the server.
  int listen(const Address& address, const CertificateFiles& certificate, Endpoint& endpoint);

  /// Returns after stop(), or SIGINT or SIGTERM at any time since construction.
  void run();
  /// May be called from any thread.
  void stop();

 private:
  struct Sockets;
  std::unique_ptr<Sockets> sockets_;
};

}  // namespace rackform::sim
