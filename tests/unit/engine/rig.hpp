#pragma once

// A hand-made site on in-memory providers, with the real state and virtual time.

#include <doctest/doctest.h>

#include <atomic>
#include <memory>

#include "engine/base/text.hpp"
#include "engine/run/executor.hpp"
#include "tests/unit/base/scratch_folder.hpp"
#include "tests/unit/engine/fake_provider.hpp"

namespace doctest {

template <>
struct StringMaker<rackform::testing::Lines> {
  static String convert(const rackform::testing::Lines& lines) {
    return ("[" + rackform::joined(lines, ", ") + "]").c_str();
  }
};

}  // namespace doctest

namespace rackform::testing {

/// "r1-c[01-03]", expanded.
Lines names(std::string_view pattern);
bool mentions(const std::string& text, std::string_view part);
/// The devices that ended with this outcome.
Lines endedAs(const RunResult& result, Outcome outcome);
/// Of the property tests. RACKFORM_SEEDS asks for a longer search.
unsigned seedCount();

class Rig {
 public:
  /// "r1-c01" is a compute tray of rack r1, "r1-s01" a switch, "r1-p01" a shelf, "r1-k01" its
  /// cooling unit, and "r1-d01" a DPU of its first tray. Those in `away` are out for
  /// repair. `bmc` has a resource for every other device.
  explicit Rig(std::string_view patterns, const Lines& away = {});

  World world;
  Site site;
  FakeProvider os{"os", world};
  FakeProvider bmc{"bmc", world};  // It controls the power.
  FakeProvider nic{"nic", world};
  VirtualClock leaseClock;
  std::atomic<int> interrupts = 0;

  /// From now on a scheduler runs work on the compute trays.
  void addScheduler();

  /// The state, as one more process would open it.
  std::unique_ptr<Store> openStore(const std::string& who = "bob") const;
  Store& store() { return *store_; }

  /// For all devices, if none is given.
  Plan plan(const Lines& devices = {}, Store* other = nullptr);
  RunResult run(const Plan& plan, const EventSink& events = {}, Store* other = nullptr);
  RunResult apply(const EventSink& events = {}) { return run(plan(), events); }
  /// Whether the run was still going at that moment of MortalStore's.
  bool runAndKill(const Plan& plan, int moment);
  /// Applies, and checks that nothing went wrong and that nothing is left to do.
  void converge();

  Environment environment(Store* other = nullptr);

 private:
  class NoSecrets final : public Secrets {
    std::string reveal(const SecretRef& /*reference*/) override { return {}; }
    std::string scrub(std::string text) const override { return text; }
  };

  FakeProvider scheduler_{"scheduler", world};
  // The hosted provider comes first, since the order must not matter.
  Providers providers_{{&os, &bmc, &nic, &scheduler_}};
  NoSecrets secrets_;
  ScratchFolder folder_;
  std::unique_ptr<Store> store_ = openStore("alice");
};

/// Calls `action` once, from the run's own thread, when the step's write has been sent.
EventSink whenStarted(std::string stepId, std::function<void()> action);

}  // namespace rackform::testing
