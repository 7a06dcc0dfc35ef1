#pragma once

// The passwords that a site names for one account.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/contract/intents.hpp"
#include "engine/contract/secrets.hpp"

namespace rackform {

enum class Credential : std::uint8_t { Declared, Previous, Factory };

/// Notes and saved plans hold these names.
std::string credentialName(Credential credential);

std::optional<SecretRef> referenceTo(Credential credential, const BmcAccess& access);

struct Passwords {
  struct Candidate {
    Credential credential;
    std::string password;
  };

  std::vector<Candidate> candidates;  // No two have the same password.
  std::string unreadable;  // "; why" for each that is left out. It matters only if the rest fail.
};

/// The one that `hint` names, and then declared, previous, factory. Throws Unreachable if the
/// declared one cannot be read.
Passwords passwordsToTry(const BmcAccess& access, Secrets& secrets, const std::string& hint);

}  // namespace rackform
