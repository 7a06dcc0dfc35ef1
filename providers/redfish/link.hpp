#pragma once

#include <string>
#include <string_view>

#include "engine/base/json.hpp"
#include "engine/contract/provider.hpp"
#include "engine/contract/secrets.hpp"
#include "engine/contract/site.hpp"
#include "engine/contract/store.hpp"
#include "providers/clients/http.hpp"

namespace rackform::redfish {

/// What every BMC of one command shares.
struct Context {
  const Site& site;
  http::Client& http;
  Secrets& secrets;
  Notes& notes;
  const Clock& clock;
  double timeScale = 1;  // Speeds up uploads, which the network paces in real time.
};

struct Reply {
  http::Response response;  // Without its body.
  json::value body;         // Null if there was none, or if an error's was not JSON.

  int status() const { return response.status; }
  bool ok() const { return status() / 100 == 2; }
  /// The message whose ID ends in `name`, whatever its registry's version; empty if there is none.
  JsonView message(std::string_view name) const;
  /// "400: The property X is unknown."
  std::string describe() const;
};

/// The BMC is there, but one of its resources answers with a 5xx other than "busy".
class ServerFault : public Unreachable {
 public:
  using Unreachable::Unreachable;
};

/// Text from a device, trimmed, bounded and fit to show.
std::string deviceText(JsonView value);

/// A finite number, which some devices send as text.
std::optional<double> deviceNumber(JsonView value);

/// The wire to one BMC: trust, deadlines, redirects and JSON. It knows nothing of logins.
class Link {
 public:
  Link(const Context& context, const Device& device, const BmcAccess& access);

  /// Throws Unreachable if no reply came, or if it says "not now" (429, 5xx), or is not JSON.
  Reply send(http::Request request);

  /// The path of a URI that the BMC gave. Throws Unreachable if it leads to another host.
  std::string pathOf(std::string_view uri) const;

  /// The same for a session or a task that this BMC has just made. It may give these under a name
  /// of its own, as behind NAT, so the host is dropped.
  std::string ownPathOf(std::string_view uri) const;

  /// Limits the real time and the bytes that the requests from now on may take together.
  void beginReading();
  void disconnect();

 private:
  http::Response exchange(const http::Request& request);
  void pinCertificate(const std::string& fingerprint);

  const Context& context_;
  const Device& device_;
  const BmcAccess& access_;
  http::Peer peer_;
  bool trustKnown_ = false;
  bool notesRead_ = false;
  bool resetsConnections_ = false;
  Time deadline_;
  std::size_t bytesLeft_ = 0;
};

}  // namespace rackform::redfish
