#include "engine/run/boots.hpp"
#include "engine/workflows/reconcile.hpp"
#include "tests/unit/engine/rig.hpp"

namespace rackform::testing {
namespace {

constexpr const char* kWholeRack = "r1-k01,r1-p[01-04],r1-s[01-02],r1-c[01-03]";

void declareOn(Rig& rig, const Lines& devices, const char* now = "off") {
  rig.bmc.want(devices, {.key = kPower, .value = "on"});
  for (const auto& device : devices) {
    rig.site.machines[device].power = Power::On;
    rig.world[device].live[kPower] = now;
  }
}

Wish switchFirmware() {
  Wish wish = firmware();
  wish.bundle = "switch";
  wish.takes = 30min;
  return wish;
}

std::size_t bootsOf(const Rig& rig, const std::string& device) {
  return static_cast<std::size_t>(std::ranges::count(rig.world.seenBy(device), "power=on"));
}

TEST_CASE("power comes on in order") {
  Rig rig(kWholeRack);
  declareOn(rig, names(kWholeRack));
  rig.converge();
  const auto on = [&](const char* device) { return rig.world.only(device, "power=on"); };
  CHECK(on("r1-p01").began >= on("r1-k01").ends);
  CHECK(on("r1-s01").began >= on("r1-p04").ends);
  CHECK(on("r1-c01").began >= on("r1-s02").ends);
}

TEST_CASE("trays need half of the shelves, and their cooling") {
  Rig rig(kWholeRack);
  declareOn(rig, names(kWholeRack));
  rig.world["r1-p01"].dead = rig.world["r1-p02"].dead = true;
  SUBCASE("half is enough") {
    rig.apply();
    CHECK(rig.world.whoSaw("power=on") == names("r1-c[01-03],r1-k01,r1-p[03-04],r1-s[01-02]"));
  }
  SUBCASE("a third shelf fails as it is switched on") {
    rig.world["r1-p03"].drops[kPower] = 100;
    CHECK(mentions(rig.apply().troubles.at("r1-c01").reason, "needs 2 of r1-p[01-04] running"));
    CHECK(rig.world.seenBy("r1-c01").empty());
  }
  SUBCASE("the cooling unit is dead") {
    rig.world["r1-k01"].dead = true;
    CHECK(rig.plan().steps.empty());
  }
}

TEST_CASE("a running tray needs nothing of its shelves") {
  Rig rig("r1-p[01-02],r1-c01");
  declareOn(rig, names("r1-p[01-02],r1-c01"), "on");
  rig.world["r1-p01"].dead = rig.world["r1-p02"].dead = true;
  rig.bmc.want({"r1-c01"}, firmware());
  CHECK_FALSE(rig.apply().troubles.contains("r1-c01"));
}

TEST_CASE("shelves that are not targeted are read, and never changed") {
  Rig rig("r1-p[01-02],r1-c01");
  declareOn(rig, names("r1-p[01-02],r1-c01"));
  rig.bmc.want({"r1-p01"}, firmware());
  CHECK(rig.plan({"r1-c01"}).devicesWith(Outcome::Blocked) == Lines{"r1-c01"});
  rig.world["r1-p01"].live[kPower] = "on";
  CHECK(rig.run(rig.plan({"r1-c01"})).troubles.empty());
  CHECK(rig.world.log.size() == 1);
}

TEST_CASE("a rack with no power is read once its shelves run, whatever they have left to do") {
  Rig rig("r1-p[01-02],r1-c01");
  declareOn(rig, names("r1-p[01-02],r1-c01"));
  rig.bmc.want(names("r1-p[01-02]"), {.key = "psu", .takes = 5h, .bundle = "psu"});
  rig.world["r1-c01"].dead = true;
  const auto result = rig.apply(whenStarted("r1-p01/power", [&] {
    const std::scoped_lock lock(rig.world.mutex);
    rig.world["r1-c01"].dead = false;
  }));
  CHECK(result.troubles.empty());
  CHECK(rig.world.only("r1-c01", "power=on").ends < rig.world.only("r1-p01", "psu=new").ends);
}

TEST_CASE("trays are flashed beside their switches, and boot after them") {
  Rig rig("r1-s01,r1-c[01-03]");
  rig.site.rollout.canary = 0;
  rig.bmc.want({"r1-s01"}, switchFirmware());
  rig.bmc.want(names("r1-c[01-02]"), firmware());
  const Plan plan = rig.plan();
  REQUIRE(plan.visits.size() == 1);
  CHECK(plan.visits[0].devices.size() == 4);
  rig.converge();
  CHECK(rig.world.only("r1-c01", "fw=new").began == rig.world.only("r1-s01", "fw=new").began);
  for (const auto& tray : names("r1-c[01-03]"))
    CHECK(rig.world.only(tray, "power=on").began >= rig.world.only("r1-s01", "power=on").ends);
}

TEST_CASE("a tray that its switch's restart left behind is restarted, once, by the next apply") {
  Rig rig("r1-s01,r1-c01");
  rig.bmc.want({"r1-s01"}, switchFirmware());
  rig.run(rig.plan({"r1-s01"}));
  CHECK(bootsOf(rig, "r1-c01") == 0);
  rig.converge();
  CHECK(bootsOf(rig, "r1-c01") == 1);
}

TEST_CASE("a tray's owed restart does not depend on the clock") {
  Rig rig("r1-s01,r1-c01");
  const auto note = [&](const char* device, Duration ahead) {
    noteBoot(rig.site.inventory.at(device), rig.world.clock.now() + ahead, rig.site, rig.store());
  };
  note("r1-c01", 2000h);
  note("r1-s01", 1000h);
  rig.converge();
  CHECK(bootsOf(rig, "r1-c01") == 1);
}

TEST_CASE("running trays are left running if no switch restarts after all") {
  Rig rig("r1-s01,r1-c[01-02]");
  rig.bmc.want({"r1-s01"}, switchFirmware());
  const Plan plan = rig.plan();
  SUBCASE("its flash fails") {
    rig.world["r1-s01"].drops["fw"] = 100;
  }
  SUBCASE("a tray has been held since the plan") {
    rig.store().hold({"r1-c01"}, {.by = "carol"});
  }
  CHECK(rig.run(plan).troubles.contains("r1-s01"));
  CHECK(rig.world.whoSaw("power=off").empty());
}

TEST_CASE("a setting that a killed run left open on a switch restarts no tray") {
  for (int moment = 0;; ++moment) {
    Rig rig("r1-s01,r1-c01");
    rig.bmc.want({"r1-s01"}, {.key = "ntp"});
    if (!rig.runAndKill(rig.plan(), moment)) break;
    rig.converge();
    CHECK(rig.world.seenBy("r1-c01").empty());
  }
}

TEST_CASE("killed anywhere, a targeted tray comes back on shelves that are not targeted") {
  for (int moment = 0;; ++moment) {
    Rig rig("r1-p01,r1-c01");
    declareOn(rig, names("r1-p01,r1-c01"), "on");
    rig.bmc.want({"r1-c01"}, {.key = "bios", .activation = Activation::Reboot});
    if (!rig.runAndKill(rig.plan({"r1-c01"}), moment)) break;
    CAPTURE(moment);
    CHECK(rig.run(rig.plan({"r1-c01"})).troubles.empty());
  }
}

TEST_CASE("a host that a killed run left booting is waited for, and the plan says so") {
  int remarks = 0;
  for (int moment = 0;; ++moment) {
    Rig rig("r1-c01");
    declareOn(rig, {"r1-c01"});
    rig.os.bootTime = 3min;
    rig.os.want({"r1-c01"}, {.key = "motd"});
    if (!rig.runAndKill(rig.plan(), moment)) break;
    CAPTURE(moment);
    for (const auto& notice : rig.plan().notices)
      remarks += notice.text.starts_with("its host is still booting") ? 1 : 0;
    rig.converge();
    CHECK(rig.plan().notices.empty());
  }
  CHECK(remarks > 0);
}

TEST_CASE("a saved plan starts no tray on cooling that has stopped since") {
  Rig rig("r1-k01,r1-c01");
  declareOn(rig, {"r1-c01"});
  const Plan plan = rig.plan();
  CHECK_NOTHROW(requireSameSupplies(plan, rig.environment()));
  rig.world["r1-k01"].live[kPower] = "off";
  CHECK_THROWS_WITH(requireSameSupplies(plan, rig.environment()), doctest::Contains("r1-k01"));
}

TEST_CASE("a tray is not shut down for an aux cycle that its held DPU forbids") {
  Rig rig("r1-c01,r1-d01");
  rig.bmc.want({"r1-c01"}, firmware());
  rig.store().hold({"r1-d01"}, {.by = "carol"});
  CHECK(rig.plan().devicesWith(Outcome::Blocked) == Lines{"r1-c01"});
}

TEST_CASE("a tray may share a bundle with a device that it waits for") {
  for (const char* other : {"r1-s01", "r1-d01"}) {
    Rig rig(std::string("r1-c01,") + other);
    Wish slow = firmware();
    slow.takes = 5h;
    rig.bmc.want({"r1-c01"}, slow);
    rig.bmc.want({other}, firmware());
    rig.converge();
  }
}

TEST_CASE("a bundle that failed in a rack-wide visit is not proven") {
  Rig rig("r1-s01,r1-c01");
  rig.site.rollout.canary = 0;
  rig.bmc.want({"r1-s01"}, switchFirmware());
  rig.bmc.want({"r1-c01"}, firmware());
  rig.world["r1-c01"].drops["fw"] = 100;
  rig.apply();
  CHECK(rig.store().provenBundles() == std::set<std::string>{"switch"});
}

TEST_CASE("a dead switch holds up no tray") {
  Rig rig("r1-s[01-02],r1-c01");
  declareOn(rig, names("r1-s[01-02],r1-c01"));
  rig.bmc.want(names("r1-s[01-02]"), switchFirmware());
  rig.world["r1-s01"].dead = true;
  const auto result = rig.apply();
  CHECK(result.troubles.size() == 1);
  CHECK(bootsOf(rig, "r1-c01") == 1);
}

/// Running trays with firmware, under switches that are off and answer ten minutes after a start.
void declareLateSwitches(Rig& rig) {
  rig.addScheduler();
  rig.site.rollout.canary = 0;
  rig.site.rollout.budgetTrays = 2;
  declareOn(rig, names("r1-s[01-02]"));
  rig.os.bootTime = 10min;
  rig.os.want(names("r1-s[01-02]"), switchFirmware());
  rig.bmc.want(names("r1-c[01-02]"), firmware());
  rig.bmc.want(names("r1-c[01-02]"), {.key = kPower, .value = "on", .afterActive = {"fw"}});
}

TEST_CASE("trays are flashed while their switches are still booting") {
  Rig rig("r1-s[01-02],r1-c[01-02]");
  declareLateSwitches(rig);
  SUBCASE("and share their visit") {
    rig.converge();
    CHECK(rig.world.only("r1-c01", "power=on").began > rig.world.only("r1-s02", "aux=cycle").ends);
    CHECK(rig.world.writesOf("drained=no").back().began >
          rig.world.only("r1-s02", "aux=cycle").ends);
    CHECK(rig.store().provenBundles().size() == 2);
  }
  SUBCASE("that are up to date") {
    rig.world["r1-s01"].live["fw"] = rig.world["r1-s02"].live["fw"] = "new";
    rig.converge();
  }
  SUBCASE("that never come up") {
    rig.os.bootTime = 1000h;
    CHECK(endedAs(rig.apply(), Outcome::Unreachable) == names("r1-s[01-02]"));
  }
  SUBCASE("whose password fails, which stops no bundle") {
    rig.site.rollout.canary = 1;
    rig.os.unlockedBy = "password";
    rig.os.want(names("r1-s[01-02]"), {.key = "password"});
    rig.world["r1-s01"].drops["password"] = 100;
    CHECK(rig.apply().troubles.size() == 1);
  }
  CHECK(rig.world.only("r1-c01", "fw=new").began <
        rig.world.writesOf("power=on").front().ends + 2min);
  for (const auto& tray : names("r1-c[01-02]")) {
    CHECK(bootsOf(rig, tray) == 1);
    // Once for the switches' power, and once for the visit.
    CHECK(std::ranges::count(rig.world.seenBy(tray), "drained=yes") <= 2);
    CHECK(rig.world[tray].live["fw"] == "new");
  }
}

TEST_CASE("killed anywhere beside late switches, nothing is flashed or booted twice") {
  for (const bool saved : {false, true}) {
    for (int moment = 0;; moment += 3) {
      Rig rig("r1-s[01-02],r1-c[01-02]");
      declareLateSwitches(rig);
      const Plan plan = rig.plan();
      if (!rig.runAndKill(plan, moment)) break;
      CAPTURE(saved);
      CAPTURE(moment);
      CHECK((saved ? rig.run(plan) : rig.apply()).troubles.empty());
      CHECK(rig.world.writesOf("fw=new").size() == 4);
      CHECK(bootsOf(rig, "r1-c01") == 1);
    }
  }
}

TEST_CASE("no tray is restarted for a late switch that turns out to be up to date") {
  Rig rig("r1-s01,r1-c[01-02]");
  declareOn(rig, names("r1-s01,r1-c[01-02]"));
  rig.os.bootTime = 10min;
  rig.os.want({"r1-s01"}, switchFirmware());
  rig.world["r1-s01"].live["fw"] = "new";
  rig.nic.bootTime = 1min;
  rig.nic.want(names("r1-c[01-02]"), {.key = "motd"});
  rig.bmc.want({"r1-c01"}, firmware());
  rig.converge();
  CHECK(bootsOf(rig, "r1-c02") == 1);
}

TEST_CASE("a rack-wide visit has one tray for its canary") {
  Rig rig("r1-s01,r1-c[01-03]");
  rig.bmc.want({"r1-s01"}, switchFirmware());
  rig.bmc.want(names("r1-c[01-03]"), firmware());
  SUBCASE("that succeeds") {
    const Plan plan = rig.plan();
    CHECK(rig.run(plan).elapsed >= plan.estimate);
    CHECK(rig.world.only("r1-c02", "fw=new").began >= rig.world.only("r1-c01", "power=on").ends);
    CHECK(rig.store().provenBundles().size() == 2);
  }
  SUBCASE("that fails") {
    rig.world["r1-c01"].drops["fw"] = 100;
    CHECK(endedAs(rig.apply(), Outcome::Stopped) == names("r1-c[02-03]"));
    CHECK(rig.world.whoSaw("fw=new").back() == "r1-s01");
  }
}

TEST_CASE("a tray's aux cycle waits for its DPU's flash") {
  Rig rig("r1-c01,r1-d01");
  rig.bmc.want({"r1-c01"}, firmware());
  rig.bmc.want({"r1-d01"}, {.key = "fw", .takes = 1h, .bundle = "dpu"});
  rig.converge();
  CHECK(rig.world.only("r1-c01", "power=off").began >= rig.world.only("r1-d01", "fw=new").ends);
}

TEST_CASE("after its image, a new tray's firmware and settings share one power cycle") {
  Rig rig("r1-c01");
  declareOn(rig, {"r1-c01"});
  rig.os.bootTime = 3min;
  rig.os.want({"r1-c01"}, {.key = "driver", .activation = Activation::Reboot});
  rig.nic.want({"r1-c01"},
               {.key = "image", .activation = Activation::Reboot, .replacesHost = true});
  rig.bmc.want({"r1-c01"}, firmware());
  rig.bmc.want({"r1-c01"}, {.key = "cap", .lostAtBoot = true});
  rig.converge();
  CHECK(bootsOf(rig, "r1-c01") == 2);
  CHECK(rig.world.seenBy("r1-c01").front() == "image=new");
  CHECK(rig.world.seenBy("r1-c01").back() == "cap=new");
  CHECK(rig.world.only("r1-c01", "aux=cycle").began >= rig.world.only("r1-c01", "driver=new").ends);
}

TEST_CASE("killed anywhere in a rack-wide visit, no device boots twice") {
  for (int moment = 0;; ++moment) {
    Rig rig("r1-s01,r1-c[01-02]");
    rig.bmc.want(names("r1-s01,r1-c[01-02]"),
                 {.key = kPower, .value = "on", .afterActive = {"fw"}});
    rig.bmc.want({"r1-s01"}, switchFirmware());
    rig.bmc.want({"r1-c01"}, firmware());
    if (!rig.runAndKill(rig.plan(), moment)) break;
    CAPTURE(moment);
    rig.converge();
    for (const auto& device : names("r1-s01,r1-c[01-02]")) CHECK(bootsOf(rig, device) <= 1);
    CHECK(rig.world.only("r1-c02", "power=off").began >=
          rig.world.only("r1-s01", "aux=cycle").ends);
  }
}

}  // namespace
}  // namespace rackform::testing
