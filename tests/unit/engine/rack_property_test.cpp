#include <algorithm>
#include <random>

#include "tests/unit/engine/rig.hpp"

namespace rackform::testing {
namespace {

/// Two whole racks, each device on or off, with random firmware, images and settings.
class RandomRacks {
 public:
  Rig rig{"r[1-2]-k1,r[1-2]-p[1-2],r[1-2]-s[1-2],r[1-2]-c[01-02],r[1-2]-d01"};

  explicit RandomRacks(unsigned seed) : random_(seed) {
    auto& policy = rig.site.rollout;
    policy.canary = below(3);
    policy.waveRacks = {below(2)};
    if (oneIn(2)) policy.budgetTrays = 2;
    if (oneIn(2)) policy.budgetRacks = 1;
    rig.os.bootTime = seed % 2 == 0 ? 1min : 8min;
    const int offOneIn = 1 + below(6);
    for (const auto& device : rig.site.inventory.devices()) {
      if (device.role != Role::Cooling && oneIn(2)) addFirmware(device);
      if (device.role == Role::Dpu) continue;
      rig.site.machines[device.name].power = Power::On;
      rig.bmc.want({device.name}, {.key = kPower, .value = "on"});
      if (oneIn(offOneIn)) rig.world[device.name].live[kPower] = "off";
      if (device.role == Role::Compute || device.role == Role::Switch) addSystem(device);
    }
  }

  int below(int limit) { return static_cast<int>(random_() % static_cast<unsigned>(limit)); }
  bool oneIn(int chances) { return below(chances) == 0; }

  void breakSomething() {
    const auto& devices = rig.site.inventory.devices();
    const auto& name = devices[random_() % devices.size()].name;
    if (oneIn(3)) {
      rig.world[name].dead = true;
    } else if (oneIn(2)) {
      rig.store().hold({name}, {.by = "carol"});
    } else {
      rig.world[name].drops[oneIn(2) ? "fw" : kPower] = 100;
    }
  }

 private:
  void addFirmware(const Device& device) {
    const bool hasHost = device.role == Role::Compute || device.role == Role::Switch;
    Wish wish = firmware();
    wish.takes = 1min * (1 + below(60));
    wish.bundle =
        "digest" + std::to_string(hasHost && oneIn(2) ? 0 : static_cast<int>(device.role));
    if (!hasHost || oneIn(4)) wish.activation = Activation::BmcRestart;
    rig.bmc.want({device.name}, wish);
  }

  void addSystem(const Device& device) {
    if (oneIn(2)) {
      rig.os.want({device.name}, {.key = "driver",
                                  .activation = oneIn(2) ? Activation::Reboot : Activation::None});
    }
    if (device.role == Role::Compute && oneIn(3)) {
      rig.nic.want(
          {device.name},
          {.key = "image", .activation = Activation::Reboot, .bundle = "os", .replacesHost = true});
    }
  }

  std::mt19937 random_;
};

void checkTraysBootLast(const Rig& rig) {
  std::map<std::string, Time> boots;
  for (const auto& write : rig.world.writesOf("power=on")) boots[write.device] = write.began;
  for (const auto& one : names("r[1-2]-s[1-2]")) {
    if (!boots.contains(one)) continue;
    for (const auto& tray : names(rackOf(one) + "-c[01-02]")) {
      INFO(tray, " after ", one);
      CHECK(boots[tray] > boots[one]);
    }
  }
}

TEST_CASE("random racks converge, and their trays boot last") {
  for (unsigned seed = 0; seed < seedCount(); ++seed) {
    INFO("seed ", seed);
    RandomRacks site(seed);
    CHECK_NOTHROW(site.rig.converge());
    checkTraysBootLast(site.rig);
  }
}

TEST_CASE("random racks come to an end when devices fail") {
  for (unsigned seed = 0; seed < seedCount(); ++seed) {
    INFO("seed ", seed);
    RandomRacks site(seed + 1'000'000);
    site.breakSomething();
    Plan plan;
    CHECK_NOTHROW(plan = site.rig.plan());
    site.breakSomething();
    CHECK_NOTHROW(site.rig.run(plan));
    CHECK(site.rig.store().openRecords().empty());
  }
}

TEST_CASE("random racks converge when killed and planned anew") {
  for (unsigned seed = 0; seed < seedCount(); ++seed) {
    INFO("seed ", seed);
    RandomRacks site(seed + 2'000'000);
    CHECK_NOTHROW(site.rig.runAndKill(site.rig.plan(), site.below(200)));
    CHECK_NOTHROW(site.rig.converge());
    checkTraysBootLast(site.rig);
  }
}

}  // namespace
}  // namespace rackform::testing
