#pragma once

// NVUE's REST API, free of what it is used for. Heavy: it deals in JSON.

#include <optional>
#include <string>
#include <string_view>

#include "engine/base/json.hpp"
#include "engine/contract/provider.hpp"
#include "engine/contract/store.hpp"
#include "providers/clients/http.hpp"

namespace rackform::nvue {

/// Nothing takes connections at the address, as while the switch is off or booting.
class NotListening : public Unreachable {
 public:
  explicit NotListening(const std::string& message) : Unreachable(message, {}) {}
};

/// A password that had been proven was refused.
class LoggedOut : public Unreachable {
 public:
  explicit LoggedOut(const std::string& message) : Unreachable(message, {}) {}
};

/// The operating system that serves the API.
struct System {
  std::string name;  // For messages: "NVOS".
  std::string pin;   // The name of its certificate's note, after Notes::kIdentity.
};

/// One switch's API, for one thread at a time. Paths leave out "/nvue_v1". Every member throws
/// Unreachable if there is no usable answer, and Error with the switch's words if it refuses.
class Client {
 public:
  /// The arguments that are references must outlive it, except `api`.
  Client(http::Client& http, Notes& notes, const std::string& device, const Endpoint& api,
         const BmcAccess& access, System system);

  const std::string& systemName() const { return system_.name; }

  /// Sends no secret. Pins the certificate if none is yet, and so must come before the rest.
  void establishTrust();

  enum class Admission : std::uint8_t { Admitted, Refused, Forbidden };
  /// If it is admitted, later requests carry this password.
  Admission logIn(const std::string& password);
  /// For a password that was proven in another way.
  void usePassword(const std::string& password);

  json::value get(const std::string& path);
  /// Empty if this release has no such path.
  std::optional<json::value> find(const std::string& path);
  json::value post(const std::string& path, const json::value& body = nullptr);
  json::value patch(const std::string& path, const json::value& body);
  /// What is not there counts as deleted.
  void remove(const std::string& path);

  void disconnect() { http_.disconnect(peer_); }

 private:
  http::Response exchange(http::Request request, const std::string& authorization);
  http::Response send(const char* method, const std::string& path, const json::value& body);
  std::string describeAnswer(std::string_view method, const std::string& path,
                             const http::Response& response) const;
  json::value acceptedBody(std::string_view method, const std::string& path,
                           const http::Response& response) const;

  http::Client& http_;
  Notes& notes_;
  const std::string& device_;
  const BmcAccess& access_;
  System system_;
  http::Peer peer_;
  bool trusted_;
  std::string authorization_;
};

/// One segment of a path, or one value of a query.
std::string urlEncoded(std::string_view text);

/// The messages in an "issue" of a job or a revision, which may be text, a list or a map.
std::string issueText(JsonView issue);

}  // namespace rackform::nvue
