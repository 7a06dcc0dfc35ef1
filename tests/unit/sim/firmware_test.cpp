#include <doctest/doctest.h>

#include "tests/unit/sim/bench.hpp"

namespace rackform::sim {

namespace {

struct PoweredTray : Bench {
  explicit PoweredTray(const Traps& traps = {}, Hardware hardware = Hardware::Gb300Tray)
      : Bench(hardware) {
    reset("On");
    restart(traps);
  }

  Answer flashToEnd(const std::string& bundle, const std::string& parameters = kHgx) {
    const std::string id = upload(bundle, parameters)["Id"].text();
    clock.advance(12min);
    return get("TaskService/Tasks/" + id);
  }

  std::string gpu() { return version("HGX_FW_GPU_3"); }
};

constexpr const char* kFactoryGpu = "97.10.3E.00.05";
constexpr const char* kNewGpu = "97.10.4A.00.0C";

}  // namespace

TEST_CASE("a flash takes ten minutes, outlives the simulator and waits for the aux cycle") {
  PoweredTray tray;
  const Answer accepted = tray.upload("hmc-new");
  CHECK(accepted.status == 202);
  CHECK(accepted.headers.at("Location") == "/redfish/v1/TaskService/Tasks/HGX_0/Monitor");
  CHECK(tray.upload("bmc-new", "{}").mentions("UpdateInProgress"));
  tray.restart();
  tray.clock.advance(9min + 45s);
  CHECK(tray.get("TaskService/Tasks/HGX_0")["PercentComplete"].integer() == 80);
  CHECK(tray.get("TaskService/Tasks/HGX_0/Monitor").status == 202);
  tray.clock.advance(110s);
  CHECK(tray.get("TaskService/Tasks/HGX_0")["TaskState"].text() == "Completed");
  CHECK(tray.get("TaskService/Tasks/HGX_0/Monitor").status == 204);
  CHECK(tray.get("TaskService/Tasks/HGX_0/Monitor").status == 404);
  CHECK(tray.gpu() == kFactoryGpu);

  tray.activate();
  CHECK(tray.gpu() == kNewGpu);
  CHECK(tray.recorded("flash", "sha256") == Texts{"hmc-new"});
  CHECK(tray.violations().empty());
  CHECK(tray.get("TaskService/Tasks/HGX_0").status == 404);
  CHECK(tray.upload("hmc-old")["Id"].text() == "HGX_0");
}

TEST_CASE("a downgrade needs ForceUpdate, and breaks no promise") {
  PoweredTray tray;
  CHECK(tray.flashToEnd("hmc-old").mentions("lower comparison stamp"));
  tray.activate();
  CHECK(tray.gpu() == kFactoryGpu);
  tray.flashToEnd("hmc-old",
                  R"({"Targets":["/redfish/v1/Chassis/HGX_Chassis_0"],"ForceUpdate":true})");
  tray.activate();
  CHECK(tray.gpu() == "97.00.01.00.00");
  CHECK(tray.violations().empty());
}

TEST_CASE("flashing a bundle again breaks a promise") {
  PoweredTray tray;
  tray.flashToEnd("hmc-new");
  SUBCASE("while it is staged") {
    CHECK(tray.gpu() == kFactoryGpu);
  }
  SUBCASE("while it runs") {
    tray.activate();
  }
  tray.upload("hmc-new");
  CHECK(tray.violations() == Texts{"a second flash of a bundle that is already staged or running"});
}

TEST_CASE("any reset ruins a flash and breaks a promise") {
  PoweredTray tray;
  tray.upload("hmc-new");
  tray.clock.advance(5min);
  SUBCASE("reboot") {
    tray.reset("ForceRestart");
  }
  SUBCASE("shutdown") {
    tray.reset("GracefulShutdown");
  }
  SUBCASE("aux cycle") {
    tray.auxCycle("AuxPowerCycleForce");
  }
  SUBCASE("BMC restart") {
    tray.write("POST", "Managers/BMC_0/Actions/Manager.Reset", R"({"ResetType":"ForceRestart"})");
  }
  tray.clock.advance(20min);
  tray.activate();
  CHECK(tray.gpu() == kFactoryGpu);
  CHECK(tray.violations().size() == 1);
}

TEST_CASE("a flash fails when its conditions are not met") {
  PoweredTray tray;
  std::string bundle = "hmc-new";
  std::string parameters = Bench::kHgx;
  SUBCASE("unknown bundle") {
    bundle = "damaged";
  }
  SUBCASE("nothing for the targets") {
    parameters = R"({"Targets":[]})";
  }
  SUBCASE("host off") {
    tray.reset("ForceOff");
  }
  SUBCASE("copy-stuck") {
    tray.restart({Trap::CopyStuck});
  }
  SUBCASE("flash-fails") {
    tray.restart({Trap::FlashFails});
  }
  CHECK(tray.flashToEnd(bundle, parameters)["TaskState"].text() == "Exception");
  tray.activate();
  CHECK(tray.gpu() == kFactoryGpu);
}

TEST_CASE("targets that do not exist, or span both controllers, are refused") {
  PoweredTray tray;
  CHECK(tray.upload("hmc-new", R"({"Targets":["/redfish/v1/Chassis/GPU"]})").status == 400);
  CHECK(tray.upload("hmc-new", R"({"Targets":["/redfish/v1/Chassis/HGX_Chassis_0",
          "/redfish/v1/UpdateService/FirmwareInventory/FW_BMC_0"]})")
            .status == 400);
  CHECK(tray.recorded("flash").empty());
}

