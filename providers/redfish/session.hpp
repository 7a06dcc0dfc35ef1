#pragma once

#include <optional>
#include <string>

#include "providers/clients/credentials.hpp"
#include "providers/clients/login_budget.hpp"
#include "providers/redfish/link.hpp"

namespace rackform::redfish {

/// The BMC took the login, but shows nothing until the password is changed.
class PasswordChangeRequired : public Error {
 public:
  PasswordChangeRequired() : Error("the BMC demands a new password before it shows anything") {}
};

/// A login to one BMC, opened when it is first needed and again when it is lost.
class Session {
 public:
  Session(const Context& context, const Device& device, const BmcAccess& access);

  Link& link() { return link_; }
  /// The service root, which is read once for each login.
  JsonView root();

  /// Any other status is returned. Throws Unreachable and PasswordChangeRequired.
  Reply send(const http::Request& request);

  /// Which of the site's passwords let us in.
  Credential credential();
  /// The account that the BMC named when it demanded a new password; empty if it did not.
  const std::string& expiredAccount() const { return expiredAccount_; }
  /// The account's password is about to change: this one is tried first from now on.
  void expectCredential(Credential credential);

  /// Logs in as another user, and out again. Unset if that account has no logins to spare.
  std::optional<bool> accepts(const std::string& username, const std::string& password);
  LoginBudget budgetOf(const std::string& username) const;

  /// Never throws.
  void logout();

 private:
  struct Login {
    std::pair<std::string, std::string> header;
    std::string uri;  // To delete it by; empty with Basic authentication.
    std::string expiredAccount;
  };

  void open();
  void rememberCredential(const std::string& hint);
  std::optional<Login> tryLogin(const std::string& username, const std::string& password,
                                LoginBudget& budget, bool trusted);
  std::optional<Login> requestLogin(const std::string& username, const std::string& password);
  void close(const Login& login);
  Reply sendAs(const Login& login, http::Request request);

  const Context& context_;
  const Device& device_;
  const BmcAccess& access_;
  Link link_;
  std::optional<json::value> root_;
  std::optional<Login> login_;
  Credential credential_ = Credential::Declared;
  bool proven_ = false;  // `credential_` has worked in this process.
  std::string expiredAccount_;
  bool basicOnly_ = false;
};

}  // namespace rackform::redfish
