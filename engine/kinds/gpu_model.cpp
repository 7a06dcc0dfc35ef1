#include <fmt/format.h>

#include "engine/base/digest.hpp"
#include "engine/base/text.hpp"
#include "engine/kinds/lowering.hpp"

namespace rackform::kinds {
namespace {

PublishedBandwidth publishedBandwidthOf(const Node& spec, config::Diagnostics& errors) {
  PublishedBandwidth bandwidth{positiveNumber(spec, "GBps", errors).value_or(0),
                               positiveNumber(spec, "floor", errors), textOf(spec["source"])};
  if (bandwidth.gigabytesPerSecond > 0 && bandwidth.floor > bandwidth.gigabytesPerSecond) {
    errors.add(spec["floor"], "'floor' is above 'GBps', so the published run would fail");
  }
  return bandwidth;
}

CollectiveFigure collectiveFigureOf(const Node& spec, config::Diagnostics& errors) {
  CollectiveFigure figure{.collective = textOf(spec["collective"]),
                          .minGpus = integerOf(spec["gpus"]).value_or(0),
                          .racks = integerOf(spec["racks"]).value_or(0),
                          .trayGbps = positiveNumber(spec, "trayGbps", errors).value_or(0),
                          .bandwidth = publishedBandwidthOf(spec, errors)};
  figure.maxGpus = integerOf(spec["maxGpus"]).value_or(figure.minGpus);
  figure.nvlinkAcrossNodes =
      spec["nvlinkAcrossNodes"].isAbsent() || isTrue(spec["nvlinkAcrossNodes"]);
  if (figure.maxGpus < figure.minGpus) errors.add(spec["maxGpus"], "'maxGpus' is less than 'gpus'");
  return figure;
}

void layGpuFigures(const Node& spec, GpuModel& model, config::Diagnostics& errors) {
  const auto whole = [&](const char* key, int& value) {
    value = integerOf(spec[key]).value_or(value);
  };
  const auto rate = [&](const char* key, double& value) {
    value = positiveNumber(spec, key, errors).value_or(value);
  };
  whole("gpusPerTray", model.gpusPerTray);
  whole("portsPerTray", model.portsPerTray);
  whole("memoryMiB", model.memoryMiB);
  whole("nvlinks", model.nvlinks);
  rate("portGbps", model.portGbps);
  rate("nvlinkGBps", model.nvlinkGBps);
  rate("hostLinkGBps", model.hostLinkGBps);
  if (spec["traySlots"].isList()) model.traySlots.clear();
  for (const auto& slot : spec["traySlots"].items) {
    model.traySlots.push_back(integerOf(*slot).value_or(0));
  }
  for (const auto& [key, value] : spec["peakTflops"].entries) {
    model.peakTflops[key->text] = positiveNumber(spec["peakTflops"], key->text, errors).value_or(0);
  }
  for (const auto& [key, value] : spec["trainingMfuFloors"].entries) {
    const double floor = positiveNumber(spec["trainingMfuFloors"], key->text, errors).value_or(0);
    if (floor > 1) errors.add(*value, "an MFU floor is a share from 0 to 1, such as 0.35");
    model.trainingMfuFloors[key->text] = floor;
  }
  for (const auto& [key, value] : spec["copies"].entries) {
    model.copies[key->text] = publishedBandwidthOf(*value, errors);
  }
  auto place = model.collectives.begin();  // The first that fits a run holds.
  for (const auto& item : spec["collectives"].items) {
    place = model.collectives.insert(place, collectiveFigureOf(*item, errors)) + 1;
  }
}

/// Of the figures alone: rewording a source expires no evidence.
std::string gpuModelDigest(const GpuModel& model) {
  auto text = fmt::format("{} {} {} [{}] {} {} {} {}", model.gpusPerTray, model.portsPerTray,
                          model.portGbps, fmt::join(model.traySlots, ","), model.memoryMiB,
                          model.nvlinks, model.nvlinkGBps, model.hostLinkGBps);
  const auto numbers = [](const PublishedBandwidth& bandwidth) {
    return fmt::format("{} {}", bandwidth.gigabytesPerSecond, bandwidth.floor.value_or(0));
  };
  for (const auto& [key, peak] : model.peakTflops) text += fmt::format("\npeak {} {}", key, peak);
  for (const auto& [key, mfu] : model.trainingMfuFloors)
    text += fmt::format("\nmfu {} {}", key, mfu);
  for (const auto& [key, copy] : model.copies)
    text += fmt::format("\ncopy {} {}", key, numbers(copy));
  for (const auto& figure : model.collectives) {
    text += fmt::format("\n{} {} {} {} {} {} {}", figure.collective, figure.minGpus, figure.maxGpus,
                        figure.racks, figure.nvlinkAcrossNodes, figure.trayGbps,
                        numbers(figure.bandwidth));
  }
  return sha256(text);
}

}  // namespace

void lowerGpuModel(const Document& document, Lowering& lowering) {
  if (!document.name().isScalar()) return;
  const auto& name = document.name().text;
  if (name != lowercase(name)) {
    lowering.errors.add(document.name(), "a GpuModel's name is in lower case, such as gb300");
  }
  GpuModel& model = lowering.site.catalog.gpus[name];
  model.name = name;
  layGpuFigures(document.spec(), model, lowering.errors);
  model.digest = gpuModelDigest(model);
}

}  // namespace rackform::kinds
