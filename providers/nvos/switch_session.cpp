#include "providers/nvos/switch_session.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <set>
#include <utility>

#include "engine/base/text.hpp"

namespace rackform::nvos {
namespace {

constexpr const char* kCredentialNote = "nvos.credential";  // Which password worked last.
constexpr const char* kRefusalsNote = "nvos.refusals";      // Their times, since the last login.

}  // namespace

std::string credentialName(Credential credential) {
  return std::array{"declared", "previous", "factory"}.at(static_cast<std::size_t>(credential));
}

SwitchSession::SwitchSession(const Context& context, const Device& device)
    : context_(context),
      device_(device),
      intent_(*context.site.machines.at(device.name).switchOs),
      sshAccess_(std::make_shared<SshAccess>(
          SshAccess{.username = access().username, .timeout = access().timeout})),
      api_(context.http, context.notes, device.name, intent_) {}

void SwitchSession::editNotes(const std::function<void(Values&)>& edit) const {
  context_.notes.editNotes(device_.name, edit);
}

std::optional<SecretRef> SwitchSession::referenceTo(Credential credential) const {
  if (credential == Credential::Declared) return access().password;
  return credential == Credential::Previous ? access().previousPassword : access().factoryPassword;
}

ssh::Target SwitchSession::shellWith(Credential credential) const {
  return {.device = device_.name,
          .host = {{intent_.api.host, intent_.sshPort}, sshAccess_},
          .password = referenceTo(credential),
          .pin = "nvosHostKey"};
}

std::vector<Time> SwitchSession::recentRefusals(const Values& notes) const {
  std::vector<Time> times;
  for (const auto& entry : split(valueOf(notes, kRefusalsNote), ',')) {
    std::int64_t milliseconds = 0;
    std::from_chars(entry.data(), entry.data() + entry.size(), milliseconds);
    const Time time{Duration(milliseconds)};
    if (time > context_.clock.now() - access().lockoutWindow) times.push_back(time);
  }
  return times;
}

void SwitchSession::countRefusal() {
  editNotes([&](Values& notes) {
    std::string entries;
    for (const Time time : recentRefusals(notes)) {
      entries += fmt::format("{},", time.time_since_epoch().count());
    }
    notes[kRefusalsNote] =
        entries + std::to_string(context_.clock.now().time_since_epoch().count());
  });
}

/// The API may refuse an expired password just as it does a wrong one. SSH tells them apart.
std::optional<Login> SwitchSession::tryLogin(Credential credential, const std::string& password) {
  if (credential == Credential::Declared) {
    const auto admission = api_.logIn(password);
    if (admission == NvueClient::Admission::Refused) return std::nullopt;
    return Login{credential, admission == NvueClient::Admission::Forbidden};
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
  const Values before = notes();
  const std::string hint = valueOf(before, kCredentialNote);
  std::vector order{Credential::Declared, Credential::Previous, Credential::Factory};
  std::ranges::stable_partition(order, [&](auto one) { return credentialName(one) == hint; });

  auto refusals = recentRefusals(before);
  std::set<std::string> tried;
  std::string unreadable;
  bool spent = false;
  for (const Credential credential : order) {
    const auto reference = referenceTo(credential);
    if (!reference) continue;
    std::string password;
    try {
      password = context_.secrets.reveal(*reference);
    } catch (const Error& error) {
      if (credential == Credential::Declared) throw Unreachable(error.what(), {.transient = false});
      unreadable += std::string("; ") + error.what();  // It matters only if the others are refused.
      continue;
    }
    if (!tried.insert(password).second ||
        std::ranges::count(refused_, credentialName(credential)) > 0)
      continue;
    spent = refusals.size() >= kMostRefusals;
    if (spent) break;
    if (const auto login = tryLogin(credential, password)) {
      if (!refusals.empty() || credentialName(credential) != hint) {
        editNotes([&](Values& notes) {
          notes.erase(kRefusalsNote);
          notes[kCredentialNote] = credentialName(credential);
        });
      }
      refused_.clear();
      return *login;
    }
    countRefusal();
    refusals.push_back(context_.clock.now());
    refused_.push_back(credentialName(credential));
  }
  const auto refused = std::exchange(refused_, {});

  // One that has just let us in may be starting up, or applying a password, so it is asked again.
  const Time now = context_.clock.now();
  const Duration usualPause = everLoggedIn_ ? std::chrono::minutes(1) : access().lockoutWindow;
  nextTry_ = spent ? refusals.front() + access().lockoutWindow : now + usualPause;
  std::string cause =
      refused.empty() ? counted(refusals.size(), "login") + " have failed"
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

NvueClient& SwitchSession::api() {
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
