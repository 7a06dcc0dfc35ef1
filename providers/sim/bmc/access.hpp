#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "providers/sim/bmc/machine.hpp"
#include "providers/sim/http/endpoint.hpp"

namespace rackform::sim {

inline constexpr std::chrono::seconds kLockoutWindow{600};
inline constexpr std::chrono::seconds kSessionTimeout{1800};

struct Session {
  std::string id;
  std::string token;
  std::string account;  // Its ID.
  Time lastUse;
};

/// Who may speak to a BMC: passwords, lockout and sessions. Sessions are not persisted.
class Access {
 public:
  explicit Access(Machine& machine) : machine_(machine) {}

  /// The account that a request's token or Basic credentials stand for.
  std::optional<Account> identify(const Request& request);
  /// Counts a failure towards the lockout.
  std::optional<Account> checkPassword(const std::string& name, const std::string& password);

  const Session& open(const Account& account);
  void close(const std::string& id);
  void closeAllOf(const std::string& account, std::string_view exceptToken);
  const std::vector<Session>& sessions();

 private:
  void countFailure(Account& account);

  Machine& machine_;
  std::vector<Session> sessions_;
  bool strayedAtLogin_ = false;
  int tokenUses_ = 0;
};

}  // namespace rackform::sim
