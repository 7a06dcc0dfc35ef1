// The service root and sessions.

#include <algorithm>

#include "providers/sim/bmc/call.hpp"

namespace rackform::sim {
namespace {

Reply getServiceRoot(const Call& call) {
  const Profile& profile = call.machine.profile();
  const bool expands = profile.expands && !call.machine.has(Trap::NoExpand);
  json::object expand{
      {"ExpandAll", expands}, {"Levels", expands}, {"Links", expands}, {"NoLinks", expands}};
  if (expands) expand["MaxLevels"] = 6;
  Reply root = resource(call, "ServiceRoot.v1_15_0",
                        {{"Id", "RootService"},
                         {"Name", "Root Service"},
                         {"RedfishVersion", "1.17.0"},
                         {"UUID", uuidOf(call.machine, "service")},
                         {"AccountService", linkTo("AccountService")},
                         {"Chassis", linkTo("Chassis")},
                         {"Managers", linkTo("Managers")},
                         {"SessionService", linkTo("SessionService")},
                         {"Links",
                          {{"ManagerProvidingService", linkTo("Managers/" + profile.manager)},
                           {"Sessions", linkTo("SessionService/Sessions")}}},
                         {"ProtocolFeaturesSupported",
                          {{"ExcerptQuery", false},
                           {"ExpandQuery", expand},
                           {"FilterQuery", false},
                           {"OnlyMemberQuery", false},
                           {"SelectQuery", false}}}});
  const Hardware hardware = call.machine.description().hardware;
  if (hardware == Hardware::CoolingUnit) {
    root.body["ThermalEquipment"] = linkTo("ThermalEquipment");
  } else {
    root.body["Tasks"] = linkTo("TaskService");
    root.body["UpdateService"] = linkTo("UpdateService");
  }
  if (hardware == Hardware::PowerShelf) root.body["PowerEquipment"] = linkTo("PowerEquipment");
  if (hardware == Hardware::LiteOnShelf) root.body["RedfishVersion"] = "1.9.0";
  if (isPowerShelf(hardware)) root.body["Links"].as_object().erase("ManagerProvidingService");
  if (!profile.vendor.empty()) root.body["Vendor"] = profile.vendor;
  if (!profile.product.empty()) root.body["Product"] = profile.product;
  if (!profile.system.empty()) root.body["Systems"] = linkTo("Systems");
  if (profile.computeTray) root.body["TelemetryService"] = linkTo("TelemetryService");
  return root;
}

Reply getSessionService(const Call& call) {
  return resource(call, "SessionService.v1_0_2",
                  {{"ServiceEnabled", true},
                   {"SessionTimeout", kSessionTimeout.count()},
                   {"Sessions", linkTo("SessionService/Sessions")}});
}

Reply listSessions(const Call& call) {
  std::vector<std::string> ids;
  for (const auto& session : call.access.sessions()) ids.push_back(session.id);
  return collection(call, "Session", ids);
}

Session sessionOf(const Call& call) {
  const auto& sessions = call.access.sessions();
  const auto session = std::ranges::find(sessions, call.ids[0], &Session::id);
  requireFound(call, session != sessions.end());
  return *session;
}

Reply getSession(const Call& call) {
  const auto& accounts = call.machine.state().accounts;
  const auto owner = std::ranges::find(accounts, sessionOf(call).account, &Account::id);
  requireFound(call, owner != accounts.end());
  return resource(call, "Session.v1_7_0", {{"UserName", owner->name}});
}

Reply logIn(const Call& call) {
  if (call.request.bodySize > Endpoint::kUnscreenedBody) throw unauthorized(call);
  allowOnly(call.body, {"UserName", "Password", "Context"});
  const auto account = call.access.checkPassword(requiredText(call.body, "UserName"),
                                                 requiredText(call.body, "Password"));
  if (!account) throw unauthorized(call);
  const Session session = call.access.open(*account);
  Call created = call;
  created.path += '/' + session.id;
  Reply reply = resource(created, "Session.v1_7_0", {{"UserName", account->name}});
  reply.status = 201;
  reply.headers = {{"Location", uriOf(created.path)}, {"X-Auth-Token", session.token}};
  if (account->mustChangePassword) {
    reply.body["@Message.ExtendedInfo"] = json::array(1, passwordChangeMessage(*account));
  }
  return reply;
}

Reply logOut(const Call& call) {
  const Session session = sessionOf(call);
  if (session.account != call.user->id && call.user->role != "Administrator") throw forbidden();
  call.access.close(session.id);
  return success();
}

}  // namespace

Routes serviceRoutes() {
  return {{"GET", "", getServiceRoot},
          {"GET", "SessionService", getSessionService},
          {"GET", "SessionService/Sessions", listSessions},
          {"POST", "SessionService/Sessions", logIn},
          {"GET", "SessionService/Sessions/*", getSession},
          {"DELETE", "SessionService/Sessions/*", logOut}};
}

}  // namespace rackform::sim
