#include "engine/domain/training/published.hpp"
#include "tests/unit/kinds/memory_site.hpp"
#include "tests/unit/training/framework_logs.hpp"

namespace rackform::testing::frameworks {
namespace {

Workload declaredWorkload(const std::string& name, const std::string& spec) {
  const auto server = document("Server", "cp01", "{bmc: 127.0.0.1}");
  return loadBesideSite(document("Workload", name, spec) + server).catalog.workloads.at(name);
}

std::string mistakeInWorkload(const std::string& name, const std::string& spec) {
  try {
    declaredWorkload(name, spec);
  } catch (const InvalidInput& invalid) {
    return invalid.diagnostics().size() == 1 ? invalid.diagnostics().front().message : "several";
  }
  return "none";
}

TEST_CASE("the nearest published size is the nearest by ratio, on the same GPU") {
  const auto& workload = builtInCatalog().workloads.at("llama31-405b");
  const auto nearest = [&](const char* gpu, int gpus, auto figure) {
    const auto found = training::nearestPublished(workload, gpu, gpus, figure);
    return found ? found->result->gpus : 0;
  };
  CHECK(nearest("gb200", 1000, &PublishedResult::minutes) == 1536);
  CHECK(nearest("gb200", 0, &PublishedResult::minutes) == 512);
  CHECK(nearest("gb300", 4096, &PublishedResult::minutes) == 4096);
  CHECK(nearest("gb300", 4096, &PublishedResult::tokensPerSecondPerGpu) == 512);
  CHECK(nearest("h100", 512, &PublishedResult::minutes) == 0);
}

TEST_CASE("a site adds to a built-in workload, and its own result wins at the same size") {
  const auto& builtIn = builtInCatalog().workloads.at("llama31-8b");
  const auto workload =
      declaredWorkload("llama31-8b",
                       "{floorPercent: 95, published: [{gpu: gb200, gpus: 72, source: ours, "
                       "tokensPerSecondPerGpu: 15000.5}]}");
  CHECK(workload.shape.layers == 32);
  CHECK(workload.mlperfRuns == 10);
  CHECK(workload.floorShare == 0.95);
  CHECK(workload.published.size() == builtIn.published.size() + 1);
  CHECK(workload.digest != builtIn.digest);
  CHECK(training::nearestPublished(workload, "gb200", 72, &PublishedResult::tokensPerSecondPerGpu)
            ->value == 15000.5);
}

TEST_CASE("a new workload needs a shape, and a result needs a figure and a known GPU") {
  const std::string shape = "activeBillions: 1.5, layers: 4, heads: 2, headSize: 64, sequence: 128";
  CHECK(declaredWorkload("ours", "{shape: {" + shape + "}}").shape.valueHeadSize == 64);
  CHECK(mistakeInWorkload("ours", "{floorPercent: 80}").ends_with("needs a 'shape'"));
  CHECK(mistakeInWorkload("ours", "{shape: {" + shape + ", windowedLayers: 5, window: 8}}") ==
        "'windowedLayers' is more than 'layers'");
  const auto result = [](const std::string& fields) {
    return mistakeInWorkload("llama31-8b", "{published: [{gpus: 8, source: s, " + fields + "}]}");
  };
  CHECK(result("gpu: gb200, minutes: 0.5") == "none");
  CHECK(result("gpu: gb200").starts_with("a published result needs"));
  CHECK(result("gpu: gb2000, minutes: 3").starts_with("no GpuModel is named"));
  CHECK(result("gpu: gb200, minutes: 0.0").find("above zero") != std::string::npos);
}

}  // namespace
}  // namespace rackform::testing::frameworks
