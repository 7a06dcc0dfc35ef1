#include "providers/sim/bmc/access.hpp"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <algorithm>

#include "engine/base/digest.hpp"

namespace rackform::sim {
namespace {

constexpr std::size_t kPromisedFailures = 3;
constexpr int kFirstStrayUse = 5;
constexpr int kUsesBetweenStrays = 41;

std::string decodedBase64(std::string_view text) {
  const std::vector<unsigned char> encoded(text.begin(), text.end());
  std::vector<unsigned char> bytes(encoded.size() + 1);
  const int size = EVP_DecodeBlock(bytes.data(), encoded.data(), static_cast<int>(encoded.size()));
  std::string decoded(bytes.begin(), bytes.begin() + std::max(size, 0));
  while (decoded.ends_with('\0')) decoded.pop_back();
  return decoded;
}

}  // namespace

std::optional<Account> Access::identify(const Request& request) {
  if (const auto token = request.header("x-auth-token"); !token.empty()) {
    sessions();
    const auto session = std::ranges::find(sessions_, token, &Session::token);
    if (session == sessions_.end()) return std::nullopt;
    session->lastUse = machine_.now();
    if (machine_.has(Trap::Stray401) && ++tokenUses_ % kUsesBetweenStrays == kFirstStrayUse) {
      return std::nullopt;
    }
    const auto& accounts = machine_.state().accounts;
    const auto account = std::ranges::find(accounts, session->account, &Account::id);
    if (account == accounts.end() || !account->enabled) return std::nullopt;
    return *account;
  }
  constexpr std::string_view kScheme = "Basic ";
  const auto authorization = request.header("authorization");
  if (!authorization.starts_with(kScheme)) return std::nullopt;
  const std::string pair = decodedBase64(authorization.substr(kScheme.size()));
  const auto colon = pair.find(':');
  if (colon == std::string::npos) return std::nullopt;
  return checkPassword(pair.substr(0, colon), pair.substr(colon + 1));
}

std::optional<Account> Access::checkPassword(const std::string& name, const std::string& password) {
  const auto& accounts = machine_.state().accounts;
  const auto account = std::ranges::find(accounts, name, &Account::name);
  if (account == accounts.end()) {
    machine_.note("login-failed", {{"account", name}});
    return std::nullopt;
  }
  const auto index = static_cast<std::size_t>(account - accounts.begin());
  const bool correct = account->passwordDigest == machine_.passwordDigest(password) &&
                       !(machine_.has(Trap::WrongPassword) && index == 0);
  if (!correct || !account->enabled || machine_.now() < account->lockedUntil) {
    countFailure(machine_.edit().accounts[index]);
    return std::nullopt;
  }
  if (machine_.has(Trap::Stray401) && !std::exchange(strayedAtLogin_, true)) {
    machine_.note("login-failed", {{"account", name}, {"stray", true}});
    return std::nullopt;
  }
  if (account->failuresInARow > 0) machine_.edit().accounts[index].failuresInARow = 0;
  return *account;
}

const Session& Access::open(const Account& account) {
  sessions();
  machine_.note("login", {{"account", account.name}});
  return sessions_.emplace_back(Session{randomHex(5), randomHex(10), account.id, machine_.now()});
}

void Access::close(const std::string& id) {
  std::erase_if(sessions_, [&](const Session& session) { return session.id == id; });
  machine_.note("logout");
}

void Access::closeAllOf(const std::string& account, std::string_view exceptToken) {
  std::erase_if(sessions_, [&](const Session& session) {
    return session.account == account && session.token != exceptToken;
  });
}

const std::vector<Session>& Access::sessions() {
  std::erase_if(sessions_, [&](const Session& session) {
    return session.lastUse < machine_.state().bmcStart ||
           machine_.now() - session.lastUse >= kSessionTimeout;
  });
  return sessions_;
}

void Access::countFailure(Account& account) {
  const Time now = machine_.now();
  machine_.note("login-failed", {{"account", account.name}});
  std::erase_if(account.failures, [&](Time failure) { return now - failure >= kLockoutWindow; });
  account.failures.push_back(now);
  if (account.failures.size() > kPromisedFailures) {
    machine_.violation(fmt::format("more than three failed logins of {} in 600 s", account.name));
  }
  account.failuresInARow =
      std::min(account.failuresInARow + 1, static_cast<int>(account.failures.size()));
  if (account.failuresInARow >= machine_.profile().lockoutThreshold && now >= account.lockedUntil) {
    account.lockedUntil = now + kLockoutWindow;
    machine_.violation(fmt::format("account {} is locked out", account.name));
  }
}

}  // namespace rackform::sim
