#include "engine/workflows/burn_in/basis.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/digest.hpp"
#include "engine/run/observe.hpp"

namespace rackform::burn_in {
namespace {

constexpr const char* kBios = "bios";

bool toldByMachine(const std::string& key) {
  return key == "serial" || key == kBios || key == kThresholds || key.starts_with("firmware.");
}

std::string describeChange(const std::string& key, const std::string& from, const std::string& to) {
  if (key == kBios) return "its BIOS settings have changed";
  if (key == kThresholds) return "the catalog's figures for its GPUs have changed";
  return fmt::format("{} has changed from {} to {}", key, from.empty() ? "nothing" : from,
                     to.empty() ? "nothing" : to);
}

}  // namespace

std::string thresholdsOf(const Device& tray, const Site& site) {
  const GpuModel* model = site.catalog.findGpu(tray.gpuModel);
  return model == nullptr ? "none" : model->digest;
}

Values readMachineBasis(const Device& tray, const std::vector<Resource>& resources,
                        const Environment& environment) {
  Values basis{{kThresholds, thresholdsOf(tray, environment.site)}};
  for (const auto& resource : resources) {
    if (resource.device != tray.name || resource.hosted) continue;
    const Observation seen = observeOnce(resource, Provider::Depth::Everything, environment);
    if (seen.state != Observation::State::Present) {
      throw Unreachable(seen.reason, {.retryAfter = seen.retryAfter, .remedy = seen.remedy});
    }
    const Facts& facts = seen.facts;
    if (!facts.serial.empty()) basis["serial"] = facts.serial;
    for (const auto& [id, version] : facts.firmware) basis["firmware." + id] = version;
    Sha256 settings;
    for (const auto& [name, value] : facts.bios) settings.add(name + '\0' + value + '\0');
    if (!facts.bios.empty()) basis[kBios] = settings.finish().substr(0, 12);
  }
  return basis;
}

bool mayBeBooting(const std::string& tray, const Environment& environment) {
  constexpr int kLatestSteps = 20;
  return std::ranges::any_of(environment.store.history(tray, kLatestSteps),
                             [&](const auto& record) {
                               return record.writes > 0 && !record.step.cancellable &&
                                      environment.clock.now() < record.updatedAt + kLongestBoot;
                             });
}

std::string whatChanged(const Values& then, const Values& now, bool withHost) {
  std::vector<std::string> keys{"serial"};  // It explains any other difference.
  for (const Values* basis : {&then, &now}) {
    for (const auto& entry : *basis) keys.push_back(entry.first);
  }
  for (const auto& key : keys) {
    if (!withHost && !toldByMachine(key)) continue;
    if (valueOf(then, key) != valueOf(now, key)) {
      return describeChange(key, valueOf(then, key), valueOf(now, key));
    }
  }
  return {};
}

bool isAnotherUnit(const Quarantine& quarantine, const std::string& serial) {
  return !quarantine.serial.empty() && !serial.empty() && quarantine.serial != serial;
}

}  // namespace rackform::burn_in
