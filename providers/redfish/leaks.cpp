#include "providers/redfish/leaks.hpp"

#include <algorithm>

#include "engine/base/text.hpp"

namespace rackform::redfish {
namespace {

constexpr const char* kSwitchLeakChassis = "MGX_BMC_0";
constexpr const char* kSwitchAggregate =
    "/ThermalSubsystem/LeakDetection/LeakDetectors/leakage_aggr";

/// From a LeakDetector, or from the excerpt of one.
LeakDetector detectorFrom(JsonView resource) {
  auto name = deviceText(resource["Id"]);
  if (name.empty()) name = lastSegment(resource["DataSourceUri"].view());
  if (name.empty()) name = deviceText(resource["DeviceName"]);
  const auto state = deviceText(resource["DetectorState"]);
  return {name, state.empty() ? "nothing" : state};
}

/// A detector may be listed twice, and then the worse reading stands.
void addDetector(std::vector<LeakDetector>& detectors, JsonView resource) {
  LeakDetector detector = detectorFrom(resource);
  const auto known = std::ranges::find(detectors, detector.name, &LeakDetector::name);
  if (known == detectors.end()) {
    detectors.push_back(std::move(detector));
  } else if (known->dry() || detector.wet()) {
    *known = std::move(detector);
  }
}

std::vector<LeakDetector> readCoolingDetectors(Bmc& bmc) {
  std::vector<LeakDetector> detectors;
  const auto addListedIn = [&](JsonView parent) {
    const auto members = bmc.members(linkIn(parent["LeakDetectors"]), "DetectorState");
    if (!members) return;
    for (const auto& member : *members) addDetector(detectors, member);
  };
  const json::value unit = bmc.equipment();
  const auto detection = bmc.find(linkIn(JsonView(unit)["LeakDetection"])).value_or(nullptr);
  for (const JsonView group : JsonView(detection)["LeakDetectorGroups"].items()) {
    for (const auto& excerpt : group["Detectors"].items()) addDetector(detectors, excerpt);
  }
  addListedIn(detection);
  const auto& chassis = JsonView(unit)["Links"]["Chassis"].items();
  if (detectors.empty() && !chassis.empty())
    addListedIn(bmc.find(linkIn(chassis.front())).value_or(nullptr));
  return detectors;
}

}  // namespace

std::string leakChassisUri(Bmc& bmc) {
  const Builder* layout = bmc.layout();
  if (layout != nullptr && !layout->leakChassis.empty()) return bmc.chassisUri(layout->leakChassis);
  return bmc.device().role == Role::Switch ? bmc.chassisUri(kSwitchLeakChassis) : "";
}

std::vector<LeakDetector> readLeakDetectors(Bmc& bmc, bool brief) {
  if (bmc.device().role == Role::Cooling) return readCoolingDetectors(bmc);
  if (bmc.device().role == Role::PowerShelf) return {};
  const auto chassis = leakChassisUri(bmc);
  if (brief && bmc.device().role == Role::Switch && !chassis.empty()) {
    const auto aggregate = detectorFrom(bmc.find(chassis + kSwitchAggregate).value_or(nullptr));
    if (aggregate.dry()) return {aggregate};
  }
  const auto members =
      bmc.membersBelow(chassis, {"ThermalSubsystem", "LeakDetection", "LeakDetectors"},
                       "DetectorState")
          .value_or(std::vector<json::value>{});
  std::vector<LeakDetector> detectors;
  detectors.reserve(members.size());
  for (const auto& member : members) detectors.push_back(detectorFrom(member));
  return detectors;
}

std::string leaksAmong(const std::vector<LeakDetector>& detectors) {
  std::vector<std::string> leaks;
  for (const auto& detector : detectors) {
    if (detector.wet()) leaks.push_back(detector.name + " reads " + detector.state);
  }
  return joined(leaks, ", ");
}

}  // namespace rackform::redfish
