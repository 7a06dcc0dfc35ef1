#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tests/unit/engine/world.hpp"

namespace rackform::testing {

using namespace std::chrono_literals;

/// One declared setting, and the change that it takes. Every write takes exactly its estimate.
struct Wish {
  std::string key;
  std::string value = "new";
  Activation activation = Activation::None;
  Duration takes = 10s;
  std::string bundle;
  bool rackWide = false;
  bool replacesHost = false;
  bool lostAtBoot = false;
  Lines afterWritten;
  Lines afterActive;
  std::function<void(Step&)> adjust;  // Has the last word on its write.
};

/// "fw=new", which takes ten minutes and an aux cycle.
Wish firmware();

/// A step that writes one value. A step with a forecast writes nothing and yields that instead.
/// Each gives the output "receipt", and one with the input "value" writes that.
Step setStep(const std::string& owner, const std::string& device, const Wish& wish);

class FakeProvider final : public Provider, PowerControl, Controls, WorkScheduler {
 public:
  FakeProvider(std::string name, World& world) : name_(std::move(name)), world_(world) {}

  std::map<std::string, std::vector<Wish>> wishes;  // It has a resource for each device here.
  std::map<std::string, std::vector<Need>> needs;
  bool powers = false;
  bool schedules = false;  // Compute trays, whose names hold "-c".
  /// If set, its resources are hosted, and answer this long after their host has powered on.
  std::optional<Duration> bootTime;
  /// If set, nothing can be read of a device until the wish with this key has come true.
  std::string unlockedBy;

  void want(const Lines& devices, const Wish& wish);

  std::string_view name() const override { return name_; }
  std::vector<Resource> declare() const override;
  Observation observe(const Resource& resource, Depth depth) override;
  Observation assumeFactory(const Resource& resource) const override;
  Diff diff(const Resource& resource, const Observation& observation) const override;
  Report check(const Step& step, const Attempt& attempt) override;
  Report start(const Step& step, const Attempt& attempt) override;
  Report poll(const Step& step, const Attempt& attempt) override;
  std::vector<Capability*> capabilitiesOf(const std::string& device) override;

 private:
  std::vector<Step> activate(const std::string& device, Activation activation,
                             std::optional<Power> host, const std::string& prefix) const override;
  Flashing flashing(const std::string& device) override;
  Step switchPower(const std::string& device, Power to, bool atOnce,
                   const std::string& id) const override;
  Step locate(const std::string& device, bool lit, const std::string& id) const override;
  Step bootOnce(const std::string& device, NetworkBoot from, const std::string& id) const override;
  std::string bootStage(const std::string& /*device*/) override { return {}; }
  Step drain(const std::string& device) const override;
  Step release(const std::string& device) const override;

  FakeDevice& reach(const std::string& device);
  Change changeFor(const std::string& device, const Wish& wish, const FakeDevice& seen) const;
  Step verifyStep(const std::string& device, const Wish& wish) const;

  std::string name_;
  World& world_;
};

}  // namespace rackform::testing
