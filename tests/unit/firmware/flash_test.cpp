// The provider against captures of real controllers. What they answer to a write is the tests' own.

#include "tests/unit/firmware/flash_bench.hpp"
#include "tests/unit/firmware/synthetic_package.hpp"

namespace rackform::testing {
namespace {

using namespace std::chrono_literals;
using State = Report::State;

constexpr const char* kGb300Capture = "gb300-compute-supermicro";
constexpr const char* kPowerUnits = "Chassis/powershelf/Power/Oem/LiteOn/PowerUnits";

Values wantedBy(const Diff& diff) {
  Values wanted;
  for (const auto& change : diff.changes) {
    for (const auto& field : change.fields) wanted[field.field] = field.to;
  }
  return wanted;
}

std::string obstacleIn(const Diff& diff) {
  return diff.obstacle ? diff.obstacle->reason : "";
}

Step firstFlash(FlashBench& bench) {
  const Diff diff = bench.diff();
  REQUIRE(obstacleIn(diff) == "");
  return diff.changes.at(0).write.value();
}

Report beginFlash(FlashBench& bench, const Step& flash) {
  const Report ready = bench.provider().check(flash, bench.fresh());
  CAPTURE(ready.verdict.reason);
  REQUIRE(ready.state == State::Ready);
  return bench.provider().start(flash, bench.after(ready));
}

void addPowerUnits(FlashBench& bench) {
  json::array members;
  for (int number = 0; number < 6; ++number) {
    const auto uri = kPowerUnits + ("/powerdevice" + std::to_string(number));
    bench.resource(uri) = json::object{{"@odata.id", "/redfish/v1/" + uri},
                                       {"Version", "0x1 / 0x1"},
                                       {"status", "OK"},
                                       {"updateProgress", 0}};
    members.emplace_back(json::object{{"@odata.id", "/redfish/v1/" + uri}});
  }
  bench.resource(kPowerUnits) = json::object{{"Members", members}};
}

}  // namespace

TEST_SUITE("captured controllers" * withoutRedfishCaptures()) {
  TEST_CASE("each GPU gets the version of the image for its SKU") {
    FlashBench bench(kGb300Capture, Role::Compute);
    bench.addBundle("hmc", gb300HmcPackage().bytes());
    const Diff diff = bench.diff();
    CHECK(obstacleIn(diff) == "");
    CHECK(wantedBy(diff) == Values{{"firmware.HGX_FW_BMC_0", "GB200Nvl-25.08-B"},
                                   {"firmware.HGX_FW_FPGA_0", "1.60"},
                                   {"firmware.HGX_FW_FPGA_1", "1.60"},
                                   {"firmware.HGX_FW_GPU_0", "97.10.4A.00.0C"},
                                   {"firmware.HGX_FW_GPU_1", "97.10.4A.00.0D"},
                                   {"firmware.HGX_FW_GPU_2", "97.10.4A.00.0C"},
                                   {"firmware.HGX_FW_GPU_3", "97.10.4A.00.0D"}});
  }

  TEST_CASE("a package with no image for a GPU's SKU is refused, by the plan and by the step") {
    auto package = gb300HmcPackage();
    package.records[4].apSku = 0xf7050000;
    const std::string cause =
        "HGX_FW_GPU_1 has the SKU 0x6d070000, and GB300-P4059_0002_250901.1.0 has images only for "
        "0x6c070000, 0xf7050000";
    FlashBench byHeader(kGb300Capture, Role::Compute);
    byHeader.addBundle("hmc", package.bytes());
    CHECK(contains(obstacleIn(byHeader.diff()), cause));

    FlashBench declared(kGb300Capture, Role::Compute);
    declared.addBundle("hmc", package.bytes(), {{"HGX_FW_GPU_*", "97.10.4A.00.0C"}});
    CHECK(contains(obstacleIn(declared.diff()), cause));
    declared.site.baselines["baseline"].bundles[0].package.reset();  // As before its download.
    const Report report = declared.provider().check(firstFlash(declared), declared.fresh());
    CHECK(report.verdict.outcome == Outcome::Blocked);
    CHECK(contains(report.verdict.reason, cause));
    CHECK(declared.writes().empty());
  }

  TEST_CASE("two bundles whose headers disagree on a component are refused") {
    FlashBench bench(kGb300Capture, Role::Compute);
    bench.addBundle("bios", "an image", {{"HGX_FW_CPU_0", "34"}});
    bench.addBundle("hmc", SyntheticPackage{"full", {{"SBIOS::", {0}}}, {{0x38, "2.05"}}}.bytes());
    CHECK_THROWS_WITH(bench.diff(),
                      doctest::Contains("and the bios bundle sets HGX_FW_CPU_0 to 34"));
  }

  TEST_CASE("a Delta shelf is told to apply at once, and then takes the image alone") {
    FlashBench bench("powershelf-delta", Role::PowerShelf);
    bench.addShelfServices({{"FW_PMC_primary", "3.2.4"}});
    bench.addBundle("liteon-pmc", "another maker's", {{"pmc_*", "r1.4"}});
    bench.addBundle("delta-pmc", "the image", {{"FW_PMC_primary", "3.3.8"}});
    CHECK(wantedBy(bench.diff()) == Values{{"firmware.FW_PMC_primary", "3.3.8"}});
    const Step flash = firstFlash(bench);
    SUBCASE("if that sticks") {
      CHECK(beginFlash(bench, flash).state == State::Running);
      const auto writes = bench.writes();
      REQUIRE(writes.size() == 2);
      CHECK(writes[0].body ==
            R"({"HttpPushUriOptions":{"HttpPushUriApplyTime":{"ApplyTime":"Immediate"}}})");
      CHECK(writes[1].line() == "POST /redfish/v1/UpdateService/update HTTP/1.1");
      CHECK(contains(writes[1].head, "Content-Type: application/octet-stream"));
      CHECK(writes[1].body == "the image");
    }
    SUBCASE("and not otherwise") {
      bench.keepsPatches = false;
      CHECK_THROWS_WITH(beginFlash(bench, flash), doctest::Contains("nothing was uploaded"));
      CHECK(bench.writes().size() == 1);
    }
  }

  TEST_CASE("supplies are not flashed while one has failed") {
    FlashBench bench("powershelf-delta", Role::PowerShelf);
    bench.addShelfServices({});
    bench.addBundle("delta-psu", "the image", {{"FW_PSU_*", "01060106"}});
    const Step flash = firstFlash(bench);
    CHECK(bench.provider().check(flash, bench.fresh()).state == State::Ready);
    bench.resource("Chassis/PowerShelf_0/PowerSubsystem/PowerSupplies")
        .at_pointer("/Members/2/Status/Health") = "Critical";
    const Report report = bench.provider().check(flash, bench.fresh());
    CHECK(report.verdict.outcome == Outcome::Blocked);
    CHECK(contains(report.verdict.reason, "5 of its 6 supplies work"));
  }

  TEST_CASE("a LiteOn controller may be silent for as long as its flash takes") {
    FlashBench bench("powershelf-liteon", Role::PowerShelf);
    bench.addShelfServices({{"pmc_86ae677a", "r1.3.9"}});
    bench.addBundle("liteon-pmc", "the image", {{"pmc_*", "r1.4.0"}});
    const Step flash = firstFlash(bench);
    const Attempt attempt = bench.after(beginFlash(bench, flash));
    CHECK(bench.writes().back().line() == "POST /redfish/v1/UpdateService HTTP/1.1");
    bench.silent = true;
    bench.clock.idleUntil(attempt.startedAt + 19min, {});
    CHECK(bench.provider().poll(flash, attempt).state == State::Running);
    CHECK(bench.provider().check(flash, attempt).state == State::Waiting);
    bench.clock.idleUntil(attempt.startedAt + 21min, {});
    CHECK_THROWS_AS(bench.provider().poll(flash, attempt), Unreachable);
    bench.silent = false;
    bench.addShelfServices({{"pmc_6afb1cf5", "r1.4.0"}});
    CHECK(bench.provider().poll(flash, attempt).state == State::Done);
  }

  TEST_CASE("a shelf is not taken for LiteOn's only because its service root names no vendor") {
    FlashBench bench("powershelf-liteon", Role::PowerShelf);
    bench.addShelfServices({});
    bench.resource("Chassis/powershelf").at("Manufacturer") = "Acme";
    bench.addBundle("liteon-psu", "the image", {{"FW_PSU_*", "0xf1 / 0xf1"}});
    const Diff diff = bench.diff();
    CHECK(diff.changes.empty());
    CHECK(contains(diff.obstacle.value_or(Verdict{}).reason, "no builder in the catalog matches"));
  }

  TEST_CASE("LiteOn's supplies are flashed one at a time, and never twice") {
    FlashBench bench("powershelf-liteon", Role::PowerShelf);
    bench.addShelfServices({});
    addPowerUnits(bench);
    bench.addBundle("liteon-psu", "the image", {{"FW_PSU_*", "0xf1 / 0xf1"}});
    const Diff diff = bench.diff();
    REQUIRE(diff.changes.size() == 6);
    CHECK(diff.changes[3].afterActive == std::vector{diff.changes[2].key});
    const Step flash = *diff.changes[3].write;
    bench.postReply = R"({"Result": "Success"})";
    const Attempt attempt = bench.after(beginFlash(bench, flash));
    const auto upload = bench.writes().at(0);
    CHECK(contains(upload.line(), std::string(kPowerUnits) + "/Actions/UpdateService/ "));
    CHECK(contains(upload.head, "LiteonPowerDeviceId: 3\r\n"));

    json::value& unit = bench.resource(std::string(kPowerUnits) + "/powerdevice3");
    bench.clock.idleUntil(attempt.startedAt + 3min, {});
    CHECK(bench.provider().check(flash, attempt).state == State::Ready);  // It never arrived.
    unit.at("updateProgress") = 3;
    CHECK(bench.provider().check(flash, attempt).state == State::Running);
    CHECK(bench.provider().poll(flash, attempt).state == State::Running);
    CHECK(Providers({&bench.provider()}).capability<PowerControl>("unit")->flashing("unit").state ==
          PowerControl::Flashing::State::Yes);
    unit.at("updateProgress") = 0;
    SUBCASE("it takes") {
      unit.at("Version") = "0xf1 / 0xf1";
      CHECK(bench.provider().poll(flash, attempt).state == State::Done);
    }
    SUBCASE("it does not") {
      bench.clock.idleUntil(attempt.startedAt + 30min, {});
      CHECK(contains(bench.provider().poll(flash, attempt).verdict.reason, "is still 0x1 / 0x1"));
    }
  }

  TEST_CASE("a BlueField's BMC is recognised, and restarted after its flash") {
    FlashBench bench("bluefield3-dpu", Role::Dpu);
    bench.resource("Systems/Bluefield").at("PowerState") = "Off";
    bench.addBundle("dpu-bmc", "the image", {{"BMC_Firmware", "BF-25.04-7"}});
    const Diff diff = bench.diff();
    REQUIRE(diff.changes.size() == 1);
    CHECK(diff.changes[0].activation == Activation::BmcRestart);
    CHECK(beginFlash(bench, firstFlash(bench)).state == State::Running);
    CHECK(contains(bench.writes().at(0).line(), "/UpdateService/update-multipart"));
  }

  TEST_CASE("an AMI BMC keeps its access, is forced by its own setting, and names its task") {
    FlashBench bench("ami-dgx-h100", Role::Compute, "dell-gb200");
    bench.resource("UpdateService").at("Oem").as_object()["AMIUpdateService"] = json::parse(
        R"({"PreserveConfiguration": {"Authentication": false, "Network": false, "SDR": false}})");
    bench.addBundle("bmc", "the image", {{"HostBMC_0", "22.01.01"}});
    bench.postReply = R"({"@odata.id": "/redfish/v1/UpdateService/upload", "Messages": [
        {"MessageId": "Task.1.0.New", "MessageArgs": ["/redfish/v1/TaskService/Tasks/77"]}]})";
    const Report running = beginFlash(bench, firstFlash(bench));
    CHECK(contains(running.token, "/redfish/v1/TaskService/Tasks/77"));
    const auto writes = bench.writes();
    REQUIRE(writes.size() == 2);
    CHECK(contains(writes[0].head, "If-Match: "));
    CHECK(json::parse(writes[0].body) ==
          json::parse(R"({"HttpPushUriOptions": {"ForceUpdate": true},
        "Oem": {"AMIUpdateService": {"PreserveConfiguration":
          {"Authentication": true, "Network": true}}}})"));
    CHECK(writes[1].line() == "POST /redfish/v1/UpdateService/upload HTTP/1.1");
    CHECK(contains(writes[1].body,
                   "name=\"OemParameters\"\r\nContent-Type: application/json\r\n\r\n"
                   R"({"ImageType":"BMC"})"));
  }
}

}  // namespace rackform::testing
