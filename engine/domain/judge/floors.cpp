#include "engine/domain/judge/floors.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "engine/base/text.hpp"

namespace rackform::judging {
namespace {

constexpr double kPublishedShare = 0.75;
constexpr double kNvlinkShare = 0.45;
constexpr double kHostLinkShare = 0.35;
constexpr double kNetworkAllReduceShare = 0.5;  // Of a tray's ports.
constexpr double kNetworkOtherShare = 0.25;     // Of one GPU's part of them.
constexpr double kPortShare = 0.9;
constexpr double kSlowestPortGbps = 100;
constexpr double kFastestPublishedPortGbps = 400;
constexpr double kSmallestPublishedBytes = 8e9;

double tidied(double value) {
  return std::round(value * 100) / 100;
}

Floor publishedFloor(const PublishedBandwidth& figure) {
  if (figure.floor) {
    return {*figure.floor, figure.gigabytesPerSecond,
            "a floor set for the figure in " + figure.source};
  }
  return {tidied(kPublishedShare * figure.gigabytesPerSecond), figure.gigabytesPerSecond,
          fmt::format("{:g}% of the figure in {}", 100 * kPublishedShare, figure.source)};
}

Floor linkFloor(double share, double gigabytesPerSecond, std::string_view link) {
  return {tidied(share * gigabytesPerSecond), std::nullopt,
          fmt::format("no published figure fits: {:g}% of the {:g} GB/s of {}", 100 * share,
                      tidied(gigabytesPerSecond), link)};
}

std::optional<Floor> lowestOfAnyModel(
    const Catalog& catalog, const std::function<std::optional<Floor>(const GpuModel&)>& floorOf) {
  std::optional<Floor> lowest;
  for (const auto& [name, model] : catalog.gpus) {
    const auto floor = floorOf(model);
    if (!floor || floor->value <= 0 || (lowest && lowest->value <= floor->value)) continue;
    lowest = {floor->value, std::nullopt,
              fmt::format("the GPU model is unknown, so the lowest floor of any, {}'s; {}", name,
                          floor->basis),
              "the GPU model"};
  }
  return lowest;
}

double slowestTrayGbps(const Catalog& catalog) {
  double slowest = 0;
  for (const auto& entry : catalog.gpus) {
    const double rate = entry.second.portsPerTray * entry.second.portGbps;
    if (rate > 0 && (slowest == 0 || rate < slowest)) slowest = rate;
  }
  return slowest;
}

int dividedUp(int count, int by) {
  return (count + by - 1) / by;
}

/// A run as it lies on trays of one model.
struct RunLayout {
  int nodes = 0;
  int racks = 0;
  bool racksAssumed = false;
  bool nvlinkAcrossNodes = true;
  bool usesNetwork = true;
  double shareOfTray = 1;  // Of its GPUs, and so of its ports.
  double trayGbps = 0;     // 0 if unknown.
};

RunLayout layOut(const CollectiveRun& run, const GpuModel& model, const Expectation& expected) {
  RunLayout layout;
  int ports = expected.portsPerNode;
  if (ports == 0) ports = static_cast<int>(expected.ports.size());
  layout.trayGbps = (ports == 0 ? model.portsPerTray : ports) * expected.portGbps;
  const int perTray = std::max(model.gpusPerTray, 1);
  layout.nodes = run.nodes;
  if (layout.nodes == 0) {
    layout.nodes = dividedUp(run.gpus, expected.gpusPerNode > 0 ? expected.gpusPerNode : perTray);
  }
  if (layout.nodes == 0) return layout;
  if (run.gpus > 0) layout.shareOfTray = std::min(1.0, 1.0 * run.gpus / layout.nodes / perTray);
  const int traysPerRack = std::max(static_cast<int>(model.traySlots.size()), 1);
  layout.racks = std::max(expected.racks, dividedUp(layout.nodes, traysPerRack));
  if (layout.nodes == 1) layout.racks = 1;
  layout.nvlinkAcrossNodes = layout.nodes == 1 || expected.nvlinkAcrossNodes;
  layout.racksAssumed =
      expected.racks == 0 && layout.nodes > 1 && traysPerRack > 1 && layout.nvlinkAcrossNodes;
  layout.usesNetwork = layout.racks > 1 || !layout.nvlinkAcrossNodes;
  return layout;
}

/// A figure for this very size, or else the lower of the two that it lies between.
std::optional<Floor> figureFloor(const CollectiveRun& run, const RunLayout& layout,
                                 const GpuModel& model) {
  if (run.bytes < kSmallestPublishedBytes || layout.shareOfTray < 1) return {};
  const CollectiveFigure* smaller = nullptr;
  const CollectiveFigure* larger = nullptr;
  for (const auto& figure : model.collectives) {
    if (figure.collective != run.collective ||
        figure.nvlinkAcrossNodes != layout.nvlinkAcrossNodes ||
        (figure.racks != 0 && figure.racks != layout.racks) ||
        (figure.trayGbps > 0 && layout.trayGbps > 0 && figure.trayGbps != layout.trayGbps)) {
      continue;
    }
    if (run.gpus > figure.maxGpus) {
      if (smaller == nullptr || figure.maxGpus > smaller->maxGpus) smaller = &figure;
    } else if (run.gpus < figure.minGpus) {
      if (larger == nullptr || figure.minGpus < larger->minGpus) larger = &figure;
    } else {
      return publishedFloor(figure.bandwidth);
    }
  }
  if (smaller == nullptr || larger == nullptr) return {};
  return Floor{
      std::min(publishedFloor(smaller->bandwidth).value, publishedFloor(larger->bandwidth).value),
      std::nullopt,
      fmt::format("the lower of the floors for {} and for {} GPUs", smaller->maxGpus,
                  larger->minGpus)};
}

Floor derivedFloor(const CollectiveRun& run, const RunLayout& layout, const GpuModel& model,
                   const Catalog& catalog) {
  auto nvlink = linkFloor(kNvlinkShare, model.nvlinks * model.nvlinkGBps, "a GPU's NVLinks");
  if (!layout.usesNetwork) return nvlink;
  const double tray = (layout.trayGbps > 0 ? layout.trayGbps : slowestTrayGbps(catalog)) / 8;
  auto floor = run.collective == "all-reduce"
                   ? linkFloor(kNetworkAllReduceShare, tray * layout.shareOfTray, "a tray's ports")
                   : linkFloor(kNetworkOtherShare, tray / std::max(model.gpusPerTray, 1),
                               "a GPU's part of the ports");
  if (layout.trayGbps == 0) {
    floor.basis += ", taken as the slowest of any model since their rate is unknown";
    floor.doubt = "the rate of the ports";
  }
  return nvlink.value > 0 && nvlink.value < floor.value ? nvlink : floor;
}

Floor modelFloor(const CollectiveRun& run, const GpuModel& model, const Catalog& catalog,
                 const Expectation& expected) {
  const auto layout = layOut(run, model, expected);
  auto floor = figureFloor(run, layout, model).value_or(derivedFloor(run, layout, model, catalog));
  if (layout.racksAssumed) {
    floor.basis += "; taken to be in " + counted(static_cast<std::size_t>(layout.racks), "rack");
  }
  return floor;
}

std::optional<Floor> modelCopyFloor(const std::string& kind, const GpuModel& model) {
  if (const auto found = model.copies.find(kind); found != model.copies.end()) {
    return publishedFloor(found->second);
  }
  // A copy within a GPU is never slower than one that leaves it.
  const auto floor =
      kind == "host" ? linkFloor(kHostLinkShare, model.hostLinkGBps, "the link to the host")
                     : linkFloor(kNvlinkShare, model.nvlinks * model.nvlinkGBps, "a GPU's NVLinks");
  return floor.value > 0 ? std::optional(floor) : std::nullopt;
}

}  // namespace

Floor collectiveFloor(const CollectiveRun& run, const GpuModel* model, const Catalog& catalog,
                      const Expectation& expected) {
  if (model != nullptr) return modelFloor(run, *model, catalog, expected);
  return lowestOfAnyModel(
             catalog, [&](const GpuModel& any) { return modelFloor(run, any, catalog, expected); })
      .value_or(Floor{});
}

Floor highestCollectiveFloor(const CollectiveRun& run, const Catalog& catalog,
                             const Expectation& expected) {
  Floor highest;
  for (const auto& [name, model] : catalog.gpus) {
    const double floor = modelFloor(run, model, catalog, expected).value;
    if (floor > highest.value) highest = {.value = floor, .basis = name};
  }
  return highest;
}

std::optional<Floor> copyFloor(const std::string& kind, const GpuModel* model,
                               const Catalog& catalog) {
  if (model != nullptr) return modelCopyFloor(kind, *model);
  return lowestOfAnyModel(catalog, [&](const GpuModel& any) { return modelCopyFloor(kind, any); });
}

Floor portFloor(double portGbps) {
  const double rate =
      portGbps > 0 ? std::min(portGbps, kFastestPublishedPortGbps) : kSlowestPortGbps;
  Floor floor{.value = tidied(kPortShare * rate),
              .basis = fmt::format("{:g}% of {:g} Gb/s", 100 * kPortShare, rate)};
  if (portGbps <= 0) {
    floor.basis += ", the slowest link that is likely, since the port's rate is unknown";
    floor.doubt = "the rate of the ports";
  } else if (portGbps > kFastestPublishedPortGbps) {
    floor.basis += ", since no figure is published for a faster port";
  } else if (portGbps == kFastestPublishedPortGbps) {
    floor.published = 380;
    floor.basis += ", as in Azure/azurehpc-health-checks; figure from Oracle's GB300 quickstart";
  }
  return floor;
}

Floor orMinimum(Floor floor, const Expectation& expected) {
  if (!expected.minimum) return floor;
  return {*expected.minimum, floor.published, "the minimum that was asked for"};
}

Metric heldTo(const Floor& floor, std::string name, double value, std::string unit) {
  return {std::move(name), value, std::move(unit), floor.value, floor.published, floor.basis};
}

Finding doubtRemark(const Floor& floor) {
  return {.text = floor.doubt +
                  " is unknown, so the lowest floor was used, which catches only "
                  "gross faults"};
}

}  // namespace rackform::judging
