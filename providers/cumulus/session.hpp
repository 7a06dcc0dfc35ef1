#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/contract/secrets.hpp"
#include "engine/contract/site.hpp"
#include "providers/clients/login_budget.hpp"
#include "providers/clients/nvue_client.hpp"
#include "providers/cumulus/config.hpp"

namespace rackform::cumulus {

/// A revision that rackform has opened and not yet seen to its end. It is kept in the notes, since
/// the switch cannot tell whose a revision is.
struct OwnRevision {
  std::string id;
  std::string before;              // The digest of the configuration that it found.
  std::set<std::string> sessions;  // The ports whose BGP sessions were up.
  Time sentAt;
  Duration rollback{0};
  bool accepted = false;  // The switch answered the request to apply it.
  std::string doubt;      // What last kept it from being confirmed.

  /// By then the switch has applied it, and undone it again.
  Time overBy() const { return sentAt + std::chrono::minutes(10) + rollback; }
};

std::optional<OwnRevision> ownRevisionOf(Notes& notes, const std::string& device);
/// Nothing forgets it.
void noteOwnRevision(Notes& notes, const std::string& device,
                     const std::optional<OwnRevision>& revision);

struct Identity {
  std::string release;
  Dialect dialect = Dialect::From515;
  std::string model;
  std::string serial;
};

/// One switch's API, for one thread at a time. Its own members only read, and throw as
/// nvue::Client's do.
class Session {
 public:
  /// The arguments must outlive it.
  Session(const std::string& device, const ApiIntent& intent, http::Client& http, Secrets& secrets,
          Notes& notes, const Clock& clock);

  /// Logs in if need be.
  nvue::Client& api();
  /// The next request takes a new connection.
  void disconnect() { api_.disconnect(); }
  /// After a password that had worked was refused.
  void forgetLogin();

  /// Pins the serial number, and throws Unreachable if it is another.
  Identity identify();
  /// `revision` is "applied" or "startup".
  Tree config(const char* revision);
  /// The ports whose BGP sessions are established.
  std::set<std::string> sessionsUp();
  /// The addresses behind its management host name, or that address itself.
  std::vector<std::string> addresses() const;

 private:
  void logIn();

  const std::string& device_;
  const ApiIntent& intent_;
  Secrets& secrets_;
  Notes& notes_;
  nvue::Client api_;
  LoginBudget budget_;
  bool loggedIn_ = false;
  std::optional<Unreachable> refusal_;  // Repeated, so that one command costs one failed login.
};

}  // namespace rackform::cumulus
