#pragma once

// What the handlers of Redfish resources take and give, and the pieces that their bodies share.
// Paths here leave out "/redfish/v1/".

#include <exception>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/json.hpp"
#include "providers/sim/bmc/access.hpp"
#include "providers/sim/bmc/machine.hpp"
#include "providers/sim/http/endpoint.hpp"

namespace rackform::sim {

inline constexpr std::uint64_t kMaxImageBytes = 209'715'200;

struct Reply {
  int status = 200;
  json::object body;  // Not sent if empty.
  Headers headers;
};

/// Thrown by a handler that has changed nothing.
struct Refusal : std::exception {
  explicit Refusal(Reply answer) : reply(std::move(answer)) {}
  Reply reply;
};

struct Call {
  Machine& machine;
  Access& access;
  const Request& request;
  std::optional<Account> user;
  std::string path;
  std::vector<std::string> ids;  // The segments that the route's stars matched.
  json::value body;
};

struct Route {
  std::string_view method;
  std::string_view pattern;
  Reply (*handler)(const Call&);
};

using Routes = std::vector<Route>;

Routes serviceRoutes();
Routes accountRoutes();
Routes systemRoutes();
Routes bootRoutes();
Routes chassisRoutes();
Routes sensorRoutes();
Routes managerRoutes();
Routes updateRoutes();
Routes taskRoutes();
Routes controlRoutes();
Routes logRoutes();
// These take precedence on such a device.
Routes shelfRoutes();
Routes coolingRoutes();

/// Whether the resource at the call's path, a system or a chassis, has the identify LED.
bool hasIndicator(const Call& call);
void addIndicator(const Call& call, json::object& body);
Reply patchIndicator(const Call& call);

std::string uriOf(std::string_view path);
json::object linkTo(std::string_view path);
json::array linksTo(const std::vector<std::string>& paths);
json::object healthStatus(std::string_view health = "OK");
std::string redfishTime(Time time);
std::string uuidOf(const Machine& machine, std::string_view part);

/// `type` is such as "Bios.v1_2_0". The ID, and the name unless `fields` has one, end the path.
Reply resource(const Call& call, std::string_view type, const json::object& fields);
/// Leaves out the HMC's members while it is down.
Reply collection(const Call& call, std::string_view memberType,
                 const std::vector<std::string>& ids);

/// An action that lists its reset types in the ActionInfo at `info`, or inline, as the BMC does.
json::object resetAction(const Call& call, std::string_view action, std::string_view info,
                         const std::vector<std::string>& types);
Reply resetActionInfo(const Call& call, const std::vector<std::string>& types);
/// The body's ResetType, refused unless it is one of `types`.
std::string resetType(const Call& call, const std::vector<std::string>& types);

/// An `id` without a dot is in the Base registry.
json::object message(const std::string& id, const std::string& text,
                     const std::vector<std::string>& arguments = {},
                     std::string_view severity = "Critical");
json::object passwordChangeMessage(const Account& account);
Reply success();
Refusal refusal(int status, const std::string& id, const std::string& text,
                const std::vector<std::string>& arguments = {});
Refusal unauthorized(const Call& call);
Refusal forbidden();
/// A 400 that annotates the property and, as in bmcweb, has no "error" member.
Refusal badProperty(const std::string& name, const std::string& id, const std::string& value);
/// Refuses with 404 unless `found`.
void requireFound(const Call& call, bool found);

/// Refuses anything but an object whose members all have one of these names.
void allowOnly(JsonView object, std::initializer_list<std::string_view> names);
// Each is empty if the member is missing, and refuses one of another type.
std::optional<std::string> textIn(JsonView object, const std::string& name);
std::optional<bool> flagIn(JsonView object, const std::string& name);
std::optional<std::vector<std::string>> textsIn(JsonView object, const std::string& name);
std::optional<std::string> choiceIn(JsonView object, const std::string& name,
                                    const std::vector<std::string>& choices);
std::string requiredText(JsonView object, const std::string& name);

}  // namespace rackform::sim
