#include <algorithm>
#include <cctype>

#include "providers/sim/bmc/call.hpp"

namespace rackform::sim {
namespace {

constexpr std::size_t kMaxAccounts = 15;

std::vector<std::string> roleNames() {
  return {"Administrator", "Operator", "ReadOnly"};
}

Reply getAccountService(const Call& call) {
  const Profile& profile = call.machine.profile();
  return resource(call, "AccountService.v1_15_0",
                  {{"ServiceEnabled", true},
                   {"AccountLockoutDuration", kLockoutWindow.count()},
                   {"AccountLockoutThreshold", profile.lockoutThreshold},
                   {"HTTPBasicAuth", "Enabled"},
                   {"MaxPasswordLength", profile.maxPassword},
                   {"MinPasswordLength", profile.minPassword},
                   {"Accounts", linkTo("AccountService/Accounts")},
                   {"Roles", linkTo("AccountService/Roles")}});
}

Reply listRoles(const Call& call) {
  return collection(call, "Role", roleNames());
}

Reply getRole(const Call& call) {
  requireFound(call, std::ranges::count(roleNames(), call.ids[0]) == 1);
  return resource(call, "Role.v1_2_2", {{"RoleId", call.ids[0]}, {"IsPredefined", true}});
}

Reply listAccounts(const Call& call) {
  std::vector<std::string> ids;
  for (const auto& account : call.machine.state().accounts) ids.push_back(account.id);
  return collection(call, "ManagerAccount", ids);
}

std::size_t accountIndex(const Call& call) {
  const auto& accounts = call.machine.state().accounts;
  const auto account = std::ranges::find(accounts, call.ids[0], &Account::id);
  requireFound(call, account != accounts.end());
  return static_cast<std::size_t>(account - accounts.begin());
}

Reply getAccount(const Call& call) {
  const Account& account = call.machine.state().accounts[accountIndex(call)];
  return resource(call, "ManagerAccount.v1_7_0",
                  {{"Name", "User Account"},
                   {"UserName", account.name},
                   {"Password", nullptr},
                   {"RoleId", account.role},
                   {"Enabled", account.enabled},
                   {"Locked", call.machine.now() < account.lockedUntil},
                   {"PasswordChangeRequired", account.mustChangePassword},
                   {"AccountTypes", jsonArray({"HostConsole", "IPMI", "Redfish", "WebUI"})},
                   {"Links", {{"Role", linkTo("AccountService/Roles/" + account.role)}}}});
}

std::string acceptedPassword(const Call& call, const std::string& password) {
  const Profile& profile = call.machine.profile();
  if (password.size() < profile.minPassword || password.size() > profile.maxPassword) {
    throw badProperty("Password", "PropertyValueFormatError", password);
  }
  return call.machine.passwordDigest(password);
}

std::string freeAccountNumber(const std::vector<Account>& accounts, int first) {
  for (int number = first;; ++number) {
    std::string id = std::to_string(number);
    if (std::ranges::count(accounts, id, &Account::id) == 0) return id;
  }
}

Reply createAccount(const Call& call) {
  allowOnly(call.body, {"UserName", "Password", "RoleId", "Enabled"});
  const auto& accounts = call.machine.state().accounts;
  const std::string name = requiredText(call.body, "UserName");
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-' || c == '.';
  };
  if (name.empty() || !std::ranges::all_of(name, plain)) {
    throw badProperty("UserName", "PropertyValueFormatError", name);
  }
  if (std::ranges::count(accounts, name, &Account::name) != 0) {
    throw badProperty("UserName", "ResourceAlreadyExists", name);
  }
  if (accounts.size() >= kMaxAccounts) {
    throw refusal(400, "CreateLimitReachedForResource", "No account slot is free.");
  }
  const Account account{
      .id = call.machine.profile().openBmc
                ? name
                : freeAccountNumber(accounts, call.machine.profile().ami ? 2 : 1),
      .name = name,
      .passwordDigest = acceptedPassword(call, requiredText(call.body, "Password")),
      .role = choiceIn(call.body, "RoleId", roleNames()).value_or("ReadOnly"),
      .enabled = flagIn(call.body, "Enabled").value_or(true)};
  call.machine.edit().accounts.push_back(account);
  const json::array created(1, message("Created", "The account exists now.", {}, "OK"));
  return {.status = 201,
          .body = {{"@Message.ExtendedInfo", created}},
          .headers = {{"Location", uriOf(call.path + '/' + account.id)}}};
}

Reply patchAccount(const Call& call) {
  const std::size_t index = accountIndex(call);
  Account account = call.machine.state().accounts[index];
  allowOnly(call.body, {"Password", "RoleId", "Enabled", "Locked"});
  const auto password = textIn(call.body, "Password");
  const bool onlyPassword = password && call.body.as_object().size() == 1;
  if (!onlyPassword && (call.user->role != "Administrator" || call.user->mustChangePassword)) {
    throw forbidden();
  }
  if (password) {
    account.passwordDigest = acceptedPassword(call, *password);
    account.mustChangePassword = false;
  }
  account.role = choiceIn(call.body, "RoleId", roleNames()).value_or(account.role);
  account.enabled = flagIn(call.body, "Enabled").value_or(account.enabled);
  if (const auto locked = flagIn(call.body, "Locked")) {
    if (*locked) throw badProperty("Locked", "PropertyValueNotInList", "true");
    account.lockedUntil = {};
    account.failuresInARow = 0;
  }
  call.machine.edit().accounts[index] = account;
  if (password) call.access.closeAllOf(account.id, call.request.header("x-auth-token"));
  return success();
}

Reply deleteAccount(const Call& call) {
  accountIndex(call);
  if (call.ids[0] == call.user->id) {
    throw refusal(405, "ResourceCannotBeDeleted", "An account cannot delete itself.");
  }
  std::erase_if(call.machine.edit().accounts,
                [&](const Account& account) { return account.id == call.ids[0]; });
  call.access.closeAllOf(call.ids[0], {});
  return success();
}

}  // namespace

Routes accountRoutes() {
  return {{"GET", "AccountService", getAccountService},
          {"GET", "AccountService/Roles", listRoles},
          {"GET", "AccountService/Roles/*", getRole},
          {"GET", "AccountService/Accounts", listAccounts},
          {"POST", "AccountService/Accounts", createAccount},
          {"GET", "AccountService/Accounts/*", getAccount},
          {"PATCH", "AccountService/Accounts/*", patchAccount},
          {"DELETE", "AccountService/Accounts/*", deleteAccount}};
}

}  // namespace rackform::sim
