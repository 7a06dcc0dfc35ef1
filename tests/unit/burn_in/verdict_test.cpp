#include "engine/workflows/burn_in/quarantine.hpp"
#include "tests/unit/burn_in/lab.hpp"

namespace rackform::testing {

using burn_in::Standing;

TEST_CASE("healthy trays pass each stage once, and the next plan is empty") {
  Lab lab;
  CHECK(lab.apply().troubles.empty());
  CHECK(lab.traysThatAre(Standing::Accepted) == "r[1-2]-c[01-06]");
  CHECK(lab.world.count("alone") == 12);
  CHECK(lab.world.count("together") == 2);
  CHECK(lab.world.count("across") == 1);
  CHECK(lab.plan().steps.empty());
}

TEST_CASE("a tray that fails or hangs its group is quarantined, and the rest are accepted") {
  for (const char* stage : {"alone", "together", "across"}) {
    for (const auto flaw : {&MemoryTrays::Tray::fails, &MemoryTrays::Tray::hangs}) {
      CAPTURE(stage);
      Lab lab;
      (lab.world.trays["r2-c03"].*flaw).insert(stage);
      const auto result = lab.apply();
      REQUIRE(result.troubles.size() == 1);
      CHECK(result.troubles.at("r2-c03").outcome == Outcome::Quarantined);
      CHECK(lab.traysThatAre(Standing::Accepted) == "r1-c[01-06],r2-c[01-02,04-06]");
      CHECK(lab.world.count(stage, "r2-c03") > 1);
      CHECK(lab.world.overlaps.empty());
      CHECK(lab.plan().steps.empty());

      const auto trials = lab.store().trials(lab.store().quarantines().at("r2-c03").trials);
      REQUIRE(!trials.empty());
      CHECK(says(trials.front().logTail, "the last words of"));
      CHECK(!says(trials.front().logTail, "\x1b"));
    }
  }
}

TEST_CASE("a rack under its minimum is not accepted until enough trays have passed") {
  Lab lab;
  lab.world.trays["r1-c01"].fails = lab.world.trays["r1-c02"].fails = {"alone"};
  lab.apply();
  CHECK(lab.traysThatAre(Standing::NotAccepted) == "r1-c[03-06]");
  CHECK(says(lab.standingOf("r1-c03").reason, "4 good trays of the 5"));

  lab.world.trays["r1-c01"].fails = {};
  CHECK(burn_in::liftQuarantine({"r1-c01", "r1-c03"}, lab.store()) == Names{"r1-c01"});
  lab.apply();
  CHECK(lab.traysThatAre(Standing::Accepted) == "r1-c[01,03-06],r2-c[01-06]");
  CHECK(lab.world.count("alone", "r1-c03") == 1);
}

TEST_CASE("a missing program passes nobody, blames nobody, and is tried again alone") {
  Lab lab;
  lab.world.trays["r1-c04"].lacks = {"alone"};
  const auto result = lab.apply();
  CHECK(says(result.troubles.at("r1-c04").reason, "alone: unmeasured"));
  CHECK(lab.traysThatAre(Standing::NotAccepted) == "r1-c04");
  CHECK(lab.store().quarantines().empty());

  lab.world.trays["r1-c04"].lacks = {};
  CHECK(lab.apply().troubles.empty());
  CHECK(lab.traysThatAre(Standing::Accepted) == "r[1-2]-c[01-06]");
  CHECK(lab.world.count("together") == 2);
}

TEST_CASE("when every tray fails alike, none is quarantined") {
  Lab lab;
  for (auto& [name, tray] : lab.world.trays) tray.fails = {"together"};
  lab.apply();
  CHECK(lab.traysThatAre(Standing::NotAccepted) == "r[1-2]-c[01-06]");
}

TEST_CASE("trays that fail because of a part that they share are not quarantined") {
  Lab lab;
  auto devices = lab.site.inventory.devices();
  for (auto& device : devices) {
    device.labels["leaf"] = std::to_string((device.number + 1) / 2);
    if (device.labels["leaf"] == "2") lab.world.trays[device.name].fails = {"across"};
  }
  lab.site.inventory = Inventory(lab.site.inventory.racks(), std::move(devices));
  lab.site.burnIn.failureDomains = {"leaf"};
  lab.site.burnIn.minimumTrays = 4;
  lab.apply();
  CHECK(lab.traysThatAre(Standing::NotAccepted) == "r[1-2]-c[03-04]");
  CHECK(says(lab.standingOf("r1-c03").reason, "leaf=2"));
  CHECK(lab.traysThatAre(Standing::Accepted) == "r[1-2]-c[01-02,05-06]");
}

TEST_CASE("a tray whose GPUs are in use is never loaded") {
  Lab lab;
  lab.world.trays["r1-c02"].host.gpuProcesses = {"4711 python3"};
  CHECK(says(lab.apply().troubles.at("r1-c02").reason, "4711 python3"));
  CHECK(lab.world.count("alone", "r1-c02") + lab.world.count("across", "r1-c02") == 0);
  CHECK(lab.traysThatAre(Standing::Untested) == "r1-c02");
}

TEST_CASE("a host that falls silent under load is named") {
  Lab lab;
  lab.apply(whenTesting("across", [&] { lab.world.trays["r1-c05"].silentUnderLoad = true; }));
  CHECK(lab.traysThatAre(Standing::Quarantined) == "r1-c05");
  CHECK(says(lab.standingOf("r1-c05").reason, "stopped answering"));
}

}  // namespace rackform::testing
