#pragma once

// Private to this folder.

#include <curl/curl.h>
#include <openssl/types.h>

#include <chrono>
#include <memory>
#include <string>

#include "providers/clients/http.hpp"

namespace rackform::http {

/// Starts libcurl if need be. The caller owns the handle.
CURL* newCurlHandle();

/// A libcurl handle, which keeps one connection to one peer open between requests.
class Connection {
 public:
  explicit Connection(Peer peer);

  /// The pin plays no part: it is checked before every request, so setting it costs no handshake.
  bool serves(const Peer& peer) const;

  const std::string& origin() const { return peer_.origin; }

  /// Whether the server is unlikely to have dropped the connection, or to be about to.
  bool seemsOpen() const;

  /// Forgets the last request's options, and sets those that every request to the peer needs.
  CURL* prepare();

  /// The SHA-256 of the certificate behind the request in progress; empty without TLS.
  std::string fingerprint();

  void markIdle() { idleSince_ = std::chrono::steady_clock::now(); }

 private:
  Peer peer_;
  std::unique_ptr<CURL, void (*)(CURL*)> handle_;
  std::unique_ptr<X509, void (*)(X509*)> certificate_;  // The last one hashed.
  std::string fingerprint_;
  std::chrono::steady_clock::time_point idleSince_;
};

}  // namespace rackform::http
