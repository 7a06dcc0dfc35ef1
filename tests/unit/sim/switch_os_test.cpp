// The simulated NVOS must catch a client that breaks a promise, or other tests prove nothing.

#include <doctest/doctest.h>

#include "engine/base/digest.hpp"
#include "providers/sim/nvos/switch_system.hpp"
#include "tests/unit/sim/scratch_folder.hpp"

namespace rackform::sim {
namespace {

using namespace std::chrono_literals;

struct SwitchBench {
  SwitchBench() {
    machine.powerOn();
    pass(10min);
    system->edit().files["/host/fw-images/bios/a"] = sha256("bios");
  }

  void pass(Duration time) {
    clock.advance(time);
    system->up();
  }
  bool recorded(const std::string& text) const {
    return readFile(folder.path / "record.jsonl", 1U << 20U).find(text) != std::string::npos;
  }
  const std::string& bios() const { return system->state().firmware.at("BIOS"); }

  ScratchFolder folder;
  VirtualClock clock;
  Record record{folder.path / "record.jsonl", false};
  std::vector<BundleDescription> bundles{{sha256("bios"), {{"BIOS", "2.0"}}, "switch-bios"}};
  Machine machine{{.name = "s1", .hardware = Hardware::SwitchTray, .hostUsername = "admin"},
                  {},
                  {clock, record, bundles, folder.path}};
  std::optional<SwitchSystem> system{std::in_place, machine, folder.path / "nvos"};
};

}  // namespace

TEST_CASE_FIXTURE(SwitchBench,
                  "a switch's firmware awaits a power cycle, and outlasts the simulator") {
  system->install("BIOS", "a");
  system->save();
  system.emplace(machine, folder.path / "nvos");
  pass(10min);
  machine.reboot(false);
  pass(10min);
  CHECK(bios() != "2.0");
  const std::string boot = system->bootId();
  system->powerCycle();
  CHECK_FALSE(system->up());
  pass(10min);
  CHECK(system->up());
  CHECK(bios() == "2.0");
  CHECK(system->bootId() != boot);
  CHECK_FALSE(recorded("violation"));
}

TEST_CASE_FIXTURE(SwitchBench, "a switch records each broken promise") {
  system->install("BIOS", "a");
  SUBCASE("a second install") {
    pass(10min);
    system->install("BIOS", "a");
    CHECK(recorded("a second install of the same BIOS file"));
  }
  SUBCASE("a cut, which also spoils the install") {
    pass(1min);
    machine.auxCycle();
    pass(20min);
    CHECK(recorded("during an in-band flash"));
    system->powerCycle();
    CHECK(recorded("nothing to activate"));
    CHECK(bios() != "2.0");
  }
  SUBCASE("a lockout") {
    for (int tries = 0; tries < 5; ++tries) CHECK_FALSE(system->admits("wrong"));
    CHECK(recorded("locked the account"));
    CHECK_FALSE(system->admits(kSwitchOsFactoryPassword));
    pass(15s);
    CHECK(system->admits(kSwitchOsFactoryPassword));
  }
}

TEST_CASE_FIXTURE(SwitchBench, "a switch refuses a file that is for another component") {
  system->edit().files["/host/fw-images/bmc/a"] = sha256("bios");
  const std::string job = system->install("BMC", "a");
  CHECK(system->state().jobs.at(job).failure == "The file is not a valid BMC image");
}

}  // namespace rackform::sim