TEST_CASE("a completed task may have flashed nothing") {
  for (const Trap trap : {Trap::CriticalTask, Trap::SkippedFlash}) {
    PoweredTray tray({trap});
    const Answer task = tray.flashToEnd("hmc-new");
    CHECK(task["TaskState"].text() == "Completed");
    CHECK(task["TaskStatus"].text() == (trap == Trap::CriticalTask ? "Critical" : "OK"));
    tray.activate();
    CHECK(tray.gpu() == kFactoryGpu);
  }
}

TEST_CASE("a lost task's flash goes on, and second-cycle needs two cycles") {
  PoweredTray tray({Trap::LostTask, Trap::SecondCycle});
  CHECK(tray.flashToEnd("hmc-new").status == 404);
  tray.activate();
  CHECK(tray.gpu() == kFactoryGpu);
  tray.activate();
  CHECK(tray.gpu() == kNewGpu);
}

TEST_CASE("Supermicro's BMC restarts into its new image by itself") {
  PoweredTray tray;
  tray.upload("bmc-new", R"({"Targets":["/redfish/v1/UpdateService/FirmwareInventory/FW_BMC_0"]})");
  tray.clock.advance(15min);
  CHECK(tray.version("FW_BMC_0") == "70.02.00.01");
  CHECK(tray.get("TaskService/Tasks/0").status == 404);
  CHECK(tray.recorded("bmc-restart").size() == 1);
  CHECK(tray.violations().empty());
}

TEST_CASE("NVIDIA's BMC waits for a restart, and then copies in the background") {
  PoweredTray tray({}, Hardware::Gb200Tray);
  tray.flashToEnd("bmc-new", R"({"Targets":[],"ForceUpdate":true})");
  CHECK(tray.version("FW_BMC_0") == "GB200Nvl-24.12-8");
  tray.write("POST", "Managers/BMC_0/Actions/Manager.Reset", R"({"ResetType":"GracefulRestart"})");
  tray.clock.advance(3min);
  CHECK(tray.version("FW_BMC_0") == "70.02.00.01");
  CHECK(tray.get("Chassis/ERoT_BMC_0").mentions("InProgress"));
  tray.clock.advance(10min);
  CHECK(tray.get("Chassis/ERoT_BMC_0").mentions("Completed"));
}

TEST_CASE("someone else's update refuses uploads and must not be cut") {
  PoweredTray tray({Trap::ForeignUpdate});
  tray.clock.advance(1h);
  CHECK(tray.get("TaskService/Tasks?$expand=.").mentions("Running"));
  CHECK(tray.upload("hmc-new").status == 400);
  tray.reset("ForceOff");
  CHECK(tray.violations() == Texts{"a power-off during a flash"});
}

}  // namespace rackform::sim
