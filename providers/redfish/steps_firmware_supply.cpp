// Flashing one supply of a LiteOn shelf. There is no task: the supply shows its own progress.

#include <fmt/format.h>

#include "engine/base/text.hpp"
#include "engine/domain/versions.hpp"
#include "providers/redfish/make_steps.hpp"
#include "providers/redfish/read_flash.hpp"
#include "providers/redfish/read_settings.hpp"
#include "providers/redfish/steps_firmware_push.hpp"

namespace rackform::redfish {
namespace {

constexpr Duration kLongestSupplyFlash = std::chrono::minutes(30);
constexpr Duration kSupplyShowsProgressWithin = std::chrono::minutes(2);

struct PowerUnit {
  std::string id;  // In the inventory.
  std::string version;
  std::string status;
  std::int64_t percent = 0;
  bool current = false;

  bool flashing() const { return percent > 0 && percent < 100; }
};

PowerUnit readPowerUnit(const Call& call) {
  const json::value body =
      call.bmc.get(powerUnitsUri(call.bmc) + "/powerdevice" + call.argument("supply"));
  const JsonView unit = body;
  const Values versions = withPrefix(call.step.arguments, kSet);
  const auto& [id, wanted] = *versions.begin();
  const auto version = deviceText(unit["Version"]);
  return {id, version, deviceText(unit["status"]), unit["updateProgress"].integer().value_or(0),
          sameVersion(wanted, version)};
}

Report checkSupplyFlash(const Call& call) {
  if (call.finished()) return Report::done();
  const PowerUnit unit = readPowerUnit(call);
  if (!call.fresh()) {
    if (unit.percent > 0 || unit.current) return call.keepPolling();
    if (std::min(call.sinceFirstLook(), call.sinceStart()) >= kSupplyShowsProgressWithin)
      return Report::ready({}, "the upload did not arrive");
    return Report::waiting(std::chrono::seconds(10), "looking for an upload whose answer was lost");
  }
  if (unit.current) return Report::done("it already runs this version");
  const auto inventory = readFirmware(call.bmc);
  if (auto moved = call.movedOn(kWas + unit.id, "firmware." + unit.id, valueOf(inventory, unit.id)))
    return *moved;
  if (auto refusal = refuseUnfitBundle(call, inventory)) return *refusal;
  return call.readyIfSafe(call.bmc.equipment(), {}, "the upload does not arrive");
}

Report startSupplyFlash(const Call& call) {
  auto request = rawUploadRequest(call, powerUnitsUri(call.bmc) + "/Actions/UpdateService/");
  request.headers.emplace_back("LiteonPowerDeviceId", call.argument("supply"));
  const Reply reply = call.bmc.session().send(request);
  if (!reply.ok()) return Report::failed("the upload was refused with " + reply.describe());
  const auto result = deviceText(JsonView(reply.body)["Result"]);
  if (lowercase(result) != "success")
    return Report::failed("the upload was answered with the result '" + result + "'");
  return call.keepPolling();
}

Report pollSupplyFlash(const Call& call) {
  PowerUnit unit;
  try {
    unit = readPowerUnit(call);
  } catch (const Unreachable&) {
    throw;
  } catch (const PasswordChangeRequired&) {
    throw;
  } catch (const Error& error) {
    throw Unreachable(error.what(), {});  // A refused read says nothing about the flash.
  }
  if (!unit.flashing() && unit.current) return Report::done();
  const auto status = lowercase(unit.status);
  const bool broken = !unit.flashing() && (status == "critical" || status.starts_with("fail"));
  if (broken || call.sinceStart() >= kLongestSupplyFlash) {
    return Report::failed(fmt::format("after {}, {} is still {}, at {}% and with the status {}",
                                      formatDuration(call.sinceStart()), unit.id, unit.version,
                                      unit.percent, unit.status));
  }
  return call.keepPolling(fmt::format("{}%", unit.percent));
}

}  // namespace

const Verb kSupplyFlashVerb{checkSupplyFlash, startSupplyFlash, pollSupplyFlash};

}  // namespace rackform::redfish
