#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/contract/site.hpp"
#include "providers/clients/credentials.hpp"
#include "providers/clients/login_budget.hpp"
#include "providers/clients/nvue_client.hpp"
#include "providers/clients/ssh.hpp"

namespace rackform::nvos {

/// What the sessions of one site share.
struct Context {
  const Site& site;
  Secrets& secrets;
  Notes& notes;
  const Clock& clock;
  http::Client& http;
  ssh::Client& ssh;
};

struct Login {
  Credential credential = Credential::Declared;
  bool expired = false;  // NVOS lets it do nothing but choose another.
};

/// The two ways into one switch's NVOS, for one thread at a time. Logging in changes nothing.
class SwitchSession {
 public:
  SwitchSession(const Context& context, const Device& device);

  const Context& context() const { return context_; }
  const Device& device() const { return device_; }
  const BmcAccess& access() const { return *intent_.access; }
  Values notes() const { return context_.notes.notes(device_.name); }
  void editNotes(const std::function<void(Values&)>& edit) const;

  /// Finds out which of the site's passwords works, unless that is known. Throws Unreachable.
  const Login& login();
  /// The password may have changed, or the system restarted. Closes the connections.
  void forgetLogin();
  /// Has the next login, in any run, begin with this password.
  void expect(Credential credential) const;
  void countRefusal() { budget_.reserve(); }

  // These log in if need be.
  nvue::Client& api();
  ssh::Target shell();
  process::Result run(const std::vector<std::string>& arguments, Duration patience = {});
  /// Differs from one boot to the next.
  std::string bootId();

 private:
  ssh::Target shellWith(Credential credential) const;
  Login findLogin();
  std::optional<Login> tryLogin(Credential credential, const std::string& password);

  const Context& context_;
  const Device& device_;
  const SwitchOsIntent& intent_;
  std::shared_ptr<const SshAccess> sshAccess_;
  nvue::Client api_;
  LoginBudget budget_;
  std::optional<Login> login_;
  bool everLoggedIn_ = false;
  /// In a search that has not ended, so that one that SSH cuts short costs no further refusals.
  std::vector<std::string> refused_;
  std::optional<Unreachable> refusal_;  // Repeated, without asking NVOS, until `nextTry_`.
  Time nextTry_;
};

}  // namespace rackform::nvos
