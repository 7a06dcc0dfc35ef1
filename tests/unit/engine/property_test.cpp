#include <algorithm>
#include <random>
#include <utility>

#include "tests/unit/engine/rig.hpp"

namespace rackform::testing {
namespace {

constexpr int kSharedPool = 2;

/// A random site with random wishes, needs and policy. Needs follow one order of the racks, and of
/// the devices in each, so they form no cycle.
class RandomSite {
  // These come first, since they size the rig.
  std::mt19937 random_;
  int racks_ = 1 + below(3);
  int trays_ = 1 + below(3);

 public:
  Rig rig;
  Lines devices;

  explicit RandomSite(unsigned seed) : random_(seed), rig(pattern()) {
    rig.addScheduler();
    auto& policy = rig.site.rollout;
    policy.canary = below(3);
    policy.waveRacks = {below(3)};
    policy.failureLimit = 1 + below(3);
    if (oneIn(2)) policy.budgetTrays = trays_ + below(3);
    if (oneIn(2)) policy.budgetRacks = 1 + below(2);
    rig.nic.unlockedBy = "password";
    rig.os.bootTime = 1min;

    for (const auto& rack : shuffled(names("r[1-" + std::to_string(racks_) + "]"))) {
      Lines members = shuffled(names(devicesOf(rack)));
      // Trays boot after their switch, so it cannot need them.
      std::iter_swap(members.begin(), std::ranges::find(members, rack + "-s1"));
      for (const auto& device : members) {
        addWishes(device);
        if (!devices.empty() && oneIn(3)) addNeed(device);
        devices.push_back(device);
      }
    }
  }

  int below(int limit) { return static_cast<int>(random_() % static_cast<unsigned>(limit)); }
  bool oneIn(int chances) { return below(chances) == 0; }

  void breakSomething() {
    const auto& device = devices[below(static_cast<int>(devices.size()))];
    if (oneIn(3)) {
      rig.world[device].dead = true;
    } else if (oneIn(2)) {
      rig.store().hold({device}, {.by = "carol"});
    } else {
      for (const char* key : {"k0", "k1", kAux}) rig.world[device].drops[key] = below(5);
    }
  }

 private:
  std::string devicesOf(const std::string& rack) const {
    return rack + "-c[1-" + std::to_string(trays_) + "]," + rack + "-s1";
  }
  std::string pattern() const { return devicesOf("r[1-" + std::to_string(racks_) + "]"); }

  /// Unlike std::shuffle, it gives the same order with every standard library.
  Lines shuffled(Lines lines) {
    for (int at = 1; at < std::ssize(lines); ++at) std::swap(lines[at], lines[below(at + 1)]);
    return lines;
  }

  void addWishes(const std::string& device) {
    for (int at = 0, count = below(4); at < count; ++at) {
      Wish wish{.key = "k" + std::to_string(at),
                .activation = static_cast<Activation>(below(4)),
                .takes = 1s * (1 + below(300)),
                .bundle = oneIn(3) ? "digest" + std::to_string(below(2)) : "",
                .rackWide = oneIn(10)};
      if (at > 0 && oneIn(2)) {
        Lines& prerequisites = oneIn(2) ? wish.afterWritten : wish.afterActive;
        prerequisites.push_back("k" + std::to_string(below(at)));
      }
      if (at == 0) {
        wish.adjust = [](Step& step) { step.claims.push_back({"shared", kSharedPool}); };
      }
      rig.bmc.want({device}, wish);
    }
    if (oneIn(4)) {
      rig.nic.want({device}, {.key = "password"});
      rig.nic.want({device}, {.key = "mode", .activation = static_cast<Activation>(below(4))});
    }
    if (rig.bmc.wishes[device].empty() && oneIn(2)) {
      rig.world[device].live[kPower] = "off";
      rig.bmc.want({device}, {.key = kPower, .value = "on"});
      if (!rig.nic.wishes.contains(device)) rig.os.want({device}, {.key = "motd"});
    }
  }

