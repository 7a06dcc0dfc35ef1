// The BMC's own settings: its password, its other accounts, and NTP.

#include <algorithm>

#include "engine/base/text.hpp"
#include "providers/redfish/read_settings.hpp"
#include "providers/redfish/steps.hpp"

namespace rackform::redfish {
namespace {

Report checkPassword(const Call& call) {
  Session& session = call.bmc.session();
  // Only a new login proves a password.
  if (!call.fresh()) session.logout();
  if (session.credential() == Credential::Declared) return Report::done();
  const auto credential = credentialName(session.credential());
  if (auto moved = call.movedOn("credential", "the password that works", credential)) return *moved;
  try {
    return call.readyIfSafe(call.bmc.system(), {}, "the " + credential + " password still works");
  } catch (const PasswordChangeRequired&) {
    if (!call.step.expected.contains("serial")) return Report::ready();
    return Report::movedOn("it now demands a new password, and may be another unit");
  }
}

/// Empty if the BMC lists no such account.
std::string ownAccountUri(Bmc& bmc) {
  if (!bmc.session().expiredAccount().empty()) return bmc.session().expiredAccount();
  const auto& username = bmc.intent().access->username;
  try {
    return readAccounts(bmc).byName[username].uri;
  } catch (const PasswordChangeRequired&) {
    // Its demand names no account, and it lists none until that is met.
    if (!bmc.session().expiredAccount().empty()) return bmc.session().expiredAccount();
    return "/redfish/v1/AccountService/Accounts/" + (bmc.isAmi() ? "2" : username);
  }
}

Report startPassword(const Call& call) {
  Bmc& bmc = call.bmc;
  const BmcAccess& access = *bmc.intent().access;
  const auto uri = ownAccountUri(bmc);
  if (uri.empty()) return Report::failed("the BMC lists no account named " + access.username);
  const auto password = bmc.context().secrets.reveal(access.password);

  // Noted first: if the answer is lost, the write has most likely taken.
  const Credential before = bmc.session().credential();
  bmc.session().expectCredential(Credential::Declared);
  try {
    bmc.patch(uri, {{"Password", password}});
  } catch (const Error& error) {
    const auto* silence = dynamic_cast<const Unreachable*>(&error);
    if (silence == nullptr || !silence->details().mayHaveActed)
      bmc.session().expectCredential(before);
    throw;
  }
  return Report::done();
}

/// Null if the site no longer declares it, as may happen to a step that is carried over.
const AccountIntent* declaredAccount(const Call& call) {
  const auto& accounts = call.bmc.intent().accounts;
  const auto found =
      std::ranges::find(accounts, call.argument("username"), &AccountIntent::username);
  return found == accounts.end() ? nullptr : &*found;
}

Report checkAccount(const Call& call) {
  const AccountIntent* declared = declaredAccount(call);
  if (declared == nullptr) return Report::done();
  const AccountState seen = readAccounts(call.bmc).byName[declared->username];
  if (seen.role != declared->role) {
    if (auto moved = call.movedOn("role", "the account's role", seen.role)) return *moved;
  } else if (seen.enabled) {
    Session& session = call.bmc.session();
    const auto works =
        session.accepts(declared->username, call.bmc.context().secrets.reveal(declared->password));
    if (works == true) return Report::done();
    if (!works && !call.fresh()) {
      return Report::waiting(session.budgetOf(declared->username).timeUntilNextTry(),
                             "waiting to try its password without risking a lockout");
    }
  }
  return call.readyIfSafe(call.bmc.system(), {}, "the account is still not as declared");
}

Report startAccount(const Call& call) {
  Bmc& bmc = call.bmc;
  const AccountIntent* declared = declaredAccount(call);
  if (declared == nullptr) return Report::done();
  const Accounts accounts = readAccounts(bmc);
  json::object body{{"Password", bmc.context().secrets.reveal(declared->password)},
                    {"RoleId", declared->role}};
  bmc.session().budgetOf(declared->username).forgetRefusals();
  if (const auto found = accounts.byName.find(declared->username); found != accounts.byName.end()) {
    if (!found->second.enabled) body["Enabled"] = true;
    bmc.patch(found->second.uri, body);
    return Report::done();
  }
  body["UserName"] = declared->username;
  if (accounts.freeSlot.empty()) {
    const json::value service = bmc.get(bmc.rootLink("AccountService"));
    bmc.post(linkIn(JsonView(service)["Accounts"]), body);
  } else {
    body["Enabled"] = true;
    bmc.patch(accounts.freeSlot, body);
  }
  return Report::done();
}

NtpState requireNtp(Bmc& bmc) {
  auto ntp = readNtp(bmc);
  if (!ntp) throw Error("its BMC has no standard NTP settings");
  return std::move(*ntp);
}

Report checkNtp(const Call& call) {
  const NtpState seen = requireNtp(call.bmc);
  if (seen.matches(split(call.argument("servers"), '\n'))) return Report::done();
  if (auto moved = call.movedOn("servers", "NTP", seen.text())) return *moved;
  return call.readyIfSafe(call.bmc.system(), {}, "NTP still reads " + seen.text());
}

Report startNtp(const Call& call) {
  const auto servers = split(call.argument("servers"), '\n');
  json::object ntp;
  ntp["NTPServers"] = jsonArray(servers);
  if (!servers.empty()) ntp["ProtocolEnabled"] = true;
  call.bmc.patch(requireNtp(call.bmc).uri, {{"NTP", ntp}});
  return Report::done();
}

}  // namespace

const Verb kPasswordVerb{checkPassword, startPassword};
const Verb kAccountVerb{checkAccount, startAccount};
const Verb kNtpVerb{checkNtp, startNtp};

}  // namespace rackform::redfish
