#include "tests/unit/burn_in/lab.hpp"

namespace rackform::testing {

using burn_in::Standing;
using SensorKind = Sensors::Reading::Kind;

TEST_CASE("killed at any moment, the next apply reaches the same verdicts and repeats no job") {
  constexpr int kStride = 7;  // Odd, so that it lands both before and after writes.
  int kills = 0;
  for (int moment = 0;; moment += kStride, ++kills) {
    CAPTURE(moment);
    Lab lab;
    lab.site.burnIn.watch.interval = std::chrono::minutes(10);
    lab.world.trays["r1-c02"].fails = {"together"};
    if (!lab.applyAndKill(moment)) break;
    lab.apply();
    CHECK(lab.traysThatAre(Standing::Quarantined) == "r1-c02");
    CHECK(lab.traysThatAre(Standing::Accepted) == "r1-c[01,03-06],r2-c[01-06]");
    CHECK(lab.world.count("alone") == 12);
    CHECK(lab.world.count("across") == 1);
    CHECK(lab.world.overlaps.empty());
    CHECK(!lab.world.anyRunning());
  }
  CHECK(kills > 20);
}

TEST_CASE("an interrupt ends every job, and the next run goes on from that stage") {
  for (const int presses : {1, 2}) {
    Lab lab;
    CHECK(lab.run(lab.planAgain(), whenTesting("across", [&] { lab.interrupts = presses; }))
              .interrupted);
    CHECK(!lab.world.anyRunning());
    CHECK(lab.traysThatAre(Standing::Accepted).empty());
    CHECK(lab.run(lab.planAgain()).troubles.empty());
    CHECK(lab.world.count("alone") == 12);
    CHECK(lab.world.count("across") == 2);
  }
}

TEST_CASE("a lost terminal leaves the job running for the next run") {
  Lab lab;
  lab.apply(whenTesting("across", [&] {
    lab.hungUp = true;
    lab.interrupts = 1;
  }));
  CHECK(lab.world.anyRunning());
  CHECK(lab.apply().troubles.empty());
  CHECK(lab.world.count("across") == 1);
  CHECK(lab.traysThatAre(Standing::Accepted) == "r[1-2]-c[01-06]");
}

TEST_CASE("a hold takes its tray out of a running job, and the others go on") {
  Lab lab;
  const auto result =
      lab.apply(whenTesting("across", [&] { lab.store().hold({"r1-c06"}, {.by = "carol"}); }));
  REQUIRE(result.troubles.size() == 1);
  CHECK(result.troubles.at("r1-c06").outcome == Outcome::Held);
  CHECK(lab.world.count("across", "r1-c06") == 1);
  CHECK(lab.traysThatAre(Standing::Accepted) == "r1-c[01-05],r2-c[01-06]");
}

TEST_CASE("a tray past a limit is stopped at once, and not loaded again") {
  Lab lab("watch: {maxCelsius: 80, maxWatts: 6000}, ");
  lab.world.trays["r1-c01"].underLoad = {SensorKind::Temperature, "GPU", 81};
  lab.world.trays["r2-c01"].underLoad = {SensorKind::Power, "Total", 6500};
  lab.apply();
  CHECK(lab.traysThatAre(Standing::Quarantined) == "r[1-2]-c01");
  CHECK(says(lab.standingOf("r1-c01").reason, "81 C is over the site's limit of 80 C"));
  CHECK(lab.world.count("alone") == 12);
  const Trial trial = lab.store().trials(lab.store().quarantines().at("r2-c01").trials).at(0);
  CHECK(trial.endedAt - trial.startedAt < std::chrono::minutes(1));
  CHECK(trial.peaks.at("r2-c01").watts == 6500);
}

TEST_CASE("many hot trays stop their rack, and are not blamed") {
  Lab lab;
  for (const char* tray : {"r1-c01", "r1-c02", "r1-c03"}) {
    lab.world.trays[tray].underLoad = {SensorKind::Temperature, "GPU", 95, "over its threshold"};
  }
  const auto result = lab.apply();
  CHECK(says(result.troubles.at("r1-c06").reason, "check its cooling"));
  CHECK(lab.store().quarantines().empty());
  CHECK(lab.traysThatAre(Standing::Accepted) == "r2-c[01-06]");

  for (auto& [name, tray] : lab.world.trays) tray.underLoad.reset();
  CHECK(lab.apply().troubles.empty());
}

TEST_CASE("a leak holds its tray and keeps all load off its rack") {
  Lab lab;
  lab.apply(whenTesting("across", [&] {
    lab.world.trays["r2-c04"].underLoad = {SensorKind::Leak, "ColdPlate", {}, "a leak"};
  }));
  CHECK(lab.store().holds().contains("r2-c04"));
  CHECK(lab.traysThatAre(Standing::Quarantined) == "r2-c04");
  CHECK(lab.traysThatAre(Standing::Accepted) == "r1-c[01-06]");
  CHECK(says(lab.apply().troubles.at("r2-c01").reason, "held for a leak"));
  CHECK(lab.world.count("across", "r2-c01") == 1);
}

TEST_CASE("load that cannot be watched is stopped, and passes nothing") {
  Lab lab;
  lab.world.trays["r1-c03"].blindUnderLoad = true;
  lab.apply();
  CHECK(lab.traysThatAre(Standing::NotAccepted) == "r1-c03");
  CHECK(says(lab.standingOf("r1-c03").reason, "its sensors could not be read"));
  CHECK(!lab.world.anyRunning());
}

TEST_CASE("a job that cannot be stopped is not forgotten") {
  Lab lab;
  auto& tray = lab.world.trays["r1-c01"];
  tray.hangs = {"alone"};
  tray.underLoad = {SensorKind::Temperature, "GPU", 95, "over its threshold"};
  tray.silentUnderLoad = true;
  const Time begun = lab.clock.now();
  lab.apply([&](const Event& event) {
    if (event.time > begun + std::chrono::minutes(9)) tray.silentUnderLoad = false;
  });
  CHECK(std::ranges::count_if(lab.world.runs, [](const auto& run) { return run.second.stopped; }) ==
        1);
  CHECK(lab.traysThatAre(Standing::Quarantined) == "r1-c01");
}

TEST_CASE("trays that were hot together are not blamed when the run resumes") {
  Lab lab;
  for (const char* tray : {"r1-c01", "r1-c02", "r1-c03"}) {
    lab.world.trays[tray].underLoad = {SensorKind::Temperature, "GPU", 95, "over its threshold"};
  }
  lab.apply(whenTesting("across", [&] { lab.interrupts = 1; }));
  for (auto& [name, tray] : lab.world.trays) tray.underLoad.reset();
  CHECK(lab.apply().troubles.empty());
}

TEST_CASE("a leak that shows before any load keeps load off its rack") {
  Lab lab;
  lab.world.trays["r2-c04"].whenIdle = {SensorKind::Leak, "ColdPlate", {}, "a leak"};
  lab.apply();
  CHECK(lab.store().holds().contains("r2-c04"));
  CHECK(lab.world.count("alone") == 6);
}

TEST_CASE("a tray that gets work between two stages is not loaded again") {
  Lab lab;
  lab.apply();
  lab.world.trays["r1-c06"].facts.serial = "S2";
  lab.world.trays["r1-c01"].host.gpuProcesses = {"7 train"};
  const Plan plan = lab.plan();
  CHECK(!plan.targets().contains("r1-c01"));
  lab.world.trays["r1-c02"].host.gpuProcesses = {"8 train"};
  const auto getsWork = [&] { lab.world.trays["r1-c03"].host.gpuProcesses = {"9 train"}; };
  CHECK(lab.run(plan, whenTesting("alone", getsWork)).troubles.empty());
  for (const char* busy : {"r1-c01", "r1-c02", "r1-c03"})
    CHECK(lab.world.count("across", busy) == 1);
  CHECK(lab.traysThatAre(Standing::Accepted) == "r[1-2]-c[01-06]");
}

TEST_CASE("a rack that another run takes after the plan leaves the others' burn-in alone") {
  Lab lab;
  const Plan plan = lab.plan();
  const auto other = lab.openStore("bob");
  other->acquireLeases({"r2"});
  CHECK(lab.run(plan).troubles.size() == 6);
  CHECK(lab.traysThatAre(Standing::Accepted) == "r1-c[01-06]");
}

}  // namespace rackform::testing
