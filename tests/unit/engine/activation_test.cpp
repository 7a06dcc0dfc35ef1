#include "tests/unit/engine/rig.hpp"

namespace rackform::testing {
namespace {

TEST_CASE("two providers share one reboot") {
  Rig rig("r1-c01");
  rig.addScheduler();
  rig.bmc.want({"r1-c01"}, {.key = "bios", .activation = Activation::Reboot});
  rig.nic.want({"r1-c01"}, {.key = "mode", .activation = Activation::Reboot});
  rig.converge();
  CHECK(rig.world.seenBy("r1-c01") ==
        Lines{"drained=yes", "bios=new", "mode=new", "power=off", "power=on", "drained=no"});
}

TEST_CASE("an aux cycle covers a reboot and a BMC restart") {
  Rig rig("r1-c01");
  rig.bmc.want({"r1-c01"}, firmware());
  rig.bmc.want({"r1-c01"}, {.key = "tls", .activation = Activation::BmcRestart, .takes = 20s});
  rig.nic.want({"r1-c01"}, {.key = "mode", .activation = Activation::Reboot});
  rig.converge();
  CHECK(rig.world.seenBy("r1-c01") ==
        Lines{"fw=new", "tls=new", "mode=new", "power=off", "aux=cycle", "power=on"});
}

TEST_CASE("a reboot and a BMC restart do not cover each other") {
  Rig rig("r1-c01");
  rig.bmc.want({"r1-c01"}, {.key = "tls", .activation = Activation::BmcRestart});
  rig.nic.want({"r1-c01"}, {.key = "mode", .activation = Activation::Reboot});
  rig.converge();
  CHECK(rig.world.seenBy("r1-c01") ==
        Lines{"tls=new", "mode=new", "restart=bmc", "power=off", "power=on"});
}

TEST_CASE("a prerequisite costs a second round only if it must be in effect") {
  Rig rig("r1-c[01-02]");
  rig.nic.want(names("r1-c[01-02]"), firmware());
  rig.bmc.want({"r1-c01"},
               {.key = "bios", .activation = Activation::Reboot, .afterWritten = {"fw"}});
  rig.bmc.want({"r1-c02"},
               {.key = "bios", .activation = Activation::Reboot, .afterActive = {"fw"}});
  rig.converge();
  CHECK(rig.world.seenBy("r1-c01") ==
        Lines{"fw=new", "bios=new", "power=off", "aux=cycle", "power=on"});
  CHECK(rig.world.seenBy("r1-c02") ==
        Lines{"fw=new", "power=off", "aux=cycle", "power=on", "bios=new", "power=off", "power=on"});
}

TEST_CASE("a change that disturbs nothing drains nothing") {
  Rig rig("r1-c01");
  rig.addScheduler();
  rig.bmc.want({"r1-c01"}, {.key = "ntp"});
  CHECK(rig.plan().visits.empty());
  rig.converge();
  CHECK(rig.world.seenBy("r1-c01") == Lines{"ntp=new"});
}

TEST_CASE("a cycle of prerequisites is printed as a path") {
  Rig rig("r1-c01");
  rig.bmc.want({"r1-c01"}, {.key = "bystander", .afterWritten = {"a"}});
  rig.bmc.want({"r1-c01"}, {.key = "a", .afterWritten = {"b"}});
  rig.bmc.want({"r1-c01"}, {.key = "b", .afterActive = {"c"}});
  rig.nic.want({"r1-c01"}, {.key = "c", .afterWritten = {"a"}});
  CHECK_THROWS_WITH(
      rig.plan(), "these steps wait for each other: r1-c01/a -> r1-c01/b -> r1-c01/c -> r1-c01/a");
}

}  // namespace
}  // namespace rackform::testing
