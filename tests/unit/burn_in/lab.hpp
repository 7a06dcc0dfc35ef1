#pragma once

// The real workflow, executor and state, on trays that exist only in memory.

#include <doctest/doctest.h>

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <set>

#include "engine/run/executor.hpp"
#include "engine/workflows/burn_in/acceptance.hpp"
#include "tests/unit/base/scratch_folder.hpp"

namespace rackform::testing {

using Names = std::vector<std::string>;

/// Every job takes ten minutes, and its program is the name of its stage.
class MemoryTrays final : public Provider, Launcher, HostReader, Sensors {
 public:
  struct Tray {
    Facts facts{
        .serial = "S1", .power = Power::On, .firmware = {{"gpu", "1"}}, .bios = {{"a", "1"}}};
    Host host{.traits = {{"image", "one"}, {"settings", "one"}, {"cabling", "one"}}};
    std::set<std::string> fails;  // Programs that exit with 1 in any group that has this tray.
    std::set<std::string> lacks;
    std::set<std::string> hangs;
    std::optional<Reading> underLoad;
    bool blindUnderLoad = false;
    bool silentUnderLoad = false;
    std::optional<Reading> whenIdle;
  };

  struct Run {
    Job job;
    Time started;
    bool stopped = false;
    bool removed = false;
  };

  MemoryTrays(const Site& site, const Clock& clock) : site_(site), clock_(clock) {}

  std::map<std::string, Tray> trays;
  std::map<std::string, Run> runs;  // By job.
  Names overlaps;                   // Trays that were given a job while they had one.

  /// How many jobs of a program were started, on this tray if one is given.
  int count(const std::string& program, const std::string& tray = {}) const;
  bool anyRunning() const;

  std::string_view name() const override { return "memory"; }
  std::vector<Resource> declare() const override;
  Observation observe(const Resource& resource, Depth depth) override;
  Observation assumeFactory(const Resource& /*resource*/) const override { return {}; }
  Diff diff(const Resource& /*resource*/, const Observation& /*seen*/) const override { return {}; }
  Report check(const Step& /*step*/, const Attempt& /*attempt*/) override { return {}; }
  Report start(const Step& /*step*/, const Attempt& /*attempt*/) override { return {}; }
  Report poll(const Step& /*step*/, const Attempt& /*attempt*/) override { return {}; }
  std::vector<Capability*> capabilitiesOf(const std::string& device) override;

 private:
  std::vector<NodeRun> launch(const Job& job) override;
  std::vector<NodeRun> look(const Job& job) override;
  std::vector<NodeRun> stop(const Job& job) override;
  void readLog(const Job& job, const std::string& node,
               const std::function<void(std::string_view)>& consume) override;
  void remove(const Job& job, bool keepLogs) override;
  Host readHost(const std::string& device) override;
  std::vector<Reading> readSensors(const std::string& device) override;

  NodeRun stateOf(const Run& run, const std::string& node) const;
  bool isLoaded(const std::string& tray) const;

  const Site& site_;
  const Clock& clock_;
  mutable std::recursive_mutex mutex_;
};

/// Racks r1 and r2 of six trays, five of which must pass the stages alone, together and across.
class Lab {
 public:
  explicit Lab(const std::string& moreBurnIn = {});

  Site site;
  VirtualClock clock;
  MemoryTrays world{site, clock};
  std::atomic<int> interrupts = 0;
  std::atomic<bool> hungUp = false;
  bool simulated = false;

  Store& store() { return *store_; }
  /// The state, as one more process would open it.
  std::unique_ptr<Store> openStore(const std::string& who) const;
  Plan plan();
  /// Each is a command of its own, which remembers nothing of the last.
  RunResult run(const Plan& plan, const EventSink& events = {}, Store* other = nullptr);
  RunResult apply(const EventSink& events = {}) { return run(plan(), events); }
  Plan planAgain();
  /// Whether the run was still going at that moment of MortalStore's.
  bool applyAndKill(int moment);

  /// Folded.
  std::string traysThatAre(burn_in::Standing standing);
  burn_in::TrayAcceptance standingOf(const std::string& tray);

 private:
  class NoSecrets final : public Secrets {
    std::string reveal(const SecretRef& /*reference*/) override { return {}; }
    std::string scrub(std::string text) const override { return text; }
  };

  Environment environment(const Providers& providers, Store& state);
  std::set<std::string> everyTray() const;

  NoSecrets secrets_;
  ScratchFolder folder_;
  VirtualClock leaseClock_;
  std::unique_ptr<Store> store_;
};

/// Calls `action` once, when the first job of that stage has been started.
EventSink whenTesting(const std::string& stage, std::function<void()> action);

bool says(const std::string& text, std::string_view part);

}  // namespace rackform::testing
