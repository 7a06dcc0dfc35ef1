#include "providers/sim/bmc/call.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/text.hpp"
#include "providers/sim/seeded.hpp"

namespace rackform::sim {
namespace {

std::string lastSegment(const std::string& path) {
  return path.substr(path.rfind('/') + 1);
}

const json::value* memberOfKind(JsonView object, const std::string& name, json::kind kind) {
  const json::value* member = object[name].value();
  if (member != nullptr && member->kind() != kind) {
    throw badProperty(name, "PropertyValueTypeError", json::serialize(*member));
  }
  return member;
}

}  // namespace

std::string uriOf(std::string_view path) {
  return path.empty() ? "/redfish/v1" : std::string("/redfish/v1/").append(path);
}

json::object linkTo(std::string_view path) {
  return {{"@odata.id", uriOf(path)}};
}

json::array linksTo(const std::vector<std::string>& paths) {
  json::array links;
  for (const auto& path : paths) links.emplace_back(linkTo(path));
  return links;
}

json::object healthStatus(std::string_view health) {
  return {{"Conditions", json::array()},
          {"Health", health},
          {"HealthRollup", health},
          {"State", "Enabled"}};
}

std::string redfishTime(Time time) {
  std::string text = formatTime(time);
  text.pop_back();
  return text + "+00:00";
}

std::string uuidOf(const Machine& machine, std::string_view part) {
  const auto number = seeded(machine.serial(part));
  return fmt::format("{:08x}-0000-4000-8000-0000{:08x}", number >> 32U, number & 0xffffffffU);
}

Reply resource(const Call& call, std::string_view type, const json::object& fields) {
  json::object body{{"@odata.id", uriOf(call.path)},
                    {"@odata.type", fmt::format("#{}.{}", type, type.substr(0, type.find('.')))},
                    {"Id", lastSegment(call.path)},
                    {"Name", lastSegment(call.path)}};
  body.reserve(body.size() + fields.size());
  for (const auto& field : fields) body[field.key()] = field.value();
  return {.body = std::move(body)};
}

Reply collection(const Call& call, std::string_view memberType,
                 const std::vector<std::string>& ids) {
  json::array members;
  for (const auto& id : ids) {
    if (!onHmc(id) || call.machine.hmcUp()) members.emplace_back(linkTo(call.path + '/' + id));
  }
  return {.body = {{"@odata.id", uriOf(call.path)},
                   {"@odata.type", fmt::format("#{0}Collection.{0}Collection", memberType)},
                   {"Name", fmt::format("{} Collection", memberType)},
                   {"Members", members},
                   {"Members@odata.count", members.size()}}};
}

json::object resetAction(const Call& call, std::string_view action, std::string_view info,
                         const std::vector<std::string>& types) {
  json::object entry{{"target", uriOf(fmt::format("{}/Actions/{}", call.path, action))}};
  if (call.machine.profile().openBmc) {
    entry["@Redfish.ActionInfo"] = uriOf(fmt::format("{}/{}", call.path, info));
  } else {
    entry["ResetType@Redfish.AllowableValues"] = jsonArray(types);
  }
  return entry;
}

Reply resetActionInfo(const Call& call, const std::vector<std::string>& types) {
  requireFound(call, call.machine.profile().openBmc);
  json::array parameters;
  parameters.emplace_back(json::object{{"Name", "ResetType"},
                                       {"DataType", "String"},
                                       {"Required", true},
                                       {"AllowableValues", jsonArray(types)}});
  return resource(call, "ActionInfo.v1_1_2", {{"Parameters", parameters}});
}

std::string resetType(const Call& call, const std::vector<std::string>& types) {
  allowOnly(call.body, {"ResetType"});
  std::string type = requiredText(call.body, "ResetType");
  if (std::ranges::find(types, type) == types.end()) {
    throw refusal(400, "ActionParameterValueNotInList", "There is no reset type '" + type + "'.",
                  {type, "ResetType", lastSegment(call.path)});
  }
  return type;
}

json::object message(const std::string& id, const std::string& text,
                     const std::vector<std::string>& arguments, std::string_view severity) {
  // NVIDIA's bmcweb builds its update messages apart from the registries, with the older name.
  const bool ofUpdate = id.find("Update.") != std::string::npos;
  return {{"@odata.type", "#Message.v1_1_1.Message"},
          {"MessageId", id.find('.') == std::string::npos ? "Base.1.18.1." + id : id},
          {"Message", text},
          {"MessageArgs", jsonArray(arguments)},
          {ofUpdate ? "Severity" : "MessageSeverity", severity},
          {"Resolution", "None."}};
}

json::object passwordChangeMessage(const Account& account) {
  const std::string uri = uriOf("AccountService/Accounts/" + account.id);
  return message("PasswordChangeRequired", "PATCH a new Password to " + uri + " first.", {uri});
}

Reply success() {
  return {
      .body = {{"@Message.ExtendedInfo", json::array(1, message("Success", "Done.", {}, "OK"))}}};
}

Refusal refusal(int status, const std::string& id, const std::string& text,
                const std::vector<std::string>& arguments) {
  const json::object detail = message(id, text, arguments);
  const json::object error{{"code", detail.at("MessageId")},
                           {"message", text},
                           {"@Message.ExtendedInfo", json::array(1, detail)}};
  return Refusal({.status = status, .body = {{"error", error}}});
}

Refusal unauthorized(const Call& call) {
  return refusal(401, "ResourceAtUriUnauthorized", "The credentials are missing or not valid.",
                 {uriOf(call.path), "Invalid username or password"});
}

Refusal forbidden() {
  return refusal(403, "InsufficientPrivilege", "This account's role does not allow that.");
}

Refusal badProperty(const std::string& name, const std::string& id, const std::string& value) {
  const auto text = fmt::format("{} cannot take the value '{}'.", name, value);
  const json::array detail(1, message(id, text, {value, name}, "Warning"));
  return Refusal({.status = 400, .body = {{name + "@Message.ExtendedInfo", detail}}});
}

void requireFound(const Call& call, bool found) {
  if (found) return;
  throw refusal(404, "ResourceNotFound", "There is nothing at " + uriOf(call.path) + '.',
                {"", lastSegment(call.path)});
}

void allowOnly(JsonView object, std::initializer_list<std::string_view> names) {
  if (object.value() != nullptr && !object.value()->is_object()) {
    throw refusal(400, "UnrecognizedRequestBody", "An object was expected.");
  }
  for (const auto& member : object.members()) {
    const std::string name = member.key();
    if (std::ranges::find(names, name) == names.end()) {
      throw refusal(400, "PropertyUnknown", name + " cannot be set here.", {name});
    }
  }
}

std::optional<std::string> textIn(JsonView object, const std::string& name) {
  if (memberOfKind(object, name, json::kind::string) == nullptr) return std::nullopt;
  return object[name].text();
}

std::optional<bool> flagIn(JsonView object, const std::string& name) {
  memberOfKind(object, name, json::kind::bool_);
  return object[name].boolean();
}

std::optional<std::vector<std::string>> textsIn(JsonView object, const std::string& name) {
  const json::value* list = memberOfKind(object, name, json::kind::array);
  if (list == nullptr) return std::nullopt;
  auto texts = object[name].texts();
  if (texts.size() != list->get_array().size()) {
    throw badProperty(name, "PropertyValueTypeError", json::serialize(*list));
  }
  return texts;
}

std::optional<std::string> choiceIn(JsonView object, const std::string& name,
                                    const std::vector<std::string>& choices) {
  auto choice = textIn(object, name);
  if (choice && std::ranges::find(choices, *choice) == choices.end()) {
    throw badProperty(name, "PropertyValueNotInList", *choice);
  }
  return choice;
}

std::string requiredText(JsonView object, const std::string& name) {
  auto text = textIn(object, name);
  if (!text) throw refusal(400, "PropertyMissing", name + " is required.", {name});
  return *text;
}

}  // namespace rackform::sim
