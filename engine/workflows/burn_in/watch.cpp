#include "engine/workflows/burn_in/watch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "engine/base/text.hpp"
#include "engine/run/workers.hpp"

namespace rackform::burn_in {
namespace {

/// Long enough for a BMC to restart.
constexpr Duration kLongestBlindness = std::chrono::minutes(3);

std::string pastSiteLimit(const Sensors::Reading& reading, const Watch& watch) {
  const bool heat = reading.kind == Sensors::Reading::Kind::Temperature;
  const auto limit = heat ? watch.maxCelsius : watch.maxWatts;
  if (!reading.value || !limit || *reading.value <= *limit) return {};
  return fmt::format("{0:.0f} {2} is over the site's limit of {1:.0f} {2}", *reading.value, *limit,
                     heat ? "C" : "W");
}

}  // namespace

std::string whyBusy(const HostReader::Host& host) {
  return host.gpuProcesses.empty()
             ? ""
             : "its GPUs are in use, by process " + joined(host.gpuProcesses, ", ");
}

std::optional<Breach> weighReadings(const std::vector<Sensors::Reading>& readings,
                                    const Watch& watch, SensorPeaks& peaks) {
  using Kind = Sensors::Reading::Kind;
  std::optional<Breach> breach;
  for (const auto& reading : readings) {
    if (reading.kind == Kind::Power) peaks.watts = std::max(peaks.watts, reading.value);
    if (reading.kind == Kind::Temperature && reading.value > peaks.celsius) {
      peaks.celsius = reading.value;
      peaks.hottest = printable(reading.name, 100);
    }
    const auto alarm = reading.alarm.empty() ? pastSiteLimit(reading, watch) : reading.alarm;
    const bool leak = reading.kind == Kind::Leak;
    if (alarm.empty() || (breach && !leak)) continue;
    breach = {leak ? Breach::Kind::Leak : Breach::Kind::Limit, reading.name + ": " + alarm};
  }
  return breach;
}

std::map<std::string, Breach> LoadWatch::look(const std::vector<std::string>& trays,
                                              const Environment& environment) {
  const Watch& watch = environment.site.burnIn.watch;
  const Time now = environment.clock.now();
  if (lastLook_ && now < *lastLook_ + watch.interval / 2) return {};
  lastLook_ = now;

  std::map<std::string, Breach> breaches;
  std::mutex mutex;
  forEachInParallel(trays.size(), [&](std::size_t at) {
    const auto& tray = trays[at];
    auto* sensors = environment.providers.capability<Sensors>(tray);
    if (sensors == nullptr) return;
    try {
      const auto readings = sensors->readSensors(tray);
      const std::scoped_lock lock(mutex);
      silentSince_.erase(tray);
      if (auto breach = weighReadings(readings, watch, peaks_[tray])) breaches[tray] = *breach;
    } catch (const Error& error) {
      const std::scoped_lock lock(mutex);
      const Duration silence = now - silentSince_.emplace(tray, now).first->second;
      if (silence < kLongestBlindness) return;
      breaches[tray] = {Breach::Kind::Blind, fmt::format("its sensors could not be read for {}: {}",
                                                         formatDuration(silence), error.what())};
    }
  });
  return breaches;
}

}  // namespace rackform::burn_in
