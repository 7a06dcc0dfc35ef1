#include "providers/nvos/switch_session.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "engine/base/text.hpp"

namespace rackform::nvos {
namespace {

constexpr const char* kCredentialNote = "nvos.credential";  // Which password worked last.
constexpr const char* kRefusalsNote = "nvos.refusals";      // Their times, since the last login.
/// NVOS locks an account at the fifth refusal in a row.
constexpr std::size_t kMostRefusals = 4;

}  // namespace

SwitchSession::SwitchSession(const Context& context, const Device& device)
    : context_(context),
      device_(device),
      intent_(*context.site.machines.at(device.name).switchOs),
      sshAccess_(std::make_shared<SshAccess>(
          SshAccess{.username = access().username, .timeout = access().timeout})),
      api_(context.http, context.notes, device.name, intent_.api, access(),
           {.name = "NVOS", .pin = "nvosCertificate"}),
      budget_(context.notes, context.clock, device.name,
              LoginBudget::Limit{kRefusalsNote, kMostRefusals}, access().lockoutWindow) {}

void SwitchSession::editNotes(const std::function<void(Values&)>& edit) const {
  context_.notes.editNotes(device_.name, edit);
}

ssh::Target SwitchSession::shellWith(Credential credential) const {
  return {.device = device_.name,
          .host = {{intent_.api.host, intent_.sshPort}, sshAccess_},
          .password = referenceTo(credential, access()),
          .pin = "nvosHostKey"};
}

/// The API may refuse an expired password just as it does a wrong one. SSH tells them apart.
std::optional<Login> SwitchSession::tryLogin(Credential credential, const std::string& password) {
  if (credential == Credential::Declared) {
    const auto admission = api_.logIn(password);
    if (admission == nvue::Client::Admission::Refused) return std::nullopt;
    return Login{credential, admission == nvue::Client::Admission::Forbidden};
  }
  try {
    const auto result = context_.ssh.run(shellWith(credential), {{"true"}});
    api_.usePassword(password);
    return Login{credential, !result.succeeded()};
  } catch (const ssh::PasswordRefused&) {
    return std::nullopt;
  }
}

Login SwitchSession::findLogin() {
  api_.establishTrust();
  const std::string hint = valueOf(notes(), kCredentialNote);
  const auto [candidates, unreadable] = passwordsToTry(access(), context_.secrets, hint);
  bool spent = false;
  for (const auto& [credential, password] : candidates) {
    const std::string name = credentialName(credential);
    if (std::ranges::count(refused_, name) > 0) continue;
    spent = !budget_.reserve();
    if (spent) break;
    std::optional<Login> login;
    try {
      login = tryLogin(credential, password);
    } catch (const Error&) {
      budget_.refund();
      throw;
    }
    if (login) {
      budget_.renew();
      if (name != hint) expect(credential);
      refused_.clear();
      return *login;
    }
    refused_.push_back(name);
  }
  const auto refused = std::exchange(refused_, {});

  // One that has just let us in may be starting up, or applying a password, so it is asked again.
  const Time now = context_.clock.now();
  const Duration usualPause = everLoggedIn_ ? std::chrono::minutes(1) : access().lockoutWindow;
  nextTry_ = now + (spent ? budget_.timeUntilNextTry() : usualPause);
  std::string cause =
      refused.empty() ? counted(kMostRefusals, "login") + " have failed"
                      : "it refused the " + joined(refused, " and the ") + " password" + unreadable;
  cause += spent ? "; so as not to lock the account, no more is tried before " +
                       formatTime(std::chrono::ceil<std::chrono::minutes>(nextTry_))
                 : "; one that has expired must be given as previousPassword";
  refusal_.emplace(fmt::format("cannot log in to NVOS as {}: {}", access().username, cause),
                   Unreachable::Details{.transient = everLoggedIn_});
  throw Unreachable(*refusal_);
}

const Login& SwitchSession::login() {
  if (login_) return *login_;
  if (refusal_ && context_.clock.now() < nextTry_) throw Unreachable(*refusal_);
  login_ = findLogin();
  everLoggedIn_ = true;
  return *login_;
}

void SwitchSession::forgetLogin() {
  login_.reset();
  api_.disconnect();
  context_.ssh.disconnect(device_.name);
}

void SwitchSession::expect(Credential credential) const {
  editNotes([&](Values& notes) { notes[kCredentialNote] = credentialName(credential); });
}

nvue::Client& SwitchSession::api() {
  if (login().expired) throw Error("NVOS demands a new password before anything else");
  return api_;
}

ssh::Target SwitchSession::shell() {
  return shellWith(login().credential);
}

process::Result SwitchSession::run(const std::vector<std::string>& arguments, Duration patience) {
  auto result = context_.ssh.run(shell(), {arguments, patience});
  if (result.ending == process::Result::Ending::TimedOut) {
    throw Unreachable(arguments.front() + " did not end in time on NVOS", {});
  }
  return result;
}

std::string SwitchSession::bootId() {
  const auto result = run({"cat", "/proc/sys/kernel/random/boot_id"});
  std::string id = printable(trimmed(result.output), 64);
  if (result.succeeded() && !id.empty()) return id;
  throw Unreachable("cannot read NVOS's boot ID: " + printable(trimmed(result.errors), 200), {});
}

}  // namespace rackform::nvos
