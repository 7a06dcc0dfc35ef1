#include <fmt/format.h>

#include <array>

#include "engine/base/json.hpp"
#include "engine/base/text.hpp"
#include "providers/sim/tools/program.hpp"

namespace rackform::sim {
namespace {

constexpr int kDiagFoundError = 226;

struct DiagTest {
  const char* category;
  std::string_view name;
  int level;
};

constexpr auto kDiagTests = std::to_array<DiagTest>({{"Deployment", "software", 1},
                                                     {"Hardware", "memory", 2},
                                                     {"Hardware", "diagnostic", 3},
                                                     {"Hardware", "nvbandwidth", 3},
                                                     {"Hardware", "pulse_test", 4},
                                                     {"Integration", "pcie", 2},
                                                     {"Stress", "memory_bandwidth", 3},
                                                     {"Stress", "targeted_stress", 3},
                                                     {"Stress", "targeted_power", 3},
                                                     {"Stress", "memtest", 4}});
constexpr std::array kDiagSeconds{8.0, 120.0, 900.0, 3600.0};

int diagLevel(const Invocation& call) {
  return static_cast<int>(call.number("-r", call.number("--run", 1, 1, 4), 1, 4));
}

/// The numbers are those of DCGM's dcgm_errors.h.
json::object diagWarning(const std::string& text, int id, int category, int severity) {
  return {{"error_category", category},
          {"error_id", id},
          {"error_severity", severity},
          {"warning", text}};
}

json::object diagResult(const DiagTest& test, const Tray& tray, bool died) {
  const int weak = weakGpuOf(tray.name);
  json::array warnings;
  if (died && test.name == "memory") {
    warnings.emplace_back(
        diagWarning(fmt::format("GPU {} had an uncontained error (XID 95)", weak), 81, 10, 2));
  }
  if (tray.has(Trap::Overheat) && test.name == "diagnostic") {
    warnings.emplace_back(
        diagWarning(fmt::format("GPU {} slowed its clocks because of heat", weak), 10, 9, 1));
  }
  json::array results;
  for (int gpu = 0; gpu < kTrayGpus; ++gpu) {
    const bool fails = gpu == weak && !warnings.empty();
    json::object result{{"entity_group", "GPU"},
                        {"entity_group_id", 1},
                        {"entity_id", gpu},
                        {"status", fails ? "Fail" : "Pass"}};
    if (fails) result["warnings"] = warnings;
    results.emplace_back(std::move(result));
  }
  return {{"name", test.name},
          {"results", std::move(results)},
          {"test_summary", json::object{{"status", warnings.empty() ? "Pass" : "Fail"}}}};
}

std::string diagReport(const Invocation& call, bool died) {
  const Tray& tray = call.tray();
  json::array categories;
  for (const auto& test : kDiagTests) {
    if (test.level > diagLevel(call)) continue;
    if (categories.empty() || categories.back().at("category") != test.category) {
      categories.emplace_back(json::object{{"category", test.category}, {"tests", json::array()}});
    }
    categories.back().at("tests").as_array().emplace_back(diagResult(test, tray, died));
  }
  json::array gpus;
  for (int gpu = 0; gpu < kTrayGpus; ++gpu) {
    gpus.emplace_back(json::object{{"device_id", lowercase(tray.gpu().pciDeviceId)},
                                   {"entity_id", gpu},
                                   {"serial_num", tray.gpuSerial(gpu)}});
  }
  const json::object group{{"entities", gpus}, {"entity_group", "GPU"}, {"entity_group_id", 1}};
  return prettyJson(json::object{
      {"DCGM Diagnostic", json::object{{"test_categories", categories}}},
      {"entity_groups", json::array(1, group)},
      {"metadata",
       json::object{{"Driver Version Detected", kDriverVersion}, {"version", "4.5.2"}}}});
}

Forecast runDcgmi(const Invocation& call, Transcript& out) {
  if (!call.given("diag") || !(call.given("-j") || call.given("--json"))) {
    out.add({}, "dcgmi: only diag -j is simulated\n");
    return {{}, 2};
  }
  const Duration length = durationOf(kDiagSeconds.at(diagLevel(call) - 1) * call.noise(0));
  if (out.reaches(length)) out.add(length, diagReport(call, false));
  return {length, call.tray().has(Trap::Overheat) && diagLevel(call) >= 3 ? kDiagFoundError : 0};
}

}  // namespace

Program dcgmiProgram() {
  return {.loadsGpus = [](const Invocation& call) { return diagLevel(call) > 1; },
          .exposes = [](const Invocation&) { return Traps{Trap::MissingTool}; },
          .run = runDcgmi,
          .lastWords = [](const Invocation& call,
                          const Death& death) { return diagReport(call, death.xid); }};
}

}  // namespace rackform::sim
