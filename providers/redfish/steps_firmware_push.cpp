#include "providers/redfish/steps_firmware_push.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/text.hpp"
#include "providers/clients/artifacts.hpp"
#include "providers/redfish/diff_machine.hpp"
#include "providers/redfish/equipment.hpp"
#include "providers/redfish/firmware_fit.hpp"
#include "providers/redfish/make_steps.hpp"
#include "providers/redfish/read_flash.hpp"

namespace rackform::redfish {
namespace {

constexpr Duration kLongestUpload = std::chrono::minutes(15);

const Bundle& bundleToSend(const Call& call) {
  return bundleOf(call.bmc.context().site, call.step);
}

http::Part imagePart(const Call& call, const char* name) {
  const Bundle& bundle = bundleToSend(call);
  return {name, "application/octet-stream", {}, obtain(bundle.artifact()), bundle.sha256};
}

/// The image is the last of the parts.
http::Request pacedUpload(const Call& call, const std::string& uri, std::vector<http::Part> parts) {
  const RolloutPolicy& policy = call.bmc.context().site.rollout;
  const auto bytes = static_cast<std::int64_t>(file_size(parts.back().file));
  const auto rate = std::max<std::int64_t>(1, policy.uploadBytesPerSecond / policy.parallelUploads);
  return {.method = "POST",
          .path = call.bmc.session().link().pathOf(uri),
          .parts = std::move(parts),
          .timeout = kLongestUpload + std::chrono::seconds(bytes / rate),
          .maxBytesPerSecond =
              static_cast<std::int64_t>(static_cast<double>(rate) * call.bmc.context().timeScale)};
}

std::vector<http::Part> formParts(const Call& call) {
  json::object parameters;
  parameters["Targets"] = jsonArray(split(call.argument("targets"), '\n'));
  if (!call.argument("force").empty()) parameters["ForceUpdate"] = true;
  std::vector<http::Part> parts{
      {"UpdateParameters", "application/json", json::serialize(parameters)}};
  json::object oem;
  for (const auto& [key, value] : withPrefix(call.step.arguments, kOemParameter)) oem[key] = value;
  if (!oem.empty()) parts.push_back({"OemParameters", "application/json", json::serialize(oem)});
  parts.push_back(imagePart(call, "UpdateFile"));
  return parts;
}

struct ServiceSetting {
  std::string pointer;  // A JSON pointer into the update service.
  json::value value;
};

const json::value* settingIn(JsonView service, const std::string& pointer) {
  for (const auto& key : split(pointer.substr(1), '/')) service = service[key];
  return service.value();
}

/// Only those that the service shows, since others would be refused.
std::vector<ServiceSetting> settingsBeforeUpload(const Call& call, JsonView service) {
  std::vector<ServiceSetting> settings;
  // A shelf's default is OnReset, which leaves the image waiting for a reset that never comes.
  if (!call.argument("push").empty())
    settings.push_back({"/HttpPushUriOptions/HttpPushUriApplyTime/ApplyTime", "Immediate"});
  // AMI goes by this, even for a multipart push.
  if (call.bmc.isAmi())
    settings.push_back({"/HttpPushUriOptions/ForceUpdate", !call.argument("force").empty()});
  // Without these, AMI's new image starts with no address, no accounts and another certificate.
  const auto imageType = call.argument(std::string(kOemParameter) + "ImageType");
  if (imageType == "BMC" || imageType == "HPM") {
    for (const char* kept : {"Authentication", "IPMI", "Network", "NTP", "REDFISH", "SSH", "WEB"})
      settings.push_back(
          {fmt::format("/Oem/AMIUpdateService/PreserveConfiguration/{}", kept), true});
  }
  std::erase_if(settings, [&](const auto& one) { return !settingIn(service, one.pointer); });
  return settings;
}

const ServiceSetting* firstUnset(const std::vector<ServiceSetting>& settings, JsonView service) {
  const auto found = std::ranges::find_if(settings, [&](const ServiceSetting& one) {
    const auto* shown = settingIn(service, one.pointer);
    return shown == nullptr || *shown != one.value;
  });
  return found == settings.end() ? nullptr : &*found;
}

}  // namespace

std::optional<Report> refuseUnfitBundle(const Call& call, const Values& inventory) {
  Bmc& bmc = call.bmc;
  const Bundle& bundle = bundleToSend(call);
  // The plan has not seen the header of a bundle that was fetched since.
  if (const auto header = readPackageHeader(obtain(bundle.artifact()))) {
    const Package package = packageFor(bundle.role, *header);
    const auto why = whyWrongModel(package, bmc.device(),
                                   outdatedBy(withPrefix(call.step.arguments, kSet), inventory),
                                   readSkus(bmc, package, inventory));
    if (!why.empty())
      return Report::ended({Outcome::Blocked, wrongModelText(bundle, why), Remedy::Explain});
  }
  if (bmc.device().role != Role::PowerShelf || !flashesSupplies(bundle.role)) return std::nullopt;
  const Equipment shelf = readShelf(bmc, bmc.equipment());
  if (!lacksASupply(shelf.readings)) return std::nullopt;
  return Report::ended({Outcome::Blocked,
                        "its supplies are not flashed until all of them work: " +
                            (shelf.fault.empty() ? joined(shelf.notices, "; ") : shelf.fault),
                        Remedy::Apply});
}

void prepareUpdateService(const Call& call, JsonView service) {
  const auto settings = settingsBeforeUpload(call, service);
  if (firstUnset(settings, service) == nullptr) return;
  json::value patch = json::object();
  for (const auto& [pointer, value] : settings) {
    json::value* place = &patch;
    for (const auto& key : split(pointer.substr(1), '/'))
      place = &(place->is_object() ? place->as_object() : place->emplace_object())[key];
    *place = value;
  }
  const auto uri = call.bmc.rootLink("UpdateService");
  call.bmc.patch(uri, patch.as_object());
  if (const auto* unset = firstUnset(settings, call.bmc.get(uri))) {
    throw Error(fmt::format("its update service does not keep {} = {}, so nothing was uploaded",
                            unset->pointer.substr(1), json::serialize(unset->value)));
  }
}

http::Request rawUploadRequest(const Call& call, const std::string& uri) {
  return pacedUpload(call, uri, {imagePart(call, "")});
}

http::Request uploadRequest(const Call& call, JsonView service) {
  const auto bytes = static_cast<std::int64_t>(file_size(obtain(bundleToSend(call).artifact())));
  if (const auto limit = service["MaxImageSizeBytes"].integer(); limit && bytes > *limit) {
    throw Error(
        fmt::format("the bundle has {} bytes, and its BMC takes at most {}", bytes, *limit));
  }
  const auto push = call.argument("push");
  if (push == kPushToService) return rawUploadRequest(call, call.bmc.rootLink("UpdateService"));
  const auto uri = service[push.empty() ? "MultipartHttpPushUri" : "HttpPushUri"].text();
  if (uri.empty())
    throw Error(fmt::format("its BMC takes no {} upload", push.empty() ? "multipart" : "raw"));
  return push.empty() ? pacedUpload(call, uri, formParts(call)) : rawUploadRequest(call, uri);
}

}  // namespace rackform::redfish
