#include "providers/redfish/session.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "engine/base/text.hpp"
#include "engine/contract/provider.hpp"

namespace rackform::redfish {
namespace {

constexpr const char* kRootPath = "/redfish/v1/";
constexpr const char* kStandardSessions = "/redfish/v1/SessionService/Sessions";
/// Which of the site's passwords worked last, by name.
constexpr const char* kCredentialNote = "credential";

std::string accountToChange(const Reply& reply) {
  const auto arguments = reply.message("PasswordChangeRequired")["MessageArgs"].texts();
  return arguments.empty() ? "" : arguments.front();
}

/// Declared, previous, factory, and then each once more. One that worked before goes first, and
/// gets its second try before the rest have used up the budget.
std::vector<Passwords::Candidate> eachTwice(const std::vector<Passwords::Candidate>& once,
                                            const std::string& hint) {
  auto order = once;
  order.insert(order.end(), once.begin(), once.end());
  if (hint.empty() && once.back().credential == Credential::Factory) {
    std::reverse(order.begin() + std::ssize(once), order.end());  // A new tray is the likelier.
  }
  if (once.size() == 3 && credentialName(once[0].credential) == hint) std::swap(order[2], order[3]);
  return order;
}

}  // namespace

Session::Session(const Context& context, const Device& device, const BmcAccess& access)
    : context_(context), device_(device), access_(access), link_(context, device, access) {}

LoginBudget Session::budgetOf(const std::string& username) const {
  return {context_.notes, context_.clock, device_.name, username, access_.lockoutWindow};
}

JsonView Session::root() {
  if (!login_) open();
  return *root_;  // NOLINT(bugprone-unchecked-optional-access): open() reads it.
}

Credential Session::credential() {
  if (!login_) open();
  return credential_;
}

void Session::open() {
  const std::string hint = context_.notes.notes(device_.name)[kCredentialNote];
  const auto [candidates, unreadable] = passwordsToTry(access_, context_.secrets, hint);

  // It carries no secret, so it also pins the certificate and shows that the BMC is up.
  Reply root = link_.send({.path = kRootPath});
  if (!root.ok() && root.status() != 401) {
    throw Unreachable(fmt::format("GET {} answered {}", kRootPath, root.describe()), {});
  }
  root_.emplace(std::move(root.body));

  LoginBudget budget = budgetOf(access_.username);
  std::vector<std::string> refused;
  std::set<Credential> considered;
  bool spent = false;
  for (const auto& [credential, password] : eachTwice(candidates, hint)) {
    const auto name = credentialName(credential);
    // One that an earlier run saw refused takes only its second place in the order.
    const bool secondTry = !considered.insert(credential).second;
    if (budget.refusals(password) < (secondTry ? LoginBudget::kMostRefusals : 1)) {
      if (!budget.reserve()) {
        spent = spent || budget.refusals(password) == 0;
        continue;
      }
      login_ = tryLogin(access_.username, password, budget, proven_ && credential == credential_);
    }
    if (login_) {
      credential_ = credential;
      proven_ = true;
      expiredAccount_ = login_->expiredAccount;
      if (name != hint) rememberCredential(name);
      if (!root.ok()) root_.emplace(sendAs(*login_, {.path = kRootPath}).body);
      return;
    }
    if (std::ranges::count(refused, name) == 0) refused.push_back(name);
  }
  if (std::ranges::count(refused, hint) > 0) rememberCredential({});
  const auto pause = budget.timeUntilNextTry();
  const auto cause = refused.empty()
                         ? "three logins have failed"
                         : "the BMC refused the " + joined(refused, " and the ") + " password";
  const Time next = std::chrono::ceil<std::chrono::minutes>(context_.clock.now() + pause);
  throw Unreachable(
      fmt::format(
          "cannot log in as {}: {}{}; so as not to lock the account, {} not tried again before {}",
          access_.username, cause, unreadable, spent ? "a login is" : "a refused password is",
          formatTime(next)),
      {.transient = spent, .retryAfter = spent ? std::optional(pause) : std::nullopt});
}

void Session::rememberCredential(const std::string& hint) {
  context_.notes.editNotes(device_.name, [&](Values& notes) { notes[kCredentialNote] = hint; });
}

void Session::expectCredential(Credential credential) {
  proven_ = false;
  budgetOf(access_.username).forgetRefusals();
  rememberCredential(credentialName(credential));
}

/// Settles a reservation. A login whose answer is lost counts as failed, unless it is `trusted`.
std::optional<Session::Login> Session::tryLogin(const std::string& username,
                                                const std::string& password, LoginBudget& budget,
                                                bool trusted) {
  std::optional<Login> login;
  try {
    login = requestLogin(username, password);
  } catch (const Unreachable& error) {
    auto details = error.details();
    if (trusted || !details.mayHaveActed) budget.refund();
    details.mayHaveActed = false;  // Whatever became of the login, no write was sent.
    throw Unreachable(error.what(), details);
  }
  if (login) {
    budget.accepted(password);
  } else {
    budget.refused(password);
  }
  return login;
}

std::optional<Session::Login> Session::requestLogin(const std::string& username,
                                                    const std::string& password) {
  const JsonView root = root_ ? JsonView(*root_) : JsonView();
  if (!basicOnly_) {
    const auto sessions = root["Links"]["Sessions"]["@odata.id"].view();
    const Reply reply = link_.send(
        {.method = "POST",
         .path = link_.pathOf(sessions.empty() ? kStandardSessions : sessions),
         .body = json::serialize(json::object{{"UserName", username}, {"Password", password}})});
    if (const auto token = reply.response.header("x-auth-token"); reply.ok() && !token.empty()) {
      auto uri = reply.response.header("location");
      if (uri.empty()) uri = JsonView(reply.body)["@odata.id"].text();
      return Login{{"X-Auth-Token", token}, std::move(uri), accountToChange(reply)};
    }
    const int status = reply.status();
    basicOnly_ = reply.ok() || status == 404 || status == 405 || status == 501 ||
                 reply.message("PasswordChangeRequired").exists();
    if (!basicOnly_) return std::nullopt;
  }
  Login login{{"Authorization", http::basicAuthorization(username, password)}};
  const auto probe = root[root["Systems"].exists() ? "Systems" : "Chassis"]["@odata.id"].view();
  const Reply reply = sendAs(login, {.path = link_.pathOf(probe.empty() ? kRootPath : probe)});
  if (reply.status() == 401) return std::nullopt;
  login.expiredAccount = accountToChange(reply);
  return login;
}

Reply Session::sendAs(const Login& login, http::Request request) {
  request.headers.push_back(login.header);
  return link_.send(std::move(request));
}

Reply Session::send(const http::Request& request) {
  // A 401 may be a stray one, so the token gets a second try before it is given up. With Basic
  // authentication each 401 is a failed login, and only open() may risk another.
  for (int tries = 1;; ++tries) {
    if (!login_) open();
    Reply reply = sendAs(login_.value_or(Login{}), request);
    if (reply.status() == 403 && reply.message("PasswordChangeRequired").exists()) {
      expiredAccount_ = accountToChange(reply);
      throw PasswordChangeRequired();
    }
    if (reply.status() != 401) return reply;
    if (basicOnly_) budgetOf(access_.username).reserve();
    if (basicOnly_ || tries % 2 == 0) logout();
    if (tries == (basicOnly_ ? 2 : 4)) {
      throw Unreachable(
          fmt::format("{} {} answered 401 to a fresh login", request.method, request.path), {});
    }
  }
}

std::optional<bool> Session::accepts(const std::string& username, const std::string& password) {
  if (!login_) open();
  LoginBudget budget = budgetOf(username);
  for (int tries = budget.refusals(password); tries < LoginBudget::kMostRefusals; ++tries) {
    if (!budget.reserve()) return std::nullopt;
    if (const auto login = tryLogin(username, password, budget, false)) {
      close(*login);
      return true;
    }
  }
  return false;
}

void Session::close(const Login& login) {
  if (login.uri.empty()) return;
  // Twice if need be: a stray 401 or a reset connection would leave the session open.
  for (int tries = 0; tries < 2; ++tries) {
    try {
      if (sendAs(login, {.method = "DELETE", .path = link_.ownPathOf(login.uri)}).status() != 401)
        return;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it lapses when it has been idle.
    }
  }
}

void Session::logout() {
  if (const auto login = std::exchange(login_, std::nullopt)) close(*login);
}

}  // namespace rackform::redfish
