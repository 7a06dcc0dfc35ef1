#include "providers/clients/credentials.hpp"

#include <algorithm>
#include <array>

#include "engine/contract/provider.hpp"

namespace rackform {

std::string credentialName(Credential credential) {
  return std::array{"declared", "previous", "factory"}.at(static_cast<std::size_t>(credential));
}

std::optional<SecretRef> referenceTo(Credential credential, const BmcAccess& access) {
  if (credential == Credential::Declared) return access.password;
  return credential == Credential::Previous ? access.previousPassword : access.factoryPassword;
}

Passwords passwordsToTry(const BmcAccess& access, Secrets& secrets, const std::string& hint) {
  Passwords passwords;
  auto& candidates = passwords.candidates;
  for (const auto credential : {Credential::Declared, Credential::Previous, Credential::Factory}) {
    const auto reference = referenceTo(credential, access);
    if (!reference) continue;
    std::string password;
    try {
      password = secrets.reveal(*reference);
    } catch (const Error& error) {
      if (credential == Credential::Declared) throw Unreachable(error.what(), {.transient = false});
      passwords.unreadable += std::string("; ") + error.what();
      continue;
    }
    if (std::ranges::count(candidates, password, &Passwords::Candidate::password) > 0) continue;
    const bool first = credentialName(credential) == hint;
    candidates.insert(first ? candidates.begin() : candidates.end(),
                      {credential, std::move(password)});
  }
  return passwords;
}

}  // namespace rackform
