#include <doctest/doctest.h>

#include "engine/base/error.hpp"
#include "tests/unit/judge/outputs.hpp"
#include "tests/unit/kinds/memory_site.hpp"

namespace rackform::testing {
namespace {

Catalog catalogWith(const std::string& yaml) {
  return loadBesideSite(yaml + document("Server", "s", "{bmc: 127.0.0.1}")).catalog;
}

std::string mistakeIn(const std::string& yaml) {
  try {
    catalogWith(yaml);
  } catch (const InvalidInput& invalid) {
    return invalid.diagnostics().size() == 1 ? invalid.diagnostics()[0].message : invalid.what();
  }
  return "none";
}

TEST_CASE("a GPU is found by whole words of its name") {
  const auto nameFor = [](const char* shown) {
    const GpuModel* const model = builtInCatalog().findGpu(shown);
    return model == nullptr ? "" : model->name;
  };
  CHECK(nameFor("NVIDIA GB200") == "gb200");
  CHECK(nameFor("NVIDIA B200") == "b200");
  CHECK(nameFor("NVIDIA B300 SXM6 AC") == "b300");
  CHECK(nameFor("A100-SXM4-40GB") == "a100");
  for (const char* other :
       {"NVIDIA GH200 480GB", "NVIDIA H100 PCIe", "NVIDIA H200 NVL", "NVIDIA A10", ""}) {
    CHECK(nameFor(other).empty());
  }
}

TEST_CASE("a site's GpuModel is laid over the built-in one") {
  const auto& builtIn = builtInCatalog().gpus;
  const auto catalog =
      catalogWith(document("GpuModel", "gb300",
                           "{portGbps: 400, collectives: [{collective: all-reduce, gpus: 72, GBps: "
                           "950, floor: 940, source: us}]}"));
  const auto& model = catalog.gpus.at("gb300");
  CHECK(model.portGbps == 400);
  CHECK(model.peakTflops == builtIn.at("gb300").peakTflops);
  CHECK(model.digest != builtIn.at("gb300").digest);
  CHECK(catalog.gpus.at("gb200").digest == builtIn.at("gb200").digest);
  const auto judge = makeJudge(Tool::NcclTests, catalog, {});
  judge->feed(ncclText({}));
  CHECK(judge->finish().reason().ends_with("under the floor of 940"));
}

TEST_CASE("a model without link rates passes no collective") {
  const auto catalog = catalogWith(document("GpuModel", "x1", "{gpusPerTray: 4}"));
  const auto judge = makeJudge(Tool::NcclTests, catalog, {});
  judge->feed(ncclText({.gpus = 4, .gpu = "Acme X1"}));
  CHECK(judge->finish().grade == Grade::Unmeasured);
}

TEST_CASE("a site's XidRules outrank the built-in ones") {
  const auto rules = catalogWith(document("XidRules", "ours",
                                          "{actions: {resetGpu: [94]}, nvlink: [{code: 149, fatal: "
                                          "true, unitBeforeR575: 0x1c6, "
                                          "unitFromR575: 0x11, action: checkNvlink}]}"))
                         .xids;
  CHECK(rules.actionOf(94) == XidAction::ResetGpu);
  CHECK(rules.actionOf(79) == XidAction::RestartHost);
  CHECK(rules.actionOf({149, true, 0x02600011, 0}) == XidAction::CheckNvlink);
  CHECK(rules.digest != builtInCatalog().xids.digest);
}

TEST_CASE("mistakes in the catalog are named") {
  const auto gpu = [](const std::string& spec) {
    return mistakeIn(document("GpuModel", "g", spec));
  };
  CHECK(gpu("{trainingMfuFloors: {dense: 35}}").starts_with("an MFU floor is a share"));
  CHECK(gpu("{portGbps: 0}") == "'portGbps' must be more than zero");
  CHECK(gpu("{copies: {host: {GBps: 1, floor: 2, source: s}}}").starts_with("'floor' is above"));
  CHECK(gpu("{collectives: [{collective: all-reduce, gpus: 8, maxGpus: 4, GBps: 1, source: s}]}") ==
        "'maxGpus' is less than 'gpus'");
  CHECK(mistakeIn(document("XidRules", "a", "{actions: {ignore: [5]}}") +
                  document("XidRules", "b", "{actions: {resetGpu: [5]}}"))
            .starts_with("Xid 5 is listed twice"));
  CHECK(mistakeIn(document("XidRules", "a", "{actions: {reset: [5]}}")) != "none");
}

}  // namespace
}  // namespace rackform::testing
