#include <doctest/doctest.h>

#include "tests/unit/sim/hall.hpp"

namespace rackform::sim {
namespace {

constexpr const char* kApplyAtOnce =
    R"({"HttpPushUriOptions":{"HttpPushUriApplyTime":{"ApplyTime":"Immediate"}}})";
constexpr const char* kDeltaSupplies = "Chassis/PowerShelf_0/PowerSubsystem/PowerSupplies/";
constexpr const char* kCoolant = "ThermalEquipment/CDUs/1/SecondaryCoolantConnectors/1";

std::string versionIn(Hall& hall, const std::string& name, const std::string& id) {
  return hall.get(name, "UpdateService/FirmwareInventory/" + id)["Version"].text();
}

double readingOf(JsonView sensor) {
  return sensor["Reading"].value()->to_number<double>();
}

}  // namespace

TEST_CASE("a rack dies with its last shelf, and returns by each device's restore policy") {
  Hall hall;
  hall.power("cdu", true);
  hall.power("c1", true);
  for (const char* shelf : {"p1", "p2", "p3"}) hall.power(shelf, false);
  CHECK(hall.answers("c1"));
  hall.power("p4", false);
  CHECK(hall.recorded("power-lost") == Texts{"c1", "c2", "d1", "s1"});

  hall.clock.advance(1h);
  hall.restart();
  for (const char* load : {"c1", "c2", "d1", "s1"}) CHECK_FALSE(hall.answers(load));
  hall.power("p2", true);
  hall.clock.advance(2min);
  CHECK_FALSE(hall.answers("s1"));
  hall.clock.advance(10min);
  CHECK(hall.machine("s1").hostUp());
  CHECK(hall.machine("d1").hostUp());
  CHECK(hall.machine("c1").hostUp());
  CHECK(hall.machine("c1").boots() == 2);
  CHECK(hall.get("c2", "Systems/System_0")["PowerState"].view() == "Off");
  CHECK(hall.recorded("booted-before-switch").empty());
  CHECK(hall.violations().empty());
}

TEST_CASE("shelves that are delivered off stay on once they have been switched on") {
  Hall::Faults faults;
  for (const char* shelf : {"p1", "p2", "p3", "p4"}) faults[shelf] = {Trap::ShelfOff};
  Hall hall(faults);
  CHECK_FALSE(hall.answers("c1"));
  const Answer supply = hall.get("p1", std::string(kDeltaSupplies) + "1");
  CHECK(supply["Oem"]["deltaenergysystems"]["Power"].boolean() == false);
  CHECK(hall.get("p4", "Chassis/PowerShelf_0")["PowerState"].view() == "Off");

  hall.power("p1", true);
  CHECK(hall.violations() ==
        Texts{"s1 the rack's power restored while every cooling unit of the rack is off"});
  hall.clock.advance(5min);
  hall.restart(faults);
  CHECK(hall.answers("c1"));
}

TEST_CASE("the shelves that are on share the rack's draw, and a failed supply takes none") {
  Hall hall({{"p1", {Trap::SupplyFailed}}});
  const auto watts = [&](const std::string& id) {
    return readingOf(hall.get("p1", "Chassis/PowerShelf_0/Sensors/" + id).parsed);
  };
  const double idle = watts("total_power_in");
  hall.power("c1", true);
  const double running = watts("total_power_in");
  CHECK(running > idle + 200);
  const Answer liteOn = hall.get("p4", "Chassis/powershelf/Sensors/power_chassis_input_power");
  CHECK(liteOn["Id"].view() == "chassis_input_power");
  CHECK(readingOf(liteOn.parsed) == running);
  hall.power("p3", false);
  hall.power("p4", false);
  CHECK(watts("total_power_in") == doctest::Approx(2 * running).epsilon(0.01));
  CHECK(watts("ps3_output_power") == 0);
  CHECK(watts("ps1_output_power") == doctest::Approx(watts("total_power_out") / 5).epsilon(0.01));
  CHECK(hall.get("p1", std::string(kDeltaSupplies) + "3")["Status"]["Health"].view() == "Critical");
}

TEST_CASE("a shelf's firmware waits for a reset unless it is told to apply at once") {
  Hall hall;
  CHECK(hall.push("p1", "UpdateService", "delta-pmc").status == 405);
  CHECK(hall.push("p1", "UpdateService/update", "delta-pmc").status == 202);
  hall.clock.advance(15min);
  CHECK(versionIn(hall, "p1", "FW_PMC_primary") == "3.2.4");
  hall.write("p1", "POST", "Managers/PMC_0/Actions/Manager.Reset",
             R"({"ResetType":"ForceRestart"})");
  hall.clock.advance(3min);
  CHECK(versionIn(hall, "p1", "FW_PMC_primary") == "3.3.0");

  CHECK(hall.write("p1", "PATCH", "UpdateService", kApplyAtOnce).status == 204);
  hall.push("p1", "UpdateService/update", "delta-psu");
  hall.clock.advance(30min);
  CHECK(hall.get("p1", std::string(kDeltaSupplies) + "6")["FirmwareVersion"].view() == "01060106");
  CHECK(hall.violations().empty());
}

TEST_CASE("LiteOn takes its image at the update service, is silent meanwhile, and knows Delta's") {
  Hall hall;
  hall.write("p4", "PATCH", "UpdateService", kApplyAtOnce);
  CHECK(hall.push("p4", "UpdateService/update", "liteon-pmc").status == 404);
  hall.push("p4", "UpdateService", "delta-pmc");
  hall.clock.advance(1min);
  CHECK(hall.get("p4", "TaskService/Tasks/0").mentions("VerificationFailed"));
  CHECK(hall.push("p4", "UpdateService", "liteon-pmc").status == 202);
  hall.clock.advance(15min);
  CHECK_FALSE(hall.answers("p4"));
  hall.clock.advance(8min);
  CHECK(versionIn(hall, "p4", "pmc_86ae677a") == "r1.4.0");
}

TEST_CASE("flashing more than half of the shelves at once is a violation") {
  Hall hall;
  hall.push("p1", "UpdateService/update", "delta-psu");
  hall.push("p2", "UpdateService/update", "delta-psu");
  SUBCASE("a third at once") {
    hall.push("p3", "UpdateService/update", "delta-psu");
    CHECK(hall.recorded("violation") == Texts{"p3"});
  }
  SUBCASE("a third afterwards, though nobody has asked the first two") {
    hall.clock.advance(31min);
    hall.push("p3", "UpdateService/update", "delta-psu");
    CHECK(hall.violations().empty());
  }
}

TEST_CASE("to cut the rack's power under a flash is a violation, unless that device leaks") {
  Hall hall({{"c2", {Trap::Leak}}});
  hall.power("cdu", true);
  for (const char* tray : {"c1", "c2"}) hall.machine(tray).flashInBand(hall.clock.now() + 5min);
  hall.push("d1", "UpdateService/update", "dpu");
  hall.powerShelves(false);
  CHECK(hall.violations() == Texts{"c1 the rack's power cut during an in-band flash",
                                   "d1 the rack's power cut during a flash"});
  CHECK(hall.machine("c2").inBandFlashCutAt() == hall.clock.now());
}

TEST_CASE("a tray's aux cycle takes its DPU along, and activates or ruins the DPU's flash") {
  Hall hall;
  hall.push("d1", "UpdateService/update", "dpu");
  hall.machine("c2").auxCycle();
  CHECK(hall.answers("d1"));
  std::string expected = "BF-24.10-10";
  SUBCASE("too soon") {}
  SUBCASE("after the flash") {
    hall.clock.advance(15min);
    expected = "BF-25.04-7";
  }
  hall.machine("c1").auxCycle();
  CHECK_FALSE(hall.answers("d1"));
  CHECK(hall.machine("c1").lastAuxCycle() == hall.clock.now());
  hall.clock.advance(4min);
  CHECK(versionIn(hall, "d1", "BMC_Firmware") == expected);
  CHECK(hall.violations().size() == (expected == "BF-24.10-10" ? 1 : 0));
}

TEST_CASE("a cooling unit is off from the factory, and a host may not start without it") {
  Hall hall;
  CHECK(hall.get("cdu", "ThermalEquipment/CDUs/1")["Status"]["State"].view() == "Disabled");
  hall.power("c1", true);
  CHECK(hall.violations() == Texts{"c1 a power-on while every cooling unit of the rack is off"});
  hall.power("cdu", true);
  hall.power("c2", true);
  CHECK(hall.violations().size() == 1);

  const auto flow = [&] { return readingOf(hall.get("cdu", kCoolant)["FlowLitersPerMinute"]); };
  CHECK(flow() == 0);
  hall.clock.advance(1min);
  hall.devices.back().minimumLitersPerMinute = 2000;
  hall.restart();
  CHECK(flow() > 2000);
  CHECK_FALSE(hall.get("cdu", "ThermalEquipment/CDUs/1/LeakDetection").mentions("Critical"));
  hall.restart({{"cdu", {Trap::LowFlow, Trap::Leak}}});
  CHECK(flow() < 2000);
  CHECK(hall.get("cdu", "Chassis/CDU/LeakDetectors/Moisture")["DetectorState"].view() ==
        "Critical");
  hall.power("cdu", false);
  CHECK(hall.violations().size() == 1);
}

TEST_CASE("the record names the trays that a switch's boot leaves behind") {
  Hall hall;
  hall.power("cdu", true);
  hall.power("c1", true);
  hall.clock.advance(10min);
  hall.machine("s1").restartItself(hall.clock.now() + 30s);
  CHECK_FALSE(hall.machine("s1").hostUp());
  hall.clock.advance(1min);
  hall.power("c2", true);
  CHECK(hall.machine("s1").boots() == 1);
  CHECK(hall.recorded("booted-before-switch", "switch") == Texts{"c1 s1"});
}

}  // namespace rackform::sim
