// The firmware inventory, and the two ways to push a bundle.

#include <algorithm>

#include "providers/sim/bmc/call.hpp"
#include "providers/sim/bmc/flash.hpp"
#include "providers/sim/bmc/tasks.hpp"

namespace rackform::sim {
namespace {

/// Empty if it takes no such push.
std::string multipartPath(const Machine& machine) {
  if (isPowerShelf(machine.description().hardware)) return {};
  return machine.profile().ami ? "UpdateService/upload" : "UpdateService/update-multipart";
}

std::string rawPath(const Machine& machine) {
  if (machine.description().hardware == Hardware::LiteOnShelf) return "UpdateService";
  return machine.profile().ami ? "" : "UpdateService/update";
}

Reply getUpdateService(const Call& call) {
  const Machine& machine = call.machine;
  const bool waits = isPowerShelf(machine.description().hardware) && !machine.state().appliesAtOnce;
  Reply service = resource(call, "UpdateService.v1_11_0",
                           {{"ServiceEnabled", true},
                            {"FirmwareInventory", linkTo("UpdateService/FirmwareInventory")},
                            {"MaxImageSizeBytes", kMaxImageBytes},
                            {"Actions", json::object()},
                            {"Status", healthStatus()}});
  if (const auto path = rawPath(machine); !path.empty()) {
    const json::object time{{"ApplyTime", waits ? "OnReset" : "Immediate"}};
    service.body["HttpPushUri"] = uriOf(path);
    service.body["HttpPushUriOptions"] = json::object{{"HttpPushUriApplyTime", time}};
  }
  if (const auto path = multipartPath(machine); !path.empty()) {
    service.body["MultipartHttpPushUri"] = uriOf(path);
    service.body["MultipartHttpPushUri@Redfish.OperationApplyTimeSupport"] =
        json::object{{"SupportedValues", jsonArray({"Immediate"})}};
  }
  return service;
}

Reply patchUpdateService(const Call& call) {
  allowOnly(call.body, {"HttpPushUriOptions"});
  const JsonView options = JsonView(call.body)["HttpPushUriOptions"];
  allowOnly(options, {"HttpPushUriApplyTime"});
  const JsonView time = options["HttpPushUriApplyTime"];
  allowOnly(time, {"ApplyTime"});
  if (!isPowerShelf(call.machine.description().hardware)) {
    choiceIn(time, "ApplyTime", {"Immediate"});
  } else if (const auto chosen = choiceIn(time, "ApplyTime", {"Immediate", "OnReset"})) {
    call.machine.edit().appliesAtOnce = chosen == "Immediate";
  }
  return {.status = 204};
}

Reply listFirmware(const Call& call) {
  std::vector<std::string> ids;
  for (const auto& component : call.machine.profile().firmware) ids.push_back(component.id);
  return collection(call, "SoftwareInventory", ids);
}

Reply getFirmware(const Call& call) {
  const Profile& profile = call.machine.profile();
  const auto component = std::ranges::find(profile.firmware, call.ids[0], &Component::id);
  requireFound(call, component != profile.firmware.end());
  Reply image = resource(call, "SoftwareInventory.v1_4_0",
                         {{"Name", "Software Inventory"},
                          {"Description", component->id + " image"},
                          {"Manufacturer", onHmc(component->id) ? "NVIDIA" : profile.vendor},
                          {"Version", call.machine.version(*component)},
                          {"Updateable", true},
                          {"WriteProtected", false},
                          {"Status", healthStatus()}});
  if (!component->softwareId.empty()) image.body["SoftwareId"] = component->softwareId;
  return image;
}

/// No target means everything that the BMC flashes itself.
std::vector<const Component*> targetedComponents(const Machine& machine,
                                                 const std::vector<std::string>& targets) {
  const auto covers = [](const std::string& target, const Component& component) {
    return target == uriOf("UpdateService/FirmwareInventory/" + component.id) ||
           (target == uriOf("Chassis/HGX_Chassis_0") && onHmc(component.id));
  };
  std::vector<const Component*> chosen;
  for (const auto& component : machine.profile().firmware) {
    if (targets.empty() && !onHmc(component.id)) chosen.push_back(&component);
  }
  for (const auto& target : targets) {
    const auto before = chosen.size();
    for (const auto& component : machine.profile().firmware) {
      if (covers(target, component)) chosen.push_back(&component);
    }
    if (chosen.size() == before || onHmc(chosen.front()->id) != onHmc(chosen.back()->id) ||
        (onHmc(chosen.back()->id) && !machine.hmcUp())) {
      throw badProperty("Targets", "PropertyValueFormatError", target);
    }
  }
  return chosen;
}

json::value jsonPart(const Call& call, const std::string& name) {
  const auto& parts = call.request.parts;
  const auto given = std::ranges::find(parts, name, &Part::name);
  json::error_code error;
  json::value parsed = json::parse(given == parts.end() ? "{}" : given->start, error);
  if (error) throw refusal(400, "UnrecognizedRequestBody", name + " is not JSON.");
  return parsed;
}

/// AMI sends an image where its OemParameters say, and takes targets only within that.
std::vector<const Component*> amiComponents(const Call& call, std::vector<std::string> targets) {
  const json::value oem = jsonPart(call, "OemParameters");
  requiredText(oem, "ImageType");
  const bool toHmc = choiceIn(oem, "ImageType", {"BMC", "PLDM"}) == "PLDM";
  if (toHmc) {
    requiredText(oem, "Platform");
    choiceIn(oem, "Platform", {"HGX"});
    if (targets.empty()) targets.push_back(uriOf("Chassis/HGX_Chassis_0"));
  }
  auto chosen = targetedComponents(call.machine, targets);
  if (onHmc(chosen.front()->id) != toHmc) {
    throw badProperty("Targets", "PropertyValueConflict", targets.front());
  }
  return chosen;
}

Reply acceptUpload(const Call& call, const Part& file, JsonView parameters) {
  if (!file.contentType.starts_with("application/octet-stream")) {
    throw refusal(415, "HeaderInvalid", "The image must be application/octet-stream.");
  }
  if (file.size > kMaxImageBytes) throw refusal(413, "PayloadTooLarge", "The image is too large.");
  allowOnly(parameters, {"Targets", "ForceUpdate", "@Redfish.OperationApplyTime", "Oem"});
  choiceIn(parameters, "@Redfish.OperationApplyTime", {"Immediate"});
  const auto targets = textsIn(parameters, "Targets").value_or(std::vector<std::string>());
  // A raw push cannot be forced, and nothing says that a shelf compares versions.
  const bool shelf = isPowerShelf(call.machine.description().hardware);
  const Upload upload{.pushUri = uriOf(call.path),
                      .sha256 = file.sha256,
                      .targets = call.machine.profile().ami
                                     ? amiComponents(call, targets)
                                     : targetedComponents(call.machine, targets),
                      .force = flagIn(parameters, "ForceUpdate").value_or(shelf)};
  if (call.machine.flashing()) {
    throw refusal(400, "Update.1.0.UpdateInProgress", "Another update is running.");
  }
  return taskAccepted(startFlash(call.machine, upload));
}

Reply pushMultipart(const Call& call) {
  requireFound(call, call.path == multipartPath(call.machine));
  const auto& parts = call.request.parts;
  const auto file = std::ranges::find(parts, "UpdateFile", &Part::name);
  if (file == parts.end() || file->size == 0) {
    throw refusal(400, "PropertyMissing", "The part UpdateFile is required.", {"UpdateFile"});
  }
  return acceptUpload(call, *file, jsonPart(call, "UpdateParameters"));
}

Reply pushRaw(const Call& call) {
  if (call.path != rawPath(call.machine)) {
    requireFound(call, call.path == "UpdateService");
    throw refusal(405, "OperationNotAllowed", "POST is not allowed here.");
  }
  const auto& parts = call.request.parts;
  if (parts.size() != 1 || !parts.front().name.empty()) {
    throw refusal(415, "HeaderInvalid", "The body must be application/octet-stream.");
  }
  return acceptUpload(call, parts.front(), {});
}

}  // namespace

Routes updateRoutes() {
  return {{"GET", "UpdateService", getUpdateService},
          {"GET", "UpdateService/FirmwareInventory", listFirmware},
          {"GET", "UpdateService/FirmwareInventory/*", getFirmware},
          {"POST", "UpdateService/update-multipart", pushMultipart},
          {"PATCH", "UpdateService", patchUpdateService},
          {"POST", "UpdateService", pushRaw},
          {"POST", "UpdateService/upload", pushMultipart},
          {"POST", "UpdateService/update", pushRaw}};
}

}  // namespace rackform::sim