  void addNeed(const std::string& device) {
    Lines needed = shuffled(devices);
    needed.resize(std::min<std::size_t>(needed.size(), 1 + below(3)));
    const int minimum = 1 + below(static_cast<int>(needed.size()));
    rig.bmc.needs[device] = {{needed, minimum}};
  }
};

void checkLimits(RandomSite& site) {
  const World& world = site.rig.world;
  for (const auto& device : site.devices) {
    auto writes = world.log;
    std::erase_if(writes, [&](const Write& write) { return write.device != device; });
    CHECK(mostAtOnce(writes) <= 1);
  }
  CHECK(mostAtOnce(world.writesOf("k0=new")) <= kSharedPool);
  const auto& policy = site.rig.site.rollout;
  CHECK(std::cmp_less_equal(mostAtOnce(world.outages()), policy.budgetTrays.value_or(100)));
  CHECK(std::cmp_less_equal(mostRacksAtOnce(world.outages()), policy.budgetRacks.value_or(100)));
}

/// Replays the log: the device as it was when a write began.
FakeDevice deviceAt(const World& world, const std::string& name, Time time) {
  FakeDevice device;
  for (const auto& write : world.log) {
    if (write.device == name && write.ends <= time) device.running.push_back(write);
  }
  device.finishWritesDue(time);
  return device;
}

void checkOrder(RandomSite& site, const Write& write, const Wish& wish) {
  const World& world = site.rig.world;
  const FakeDevice before = deviceAt(world, write.device, write.began);
  for (const auto& key : wish.afterActive) CHECK(before.live.contains(key));
  for (const auto& key : wish.afterWritten) {
    CHECK((before.live.contains(key) || before.staged.contains(key)));
  }
  for (const auto& device : site.devices) {
    const bool disturbed = wish.rackWide
                               ? rackOf(device) == rackOf(write.device)
                               : device == write.device && wish.activation != Activation::None;
    if (disturbed && mentions(device, "-c")) {
      CHECK(deviceAt(world, device, write.began).live[kDrained] == "yes");
    }
  }
  for (const auto& need : site.rig.bmc.needs[write.device]) {
    const auto ready = std::ranges::count_if(need.devices, [&](const std::string& name) {
      const FakeDevice other = deviceAt(world, name, write.began);
      return std::ranges::all_of(site.rig.bmc.wishes[name], [&](const Wish& one) {
        return valueOf(other.live, one.key) == one.value;
      });
    });
    CHECK(std::cmp_greater_equal(ready, need.minimum.value_or(0)));
  }
}

void checkEverything(RandomSite& site) {
  checkLimits(site);
  for (const auto& write : site.rig.world.log) {
    for (const auto& wish : site.rig.bmc.wishes[write.device]) {
      if (wish.key != write.key || wish.key == kPower) continue;
      INFO(write.device, " ", write.text());
      checkOrder(site, write, wish);
    }
  }
}

TEST_CASE("random sites converge inside every limit") {
  for (unsigned seed = 0; seed < seedCount(); ++seed) {
    INFO("seed ", seed);
    RandomSite site(seed);
    CHECK_NOTHROW(site.rig.converge());
    checkEverything(site);
  }
}

TEST_CASE("random sites keep every limit when devices fail") {
  for (unsigned seed = 0; seed < seedCount(); ++seed) {
    INFO("seed ", seed);
    RandomSite site(seed + 1'000'000);
    if (site.oneIn(2)) site.breakSomething();
    const Plan plan = site.rig.plan();
    site.breakSomething();
    site.breakSomething();
    CHECK_NOTHROW(site.rig.run(plan));
    CHECK(site.rig.store().openRecords().empty());
    checkEverything(site);
  }
}

TEST_CASE("random sites keep every limit when killed and resumed") {
  for (unsigned seed = 0; seed < seedCount(); ++seed) {
    INFO("seed ", seed);
    RandomSite site(seed + 2'000'000);
    const Plan plan = site.rig.plan();
    while (!site.rig.store().runFinished(plan.id)) site.rig.runAndKill(plan, 2 + site.below(200));
    for (const auto& record : site.rig.store().recordsOf(plan.id)) {
      if (!record.verdict.ok()) FAIL_CHECK(record.step.id, ": ", record.verdict.reason);
    }
    CHECK(site.rig.plan().steps.empty());
    checkEverything(site);
  }
}

}  // namespace
}  // namespace rackform::testing
