#pragma once

// The real workflows, executor and state, on a rack that exists only in memory.

#include <doctest/doctest.h>

#include <atomic>
#include <map>
#include <mutex>
#include <set>

#include "engine/workflows/floor/leaks.hpp"
#include "tests/unit/base/scratch_folder.hpp"

namespace rackform::testing {

using floor::Names;

/// Rack r1 has the trays c1 to c4, c1's DPU d1, the switches s1 and s2, and the shelves p1 to p3,
/// of which it needs two. cdu1 or cdu2 cools it. Everything starts on but cdu2.
class Hall final : public Provider, Controls, PowerControl, BootGuide, Secrets {
 public:
  struct Unit {
    bool on = true;
    bool dead = false;
    bool flashing = false;
    bool refuses = false;  // Every write fails.
    bool stateless = false;
    std::string leak;
  };

  struct Write {
    std::string what;  // "off c1"
    Time at;
  };

  Hall();

  Site site;
  VirtualClock clock;
  std::map<std::string, Unit> units;
  std::vector<Write> writes;
  Names harms;  // Running trays that lost their power or coolant, or started without them.
  int shelvesForBmcs = 2;  // With fewer on, nothing on the bus bar answers.
  std::atomic<int> interrupts = 0;
  std::function<void(const std::string& what)> onWrite;

  Store& store() { return *store_; }
  std::unique_ptr<Store> openStore(const std::string& who) const;
  Environment environment();
  floor::Execution execution() const;

  floor::PowerChoice choose(const floor::PowerRequest& request, const std::string& selector);
  RunResult power(const floor::PowerRequest& request, const std::string& selector);
  void switchAllOff();

  /// The writes in order, with a run of the same kind folded: "off c[1-4]; off s[1-2]".
  std::string story() const;
  Time timeOf(const std::string& what) const;

  std::string_view name() const override { return "hall"; }
  std::vector<Resource> declare() const override;
  Observation observe(const Resource& resource, Depth depth) override;
  Observation assumeFactory(const Resource& /*resource*/) const override { return {}; }
  Diff diff(const Resource& /*resource*/, const Observation& /*seen*/) const override { return {}; }
  Report check(const Step& step, const Attempt& attempt) override;
  Report start(const Step& step, const Attempt& attempt) override;
  Report poll(const Step& /*step*/, const Attempt& /*attempt*/) override { return {}; }
  std::vector<Capability*> capabilitiesOf(const std::string& device) override;

 private:
  Step switchPower(const std::string& device, Power to, bool atOnce,
                   const std::string& id) const override;
  Step locate(const std::string& device, bool lit, const std::string& id) const override;
  Step bootOnce(const std::string& device, NetworkBoot from, const std::string& id) const override;
  std::string bootStage(const std::string& /*device*/) override { return {}; }
  std::vector<Step> activate(const std::string& device, Activation activation,
                             std::optional<Power> host, const std::string& prefix) const override;
  Flashing flashing(const std::string& device) override;
  Boot guide(const std::string& device, const std::string& prefix) const override;
  std::string reveal(const SecretRef& /*reference*/) override { return {}; }
  std::string scrub(std::string text) const override { return text; }

  int countOn(char kind) const;
  Unit& reach(const std::string& device);

  std::mutex mutex_;
  Providers providers_{{this}};
  ScratchFolder folder_;
  VirtualClock leaseClock_;
  std::unique_ptr<Store> store_;
};

inline const floor::PowerRequest kOn{floor::PowerRequest::Action::On};
inline const floor::PowerRequest kOff{floor::PowerRequest::Action::Off};
inline const floor::PowerRequest kCycle{floor::PowerRequest::Action::Cycle};
inline const floor::PowerRequest kAuxCycle{floor::PowerRequest::Action::Cycle, true};

}  // namespace rackform::testing
