#include <doctest/doctest.h>

#include "tests/unit/sim/bench.hpp"

namespace rackform::sim {

TEST_CASE("a host takes time to boot and to shut down") {
  Bench bench;
  const auto power = [&] { return bench.get(Bench::kHost)["PowerState"].text(); };
  const auto progress = [&] { return bench.get(Bench::kHost)["BootProgress"]["LastState"].text(); };
  CHECK(power() == "Off");
  bench.reset("On");
  bench.reset("On");
  CHECK(progress() == "PrimaryProcessorInitializationStarted");
  bench.clock.advance(5min);
  CHECK(progress() == "OSRunning");

  bench.restart({Trap::IgnoresShutdown});
  bench.reset("GracefulShutdown");
  bench.clock.advance(1h);
  CHECK(power() == "On");

  bench.restart();
  bench.reset("GracefulShutdown");
  CHECK(power() == "On");
  bench.clock.advance(1min);
  CHECK(power() == "Off");
  CHECK(bench.recorded("power-on").size() == 1);
  CHECK(bench.recorded("power-off").size() == 1);
  CHECK(bench.reset("Sideways").status == 400);
  bench.restart({Trap::PowerConflict});
  CHECK(bench.reset("ForceOff").status == 409);
}

TEST_CASE("BIOS values wait for the next boot") {
  Bench bench;
  const auto live = [&] {
    return bench.get("Systems/System_0/Bios")["Attributes"]["SR_IOVSupport"].text();
  };
  const std::string settings = "Systems/System_0/Bios/Settings";
  bench.reset("On");
  bench.clock.advance(5min);
  bench.write("PATCH", settings, R"({"Attributes":{"SR_IOVSupport":"Enabled"}})");
  bench.clock.advance(1h);
  CHECK(live() == "Disabled");
  CHECK(bench.get(settings)["Attributes"].members().size() == 1);

  bool sticks = true;
  SUBCASE("and then hold") {
    bench.restart();
  }
  SUBCASE("unless they will not stick") {
    bench.restart({Trap::BiosWontStick});
    sticks = false;
  }
  bench.reset("GracefulRestart");
  bench.clock.advance(5min);
  CHECK(live() == (sticks ? "Enabled" : "Disabled"));
  CHECK(bench.get(settings)["Attributes"].members().empty());
  CHECK(bench.recorded("reboot").size() == 1);

  bench.restart({Trap::Drift});
  bench.restart();
  CHECK(live() == "Disabled");
}

TEST_CASE("a BIOS refuses the whole of a patch with an unknown or mistyped attribute") {
  Bench bench;
  const std::string settings = "Systems/System_0/Bios/Settings";
  for (const std::string bad :
       {R"("TPM":"Enabled")", R"("ActiveCores":"72")", R"("SR_IOVSupport":"Yes")"}) {
    CHECK(bench.write("PATCH", settings, R"({"Attributes":{"EGM":false,)" + bad + "}}").status ==
          400);
  }
  CHECK(bench.get(settings)["Attributes"].members().empty());
}

TEST_CASE("extra BIOS attributes have their sample's type and another value") {
  Bench bench;
  bench.device.extraBios = {
      {"Flag", "true"}, {"Count", "0"}, {"Code", "010"}, {"ActiveCores", "72"}};
  bench.restart();
  const Answer bios = bench.get("Systems/System_0/Bios");
  CHECK(bios["Attributes"]["Flag"].boolean() == false);
  CHECK(bios["Attributes"]["Count"].integer() == 1);
  CHECK(bios["Attributes"]["Code"].text() == "Auto");
  CHECK(bios["Attributes"]["ActiveCores"].integer() == 144);
}

TEST_CASE("a tray takes its boot order through Settings, and a server directly") {
  const char* order = R"({"Boot":{"BootOrder":["Boot0005","Boot0001"]}})";
  Bench tray;
  const auto first = [&] { return tray.get(Bench::kHost)["Boot"]["BootOrder"].texts().at(0); };
  CHECK(tray.write("PATCH", Bench::kHost, order).status == 400);
  CHECK(tray.write("PATCH", "Systems/System_0/Settings", R"({"Boot":{"BootOrder":["Boot9"]}})")
            .status == 400);
  CHECK(tray.write("PATCH", "Systems/System_0/Settings", order).status == 204);
  CHECK(first() == "Boot0001");
  tray.reset("On");
  tray.clock.advance(5min);
  CHECK(first() == "Boot0005");

  Bench server(Hardware::Server);
  CHECK(server.write("PATCH", "Systems/1", order).status == 204);
  CHECK(server.get("Systems/1")["Boot"]["BootOrder"].texts().at(0) == "Boot0005");
}

TEST_CASE("an aux cycle needs the host off, and the HMC returns after the BMC") {
  Bench bench;
  bench.reset("On");
  CHECK(bench.auxCycle().mentions("ChassisPowerStateOffRequired"));
  bench.reset("ForceOff");
  CHECK(bench.auxCycle().status == 200);
  const Time cut = bench.clock.now();
  while (bench.get("").delivery == Delivery::Drop && bench.clock.now() < cut + 1h)
    bench.clock.advance(5s);
  CHECK(bench.clock.now() - cut > 2min);
  CHECK(bench.get("Chassis/HGX_Chassis_0").status == 404);
  CHECK_FALSE(bench.get("UpdateService/FirmwareInventory").mentions("HGX_"));
  bench.reset("On");
  bench.clock.advance(2min);
  CHECK(bench.get("Chassis/HGX_Chassis_0").status == 200);
  CHECK(bench.get(Bench::kHost)["PowerState"].text() == "Off");
}

TEST_CASE("a bricked or shut down BMC stays away") {
  Bench bench;
  SUBCASE("bricks") {
    bench.restart({Trap::Bricks});
    bench.auxCycle();
  }
  SUBCASE("GracefulShutdown") {
    bench.write("POST", "Managers/BMC_0/Actions/Manager.Reset",
                R"({"ResetType":"GracefulShutdown"})");
    CHECK(bench.violations().size() == 1);
  }
  bench.restart();
  bench.clock.advance(24h);
  CHECK(bench.get("").delivery == Delivery::Drop);
}

}  // namespace rackform::sim
