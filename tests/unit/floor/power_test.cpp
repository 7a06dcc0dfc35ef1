#include <random>

#include "engine/base/text.hpp"
#include "engine/workflows/floor/errand.hpp"
#include "engine/workflows/floor/holds.hpp"
#include "tests/unit/floor/hall.hpp"

namespace rackform::testing {
namespace {

using namespace std::chrono_literals;
using doctest::Contains;

TEST_CASE("a rack goes down in order, and comes up in reverse") {
  Hall hall;
  CHECK(hall.power(kOff, "r1,cdu1").troubles.empty());
  CHECK(hall.story() == "off c[1-4]; off s[1-2]; off p[1-3]; off cdu1");
  CHECK(hall.store().holds().size() == 10);
  hall.writes.clear();
  CHECK(hall.power(kOn, "r1,cdu1").troubles.empty());
  CHECK(hall.story() == "on cdu1; on p[1-3]; on s[1-2]; on c[1-4]");
  CHECK(hall.store().holds().empty());
  CHECK(hall.harms.empty());
}

TEST_CASE("cycling a rack leaves its supplies on, and what is off stays off") {
  Hall hall;
  hall.units["c4"].on = false;
  CHECK(hall.power(kCycle, "r1,cdu1").troubles.empty());
  CHECK(hall.story() == "off c[1-3]; off s[1-2]; on s[1-2]; on c[1-3]");
  CHECK(hall.store().holds().empty());
}

TEST_CASE("an aux cycle of a rack is a cold restart, and of a tray is its own") {
  Hall hall;
  CHECK(floor::foldedNames(hall.choose(kAuxCycle, "r1").unpowered) == "c[1-4],d1,s[1-2]");
  CHECK(hall.power(kAuxCycle, "r1").troubles.empty());
  CHECK(hall.story() == "off c[1-4]; off s[1-2]; off p[1-3]; on p[1-3]; on s[1-2]; on c[1-4]");
  CHECK(hall.timeOf("on p1") - hall.timeOf("off p3") >= 180s);

  hall.writes.clear();
  hall.units["c2"].on = false;
  CHECK(hall.power(kAuxCycle, "c1").troubles.empty());
  CHECK(hall.power(kAuxCycle, "c2").troubles.empty());
  CHECK(hall.story() == "off c1; aux c1; on c1; aux c2");
}

TEST_CASE("a supply is not stopped under trays that were not named, unless another serves") {
  Hall hall;
  CHECK_THROWS_WITH(hall.power(kOff, "p[1-2],c[1-3],s*"), Contains("power of c4"));
  CHECK_THROWS_WITH(hall.power(kCycle, "cdu1"), Contains("coolant of c[1-4],s[1-2]"));
  hall.units["c4"].dead = true;
  CHECK_THROWS_WITH(hall.power(kOff, "cdu1,c[1-3],s*"), Contains("coolant of c4"));
  CHECK(hall.writes.empty());
  CHECK(hall.store().holds().empty());

  hall.units["cdu2"].on = true;
  CHECK(hall.power(kOff, "p1,cdu1").troubles.empty());
  CHECK(hall.story() == "off p1; off cdu1");
  CHECK(hall.harms.empty());
}

TEST_CASE("a flash keeps its tray on, with the shelves and the cooling") {
  Hall hall;
  hall.units["d1"].flashing = true;
  const auto troubles = hall.power(kOff, "r1,cdu1").troubles;
  CHECK(troubles.at("c1").reason == "d1 is flashing (task 1); let it end");
  CHECK(troubles.at("p1").outcome == Outcome::Blocked);
  CHECK(hall.story() == "off c[2-4]; off s[1-2]");
  CHECK(!hall.store().holds().contains("c1"));
}

TEST_CASE("a flash that begins after the plan still keeps the shelves on") {
  Hall hall;
  hall.onWrite = [&](const std::string& what) { hall.units["c1"].flashing |= what == "off s1"; };
  CHECK(hall.power(kOff, "r1").troubles.at("p1").outcome == Outcome::Blocked);
  CHECK(hall.story() == "off c[1-4]; off s[1-2]");
}

TEST_CASE("the last shelf of too few is not switched off under a flash") {
  Hall hall;
  hall.switchAllOff();
  hall.shelvesForBmcs = 1;
  hall.units["p1"].on = hall.units["c2"].flashing = true;
  CHECK(floor::foldedNames(hall.choose(kOff, "p1").unpowered) == "c[1-4],d1,s[1-2]");
  CHECK(hall.power(kOff, "p1").troubles.contains("p1"));
  CHECK(hall.writes.empty());
}

TEST_CASE("a tray that is not active is shown to lose its supplies") {
  Hall hall;
  auto devices = hall.site.inventory.devices();
  std::ranges::find(devices, "c4", &Device::name)->lifecycle = Lifecycle::Rma;
  hall.site.inventory = Inventory(hall.site.inventory.racks(), std::move(devices));
  const auto notices = hall.choose(kOff, "c[1-3],s*,p*,cdu1").notices;
  CHECK(std::ranges::count(notices, "c4", &Notice::device) == 2);
}

TEST_CASE("a dead tray stops no other, and the shelves wait out the flash that it may be in") {
  Hall hall;
  hall.units["c2"].dead = true;
  const auto troubles = hall.power(kOff, "r1").troubles;
  CHECK(troubles.size() == 1);
  CHECK(troubles.at("c2").outcome == Outcome::Unreachable);
  CHECK(hall.timeOf("off p1") - hall.timeOf("off s1") >= 15min);
  CHECK(hall.store().holds().contains("c2"));

  hall.writes.clear();
  CHECK(hall.power(kOn, "r1").troubles.size() == 1);
  CHECK(hall.story() == "on p[1-3]; on s[1-2]; on c[1,3-4]");
  CHECK(hall.store().holds().size() == 1);
}

TEST_CASE("a tray that does not stop keeps its supplies, and the others come back") {
  Hall hall;
  hall.units["c2"].refuses = true;
  CHECK(hall.power(kAuxCycle, "r1").troubles.at("c2").outcome == Outcome::Failed);
  CHECK(hall.story() == "off c[1,3-4]; off s[1-2]; on s[1-2]; on c[1,3-4]");
  CHECK(hall.store().statuses().at("c2").phase == Phase::Failed);
}

TEST_CASE("nothing starts without cooling, or on too few shelves") {
  Hall hall;
  hall.switchAllOff();
  CHECK(hall.power(kOn, "r1").troubles.size() == 9);
  hall.units["cdu1"].refuses = true;
  CHECK(hall.power(kOn, "r1,cdu1").troubles.size() == 10);
  CHECK(hall.writes.empty());

  hall.units["p1"].refuses = hall.units["p2"].refuses = true;
  CHECK(hall.power(kOn, "r1,cdu2").troubles.at("c1").outcome == Outcome::Blocked);
  CHECK(hall.story() == "on cdu2; on p3");
}

TEST_CASE("only force trusts cooling that cannot be read") {
  Hall hall;
  hall.units["c1"].on = false;
  hall.units["cdu1"].dead = true;
  CHECK(hall.power(kOn, "c1").troubles.size() == 1);
  CHECK(hall.power({.force = true}, "c1").troubles.empty());
  CHECK(hall.story() == "on c1");
}

TEST_CASE("a stateless node's boot is guided") {
  Hall hall;
  hall.units["c1"].stateless = true;
  CHECK(hall.power(kAuxCycle, "c1").troubles.empty());
  CHECK(hall.story() == "guide c1; off c1; aux c1; netboot c1; on c1; greet c1");
}

TEST_CASE("Ctrl-C in a cycle brings back what it has shut down") {
  for (const char* moment : {"off c1", "off s1", "off p1"}) {
    CAPTURE(moment);
    Hall hall;
    hall.onWrite = [&](const std::string& what) { hall.interrupts |= what == moment ? 1 : 0; };
    hall.power(kAuxCycle, "r1");
    for (const auto& entry : hall.units) CHECK(entry.second.on == (entry.first != "cdu2"));
  }
}

TEST_CASE("the hold comes before the write, and power on lifts no other") {
  Hall hall;
  hall.store().hold({"c2"}, {"reseating", "bob"});
  hall.onWrite = [&](const std::string& what) {
    CHECK(hall.store().holds().contains(what.substr(what.size() - 2)));
  };
  CHECK(hall.power(kOff, "c[1-2]").troubles.empty());
  CHECK(hall.power(kOn, "c[1-2]").troubles.empty());
  CHECK(hall.story() == "off c[1-2]; on c[1-2]");
  CHECK(hall.store().holds().size() == 1);
  CHECK(hall.store().holds().at("c2").by == "bob");
}

TEST_CASE("a write that a killed command left open is followed, and blocks nothing") {
  Hall hall;
  hall.store().beginRun("killed", {}, hall.clock.now());
  hall.store().record({.run = "killed",
                       .step = {.id = "c1/off", .owner = "hall", .verb = "off", .targets = {"c1"}},
                       .writes = 1});
  CHECK(hall.power(kOn, "c1").troubles.empty());
  CHECK(hall.story() == "on c1");
  CHECK(hall.store().openRecords().empty());
}

TEST_CASE("a leak's power-off passes a hold, a lease and a flash, which stop a person's") {
  Hall hall;
  const auto other = hall.openStore("bob");
  other->acquireLeases({"r1"});
  hall.store().hold({"c1"}, {"reseating", "bob"});
  hall.units["c1"] = hall.units["c2"] = {.flashing = true, .leak = "manifold"};
  hall.site.machines["c1"].powerOffOnLeak = true;
  CHECK(hall.power(kOff, "c1").troubles.size() == 1);

  const Environment environment = hall.environment();
  const auto leaks = floor::leaksIn(floor::look(hall.site.inventory.select({}, {}), environment));
  const auto response = floor::containLeaks(leaks, false, environment, hall.execution());
  CHECK(hall.story() == "cut c1");
  CHECK(response.held == Names{"c1", "c2"});
  CHECK(response.leftOn == Names{"c2"});
  CHECK(hall.store().holds().at("c1").reason.ends_with("held by bob: reseating"));
  CHECK(hall.store().foreignLeases().contains("r1"));

  other->releaseLeases();
  hall.units["c1"] = {.on = false};
  CHECK(hall.power(kOn, "c1").troubles.at("c1").outcome == Outcome::Held);
}

TEST_CASE("no BMC is reset in a flash") {
  Hall hall;
  hall.units["c2"].flashing = true;
  const Environment environment = hall.environment();
  const auto named = hall.site.inventory.select({"c[2-3]"}, {});
  const Plan plan =
      floor::planBmcReset(named, floor::look(named, environment), hall.site, environment.providers);
  CHECK(hall.execution()(plan, environment).troubles.contains("c2"));
  CHECK(hall.story() == "reset c3");
  CHECK(hall.store().statuses().empty());
}

TEST_CASE("whatever is asked of whatever rack, no running tray loses its supplies") {
  std::mt19937 random(4);
  std::size_t writes = 0;
  for (int round = 0; round < 60; ++round) {
    CAPTURE(round);
    Hall hall;
    Names named{"s1"};
    for (auto& [name, unit] : hall.units) {
      if (name != "cdu1" && name != "p1" && name != "p2") unit.on = random() % 3 != 0;
      unit.dead = random() % 15 == 0;
      unit.refuses = random() % 15 == 0;
      unit.flashing = random() % 20 == 0;
      if (random() % 8 != 0) named.push_back(name);
    }
    try {
      hall.power(std::array{kOn, kOff, kCycle, kAuxCycle}.at(random() % 4), joined(named, ","));
    } catch (const Error& refusal) {
      CHECK(std::string(refusal.what()).starts_with("that would take"));
      CHECK(hall.writes.empty());
    }
    CHECK(hall.harms.empty());
    for (const auto& write : hall.writes) {
      const auto device = split(write.what, ' ')[1];
      CHECK(std::ranges::count(named, device) > 0);
      CHECK(!hall.units.at(device).flashing);
    }
    writes += hall.writes.size();
  }
  CHECK(writes > 200);
}

}  // namespace
}  // namespace rackform::testing
