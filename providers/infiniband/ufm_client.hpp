#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string>

#include "providers/clients/http.hpp"
#include "providers/infiniband/subnet_manager.hpp"

namespace rackform::infiniband {

/// UFM's REST API. Paths leave out the prefix. Any thread may call. Members throw Unreachable if
/// there is no usable answer, and Error with UFM's words if it refuses.
class UfmClient {
 public:
  explicit UfmClient(const Context& context);

  std::string get(const std::string& path);
  /// Left out if it has no such thing.
  std::optional<std::string> find(const std::string& path);
  void post(const std::string& path, std::string body);
  /// False if it has no such thing, or no such request.
  bool remove(const std::string& path);

  void disconnect();

 private:
  /// Pins the certificate, if none is yet, before any secret is sent.
  http::Peer trustedPeer();
  std::string authorization() const;
  Unreachable refusal() const;
  http::Response exchange(const http::Peer& peer, http::Request request);
  http::Response send(const char* method, const std::string& path, std::string body = {});
  std::string describe(const char* method, const std::string& path,
                       const http::Response& response) const;

  const Context& context_;
  const InfiniBandIntent::Ufm& ufm_;
  const ApiIntent& api_;
  http::Client http_;
  std::mutex mutex_;
  http::Peer peer_;
  std::atomic<bool> refused_ = false;  // A login is not tried twice, so as not to lock the account.
};

}  // namespace rackform::infiniband
