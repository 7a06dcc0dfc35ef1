#include <algorithm>
#include <cmath>
#include <random>
#include <set>

#include "providers/redfish/sensor_values.hpp"
#include "tests/unit/redfish/captured_tray.hpp"

namespace rackform::testing {
namespace {

using Reading = Sensors::Reading;
using Readings = std::vector<Reading>;
using Alarms = std::map<std::string, std::string>;

const std::string kGb200 = "gb200-compute-nvidia";
const std::string kGb300 = "gb300-compute-supermicro";
const std::string kGpuMargin = "Chassis/HGX_GPU_2/Sensors/HGX_GPU_2_TEMP_1";
const std::string kInlet = "Chassis/PDB_0/Sensors/PDB_0_Inlet_Temp_0";
const std::string kDetectors = "Chassis/Chassis_0/ThermalSubsystem/LeakDetection/LeakDetectors";
const std::string kManifold = "Chassis_0_LeakDetector_1_Manifold";
// That bench unit really shows one.
const Alarms kGb200Leak{{"Chassis_0_LeakDetector_1_ColdPlate", "reads Critical"}};

Alarms alarmsIn(const Readings& readings) {
  Alarms alarms;
  for (const auto& one : readings) {
    if (!one.alarm.empty()) alarms[one.name] = one.alarm;
  }
  return alarms;
}

bool shows(const Readings& readings, const std::string& name) {
  return std::ranges::count(readings, name, &Reading::name) == 1;
}

std::optional<double> valueOf(const Readings& readings, const std::string& name) {
  REQUIRE(shows(readings, name));
  return std::ranges::find(readings, name, &Reading::name)->value;
}

TEST_CASE("the captured machines raise no false alarm, and are read again in few requests" *
          withoutCaptures()) {
  struct Expected {
    std::string capture;
    std::ptrdiff_t temperatures;
    std::ptrdiff_t margins;
    std::ptrdiff_t leakDetectors;
    double watts;
    std::size_t requests;
    Alarms alarms;
  };
  for (const auto& expected : std::vector<Expected>{{kGb300, 32, 6, 4, 1361.5, 5},
                                                    {kGb200, 30, 2, 4, 1079.3, 16, kGb200Leak},
                                                    {"dell-r750-idrac9", 5, 0, 0, 614, 3},
                                                    {"hpe-dl385-ilo5", 47, 0, 0, 531, 3},
                                                    {"dmtf-rackmount1", 2, 0, 0, 374, 3},
                                                    {"ami-dgx-h100", 147, 16, 0, 0, 3}}) {
    CAPTURE(expected.capture);
    CapturedTray tray(expected.capture);
    const auto first = tray.read();
    const auto readings = tray.read();
    CHECK(readings.size() == first.size());
    CHECK(tray.requests() == expected.requests);
    CHECK(alarmsIn(readings) == expected.alarms);
    const auto count = [&](Reading::Kind kind, bool valued) {
      return std::ranges::count_if(readings, [&](const Reading& one) {
        return one.kind == kind && one.value.has_value() == valued;
      });
    };
    CHECK(count(Reading::Kind::Temperature, true) == expected.temperatures);
    CHECK(count(Reading::Kind::Temperature, false) == expected.margins);
    CHECK(count(Reading::Kind::Leak, false) == expected.leakDetectors);
    CHECK(count(Reading::Kind::Power, true) == (expected.watts > 0 ? 1 : 0));
    for (const auto& one : readings) {
      if (one.kind == Reading::Kind::Power) CHECK(std::abs(*one.value - expected.watts) < 0.1);
      if (one.kind == Reading::Kind::Temperature) CHECK(one.value.value_or(20) > 10);
    }
  }
}

TEST_CASE("a temperature alarms at its critical threshold, and a margin as it falls" *
          withoutCaptures()) {
  CapturedTray tray(kGb300);
  CHECK_FALSE(valueOf(tray.read(), "HGX_GPU_2_TEMP_1"));
  tray.setReading(kInlet, 82.9);
  tray.setReading(kGpuMargin, -3.9);
  CHECK(alarmsIn(tray.read()).empty());
  CHECK(valueOf(tray.read(), "PDB_0_Inlet_Temp_0") == 82.9);

  tray.setReading(kInlet, 83);
  tray.setReading(kGpuMargin, -4.5);
  tray.setReading("Chassis/HGX_CPU_1/Sensors/ProcessorModule_1_CPU_0_TempLimit_0", -4);
  CHECK(alarmsIn(tray.read()) ==
        Alarms{{"PDB_0_Inlet_Temp_0", "reads 83.0 C, and its critical threshold is 83 C"},
               {"HGX_GPU_2_TEMP_1", "has a margin of -4.5 C, and its critical threshold is -4 C"},
               {"ProcessorModule_1_CPU_0_TempLimit_0",
                "has a margin of -4.0 C, and its critical threshold is -4 C"}});
}

TEST_CASE("the fatal threshold stands in for a missing critical one" * withoutCaptures()) {
  CapturedTray tray(kGb200);
  tray.read();
  tray.setReading(kInlet, 86);
  CHECK(alarmsIn(tray.read()).at("PDB_0_Inlet_Temp_0") ==
        "reads 86.0 C, and its critical threshold is 85 C");
}

TEST_CASE("the older Thermal, and a power sensor, alarm too" * withoutCaptures()) {
  CapturedTray tray("dmtf-rackmount1");
  tray.read();
  tray.set("Chassis/1U/Thermal", "/Temperatures/0/ReadingCelsius", 46);
  tray.set("Chassis/1U/Sensors/TotalPower", "/Reading", 601);
  CHECK(alarmsIn(tray.read()) ==
        Alarms{{"CPU1 Temp", "reads 46.0 C, and its critical threshold is 45 C"},
               {"TotalPower", "reads 601.0 W, and its critical threshold is 600 W"}});
}

TEST_CASE("a value that is gone is left out, and a stale one is read from its sensor" *
          withoutCaptures()) {
  CapturedTray tray(kGb300);
  tray.read();
  tray.setReading(kGpuMargin, nullptr);
  tray.set("Chassis/PDB_0/Sensors/PDB_0_HSC_0_Temp_0", "/Reading", 108);  // Stale in its report.
  const auto readings = tray.read();
  CHECK_FALSE(shows(readings, "HGX_GPU_2_TEMP_1"));
  CHECK_FALSE(shows(readings, "StorageBackplane_0_SSD_0_Temp_0"));
  CHECK(valueOf(readings, "PDB_0_HSC_0_Temp_0") == 108);
  CHECK(alarmsIn(readings).size() == 1);
}

TEST_CASE("without reports or $expand, the same sensors are read" * withoutCaptures()) {
  const auto names = [](const Readings& readings) {
    std::multiset<std::string> all;
    for (const auto& one : readings) all.insert(one.name);
    return all;
  };
  CapturedTray usual(kGb300);
  const auto expected = names(usual.read());
  usual.refuse("MetricReports", 500);
  CHECK(names(usual.read()) == expected);

  CapturedTray plain(kGb300);
  plain.refuse("TelemetryService", 400);
  plain.set("", "/ProtocolFeaturesSupported/ExpandQuery/NoLinks", false);
  CHECK(names(plain.read()) == expected);
  plain.setReading(kGpuMargin, -6);
  CHECK(alarmsIn(plain.read()).contains("HGX_GPU_2_TEMP_1"));
}

TEST_CASE("the sensors are not looked for again after a logout, or with time" * withoutCaptures()) {
  CapturedTray tray(kGb300);
  tray.read();
  tray.provider().leave("tray");
  tray.clock.advance(std::chrono::hours(1));
  tray.read();
  CHECK(tray.requests() <= 8);
}

TEST_CASE("GPU sensors that come late are found" * withoutCaptures()) {
  for (const int status : {404, 500}) {
    CapturedTray tray(kGb300);
    tray.refuse("HGX_", status);
    CHECK_FALSE(shows(tray.read(), "HGX_GPU_0_TEMP_0"));
    tray.refuse("HGX_", 200);
    tray.clock.advance(std::chrono::minutes(5));
    CHECK(valueOf(tray.read(), "HGX_GPU_0_TEMP_0") == 32.9375);
  }
}

TEST_CASE("no temperature is an error, yet it hides no leak" * withoutCaptures()) {
  CapturedTray tray(kGb300);
  tray.read();
  for (const auto* part : {"Sensors", "Metrics"}) tray.refuse(part, 404);
  CHECK_THROWS_WITH_AS(
      tray.read(), "the BMC shows no temperature, so the tray cannot be watched under load", Error);
  tray.set(kDetectors + "/" + kManifold, "/DetectorState", "Warning");
  CHECK(alarmsIn(tray.read()) == Alarms{{kManifold, "reads Warning"}});
}

TEST_CASE("leak detectors that vanish are an error, yet they hide no heat" * withoutCaptures()) {
  CapturedTray tray(kGb300);
  tray.read();
  tray.refuse("LeakDetect", 404);
  CHECK_THROWS_WITH_AS(tray.read(), "the BMC shows 0 of its 4 leak detectors", Error);
  tray.setReading(kInlet, 90);
  CHECK(alarmsIn(tray.read()).contains("PDB_0_Inlet_Temp_0"));
}

TEST_CASE("a threshold of zero is none, and cold is no alarm") {
  const auto sensor = redfish::temperatureSensor(json::parse(
      R"({"Name": "Inlet", "UpperThresholdCritical": 0, "UpperThresholdFatal": 47, "LowerThresholdCritical": -7})"));
  CHECK(sensor.reading(-10).value == -10);
  CHECK(sensor.reading(-10).alarm.empty());
  CHECK(sensor.reading(46).alarm.empty());
  CHECK_FALSE(sensor.reading(47).alarm.empty());
}

TEST_CASE("whatever text a report holds, its value is that number or none") {
  const std::vector<std::string> pieces{"1", "0", "-", ".", "e", "999", "nan", "inf", " ", "C"};
  std::mt19937 random(9);  // NOLINT(cert-*): a failure must be repeatable.
  int numbers = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    std::string text;
    for (auto count = random() % 5; count > 0; --count) text += pieces[random() % pieces.size()];
    const auto report = json::parse(
        R"({"MetricValues": [{"MetricProperty": "/s#/Reading", "MetricValue": ")" + text + "\"}]}");
    const auto value = redfish::valuesInSummary(report).at("/s").value;
    if (!value) continue;
    CAPTURE(text);
    ++numbers;
    CHECK(std::isfinite(*value));
    CHECK(*value == std::stod(text));
    CHECK(text.find('C') == std::string::npos);
  }
  CHECK(numbers > 100);
}

}  // namespace
}  // namespace rackform::testing
