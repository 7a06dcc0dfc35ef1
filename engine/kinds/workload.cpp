#include <fmt/format.h>

#include <charconv>

#include "engine/base/digest.hpp"
#include "engine/kinds/lowering.hpp"

namespace rackform::kinds {
namespace {

std::optional<double> workloadQuantityOf(const Node& node) {
  if (!node.isScalar()) return std::nullopt;
  double value = 0;
  std::from_chars(node.text.data(), node.text.data() + node.text.size(), value);
  return value;
}

ModelShape modelShapeOf(const Node& spec, config::Diagnostics& errors) {
  const auto count = [&](std::string_view key) { return integerOf(spec[key]).value_or(0); };
  const ModelShape shape{
      .activeParameters = 1e9 * workloadQuantityOf(spec["activeBillions"]).value_or(0),
      .layers = count("layers"),
      .heads = count("heads"),
      .qkHeadSize = count("headSize"),
      .valueHeadSize = integerOf(spec["valueHeadSize"]).value_or(count("headSize")),
      .sequence = count("sequence"),
      .windowedLayers = count("windowedLayers"),
      .window = count("window")};
  if (shape.layers > 0 && shape.windowedLayers > shape.layers) {
    errors.add(spec["windowedLayers"], "'windowedLayers' is more than 'layers'");
  }
  return shape;
}

PublishedResult publishedResultOf(const Node& spec, config::Diagnostics& errors) {
  if (spec["minutes"].isAbsent() && spec["tokensPerSecondPerGpu"].isAbsent()) {
    errors.add(spec, "a published result needs 'minutes' or 'tokensPerSecondPerGpu'");
  }
  return {.gpuModel = textOf(spec["gpu"]),
          .gpus = integerOf(spec["gpus"]).value_or(1),
          .source = textOf(spec["source"]),
          .minutes = workloadQuantityOf(spec["minutes"]),
          .batch = integerOf(spec["batch"]),
          .stepSeconds = workloadQuantityOf(spec["stepSeconds"]),
          .tokensPerSecondPerGpu = workloadQuantityOf(spec["tokensPerSecondPerGpu"])};
}

/// Of what can change a verdict, so that a better-worded source expires no evidence.
std::string workloadDigest(const Workload& workload) {
  const auto& shape = workload.shape;
  auto text = fmt::format("{} {} {} {} {}", shape.layers, shape.sequence, workload.mlperfBenchmark,
                          workload.mlperfRuns, workload.floorShare);
  for (const auto& result : workload.published) {
    if (!result.tokensPerSecondPerGpu) continue;
    text += fmt::format("\n{} {} {}", result.gpuModel, result.gpus, *result.tokensPerSecondPerGpu);
  }
  return sha256(text);
}

}  // namespace

void lowerWorkload(const Document& document, Lowering& lowering) {
  const Node& spec = document.spec();
  auto& catalog = lowering.site.catalog;
  const auto name = textOf(document.name());
  const auto builtIn = catalog.workloads.find(name);
  const bool fresh = builtIn == catalog.workloads.end();
  auto workload = fresh ? Workload{.name = name} : builtIn->second;

  if (spec["shape"].isMap()) {
    workload.shape = modelShapeOf(spec["shape"], lowering.errors);
  } else if (fresh && spec.isMap() && spec["shape"].isAbsent() && document.name().isScalar()) {
    lowering.errors.add(document.name(), "no built-in Workload is named " + config::inQuotes(name) +
                                             ", so this one needs a 'shape'");
  }
  workload.mlperfBenchmark = textOf(spec["mlperf"]["benchmark"], workload.mlperfBenchmark);
  workload.mlperfRuns = integerOf(spec["mlperf"]["runs"]).value_or(workload.mlperfRuns);
  if (const auto percent = integerOf(spec["floorPercent"])) workload.floorShare = *percent / 100.0;
  for (const auto& result : spec["published"].items) {
    // Ours include GPUs that a site may yet declare.
    if (!document.builtIn) lowering.checkReference((*result)["gpu"], "GpuModel", catalog.gpus);
    workload.published.push_back(publishedResultOf(*result, lowering.errors));
  }
  workload.digest = workloadDigest(workload);
  if (document.name().isScalar()) catalog.workloads[name] = std::move(workload);
}

}  // namespace rackform::kinds
