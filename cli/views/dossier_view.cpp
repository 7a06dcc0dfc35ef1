#include "cli/views/dossier_view.hpp"

#include <array>

#include "cli/views/output.hpp"
#include "engine/base/text.hpp"
#include "engine/contract/enum_names.hpp"
#include "engine/contract/step_json.hpp"
#include "engine/workflows/status.hpp"

namespace rackform::cli {
namespace {

std::string dossierFile(json::object document) {
  document["formatVersion"] = kJsonFormat;
  return prettyJson(document);
}

}  // namespace

std::string identityText(const Device& device, const floor::Sight& sight, Workspace& workspace) {
  const Facts& facts = sight.facts;
  const int slot = floor::slotOf(device, workspace.site().inventory);
  json::object readings;
  for (const auto& [name, value] : facts.readings) readings[name] = value;
  const auto serial =
      facts.serial.empty() ? serialOf(device, workspace.store().notes(device.name)) : facts.serial;
  return dossierFile({{"name", device.name},
                      {"role", nameOf(device.role)},
                      {"rack", textOrNull(device.rack)},
                      {"slot", slot > 0 ? json::value(slot) : nullptr},
                      {"collectedAt", formatTime(workspace.now())},
                      {"collectedBy", "rackform " RACKFORM_VERSION},
                      {"simulated", workspace.simulated()},
                      {"reachable", !sight.unread},
                      {"vendor", textOrNull(facts.vendor)},
                      {"model", textOrNull(facts.model)},
                      {"serial", textOrNull(serial)},
                      {"declaredSerial", textOrNull(device.serial)},
                      {"bmcMac", textOrNull(device.bmcMac)},
                      {"hostMac", textOrNull(device.hostMac)},
                      {"power", textOrNull(facts.power ? enumName(*facts.power) : "")},
                      {"bootStage", textOrNull(facts.bootStage)},
                      {"leak", textOrNull(facts.leak)},
                      {"readings", std::move(readings)},
                      {"firmware", valuesToJson(facts.firmware)}});
}

std::string sensorsText(const std::vector<Sensors::Reading>& readings) {
  constexpr std::array kKinds{"celsius", "watts", "leak"};
  json::array sensors;
  for (const auto& [kind, name, value, alarm] : readings) {
    sensors.emplace_back(json::object{{"name", name},
                                      {"kind", kKinds.at(static_cast<std::size_t>(kind))},
                                      {"value", value ? json::value(*value) : nullptr},
                                      {"alarm", textOrNull(alarm)}});
  }
  return dossierFile({{"sensors", std::move(sensors)}});
}

std::string standingText(const Device& device, Workspace& workspace) {
  const DeviceStatus status =
      statusOf({&device}, workspace.site(), workspace.store(), workspace.simulated()).front();
  return dossierFile(
      {{"phase", enumName(status.phase)},
       {"reason", status.reason},
       {"since", textOrNull(status.since == Time{} ? "" : formatTime(status.since))}});
}

std::string historyText(const Device& device, Store& store) {
  constexpr int kMostSteps = 2000;
  json::array steps;
  for (const auto& record : store.history(device.name, kMostSteps)) {
    const bool ended = record.state == StepRecord::State::Ended;
    steps.emplace_back(json::object{{"startedAt", formatTime(record.startedAt)},
                                    {"updatedAt", formatTime(record.updatedAt)},
                                    {"summary", record.step.summary},
                                    {"writes", record.writes},
                                    {"result", ended ? enumName(record.verdict.outcome) : "open"},
                                    {"reason", record.verdict.reason}});
  }
  return dossierFile({{"history", std::move(steps)}});
}

}  // namespace rackform::cli
