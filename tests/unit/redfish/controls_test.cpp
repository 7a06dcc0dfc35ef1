#include <random>

#include "engine/contract/node_image.hpp"
#include "providers/redfish/hazards.hpp"
#include "providers/redfish/make_steps.hpp"
#include "tests/unit/redfish/captured_tray.hpp"

namespace rackform::testing {
namespace {

using Authority = Step::Authority;
using Names = std::vector<std::string>;

const std::string kLeakingTray = "gb200-compute-nvidia";
const std::string kDryTray = "gb300-compute-supermicro";
const std::string kHostSystem = "Systems/System_0";

Controls& controlsOf(CapturedTray& tray) {
  return *Providers({&tray.provider()}).capability<Controls>("tray");
}

std::vector<Step> activationOf(CapturedTray& tray, Activation activation, Power host) {
  return Providers({&tray.provider()})
      .capability<PowerControl>("tray")
      ->activate("tray", activation, host, "restart");
}

Report checkAs(CapturedTray& tray, Step step, Authority authority) {
  step.authority = authority;
  return tray.provider().check(step, {.firstLook = tray.clock.now() - std::chrono::minutes(1)});
}

bool mayStart(CapturedTray& tray, const Step& step, Authority authority) {
  return checkAs(tray, step, authority).state == Report::State::Ready;
}

TEST_CASE("a person may power off, locate and reset a leaking tray, but nobody may power it on" *
          withoutCaptures()) {
  CapturedTray tray(kLeakingTray);
  Controls& controls = controlsOf(tray);
  const Step off = controls.switchPower("tray", Power::Off, false, "off");
  const Step reset = activationOf(tray, Activation::BmcRestart, Power::On).front();
  for (const Step& step : {off, reset}) {
    CHECK_FALSE(mayStart(tray, step, Authority::Automatic));
    CHECK(mayStart(tray, step, Authority::Operator));
  }
  CHECK(mayStart(tray, controls.locate("tray", true, "led"), Authority::Operator));

  tray.set(kHostSystem, "/PowerState", "Off");
  const Step on = controls.switchPower("tray", Power::On, false, "on");
  const Step aux = activationOf(tray, Activation::AuxCycle, Power::Off).front();
  for (const auto authority : {Authority::Automatic, Authority::Operator, Authority::Emergency}) {
    CHECK(checkAs(tray, on, authority).verdict.reason.starts_with("leak detector"));
    CHECK(checkAs(tray, aux, authority).verdict.reason.starts_with("leak detector"));
  }
}

TEST_CASE("only an emergency powers off another unit than was pinned, and at once" *
          withoutCaptures()) {
  CapturedTray tray(kDryTray);
  tray.set("Chassis/CBC_0", "/Oem/Nvidia/ComputeTrayIndex", -1);  // The fixture's tray is number 0.
  const Step off = controlsOf(tray).switchPower("tray", Power::Off, true, "off");
  REQUIRE(mayStart(tray, off, Authority::Automatic));
  tray.set("Chassis/PDB_0", "/SerialNumber", "ANOTHER");
  CHECK(checkAs(tray, off, Authority::Operator).verdict.remedy == Remedy::Accept);

  tray.set(kHostSystem, "/PowerState", "PoweringOff");
  tray.refuse("Chassis", 500);
  tray.refuse("TaskService", 500);
  const Report report = checkAs(tray, off, Authority::Emergency);
  REQUIRE(report.state == Report::State::Ready);
  tray.provider().start(off, {.token = report.token});
  CHECK(tray.writes() == Names{"POST /redfish/v1/Systems/System_0/Actions/ComputerSystem.Reset "
                               R"({"ResetType":"ForceOff"})"});
}

TEST_CASE("the LED and a boot override go where the tray has them, and are read back" *
          withoutCaptures()) {
  CapturedTray tray(kDryTray);
  tray.set("Chassis/CBC_0", "/Oem/Nvidia/ComputeTrayIndex", -1);
  Provider& provider = tray.provider();
  const Step locate = controlsOf(tray).locate("tray", true, "led");
  const Step once = controlsOf(tray).bootOnce("tray", NetworkBoot::Http, "once");
  const Attempt readBack{.stage = Attempt::Stage::Finished, .writes = 1};
  for (const Step& step : {locate, once}) {
    provider.start(step, {});
    CHECK(provider.check(step, readBack).state == Report::State::Ready);
  }
  CHECK(tray.writes() ==
        Names{R"(PATCH /redfish/v1/Systems/System_0 {"LocationIndicatorActive":true})",
              R"(PATCH /redfish/v1/Systems/System_0/Settings {"Boot":{)"
              R"("BootSourceOverrideEnabled":"Once","BootSourceOverrideTarget":"UefiHttp"}})"});

  tray.set(kHostSystem, "/LocationIndicatorActive", true);
  tray.set(kHostSystem + "/Settings", "/Boot/BootSourceOverrideEnabled", "Once");
  tray.set(kHostSystem + "/Settings", "/Boot/BootSourceOverrideTarget", "UefiHttp");
  for (const Step& step : {locate, once})
    CHECK(provider.check(step, readBack).state == Report::State::Done);
  CHECK(mayStart(tray, once, Authority::Automatic));  // What it shows may have been used up.
}

TEST_CASE("a boot that does not end fails by where it stands and what is expected" *
          withoutCaptures()) {
  using namespace std::chrono_literals;
  using State = Report::State;
  CapturedTray tray(kDryTray);
  const Step on = activationOf(tray, Activation::Reboot, Power::Off).front();
  CHECK(on.boots);
  const auto after = [&](Duration waited, const char* stage) {
    tray.set(kHostSystem, "/BootProgress/LastState", stage);
    return tray.provider().poll(on, {.startedAt = tray.clock.now() - waited}).state;
  };
  const char* initialised = "SystemHardwareInitializationComplete";
  CHECK(after(9min, "MemoryInitializationStarted") == State::Running);
  CHECK(after(10min, "MemoryInitializationStarted") == State::Ended);
  CHECK(controlsOf(tray).bootStage("tray") == "MemoryInitializationStarted");
  CHECK(after(1min, initialised) == State::Running);
  CHECK(after(10min, initialised) == State::Done);
  tray.intent().host.emplace();
  CHECK(after(10min, initialised) == State::Ended);
  CHECK(after(10min, "None") == State::Done);
  tray.intent().image = std::make_shared<NodeImage>();
  CHECK(after(1min, initialised) == State::Done);
  CHECK(after(10min, "PCIResourceConfigStarted") == State::Ended);
}

TEST_CASE("a power cut names every active device that it feeds") {
  Site site;
  site.inventory = Inventory(
      {{.name = "r1"}, {.name = "r2"}},
      {{.name = "r1-c01", .role = Role::Compute, .rack = "r1"},
       {.name = "r1-c02", .role = Role::Compute, .lifecycle = Lifecycle::Rma, .rack = "r1"},
       {.name = "r1-d01", .role = Role::Dpu, .rack = "r1", .parent = "r1-c01"},
       {.name = "r1-d02",
        .role = Role::Dpu,
        .lifecycle = Lifecycle::Planned,
        .rack = "r1",
        .parent = "r1-c01"},
       {.name = "r1-d03", .role = Role::Dpu, .rack = "r1", .parent = "r1-c02"},
       {.name = "r1-p01", .role = Role::PowerShelf, .rack = "r1"},
       {.name = "r1-p02", .role = Role::PowerShelf, .rack = "r1"},
       {.name = "r1-s01", .role = Role::Switch, .rack = "r1"},
       {.name = "r2-c01", .role = Role::Compute, .rack = "r2"}});
  site.machines["r1-c01"];
  const auto cycle = redfish::activationSteps(site, site.inventory.at("r1-c01"),
                                              Activation::AuxCycle, Power::On, "cycle", 1);
  CHECK(cycle.at(0).cuts == Names{"r1-c01"});
  CHECK(cycle.at(1).cuts == Names{"r1-c01", "r1-d01"});
  CHECK(redfish::powerOffStep(site, site.inventory.at("r1-p01"), "off").cuts ==
        Names{"r1-p01", "r1-c01", "r1-s01", "r1-d01", "r1-d03"});
}

TEST_CASE("a serial is itself in any case and padding, and no other") {
  std::mt19937 random(7);
  for (int trial = 0; trial < 500; ++trial) {
    const auto serial = "Ha" + std::to_string(random());
    const auto padded = std::string(random() % 3, ' ') + std::string(random() % 3, '0') + "hA" +
                        serial.substr(2) + std::string(random() % 3, ' ');
    CHECK(redfish::sameSerial(serial, padded));
    CHECK_FALSE(redfish::sameSerial(serial + "0", padded));
  }
  CHECK_FALSE(redfish::sameSerial("", " "));
  CHECK_FALSE(redfish::sameSerial("000", ""));
}

}  // namespace
}  // namespace rackform::testing
