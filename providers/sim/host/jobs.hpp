#pragma once

#include <deque>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "providers/sim/bmc/activity.hpp"
#include "providers/sim/bmc/machine.hpp"
#include "providers/sim/host/job_run.hpp"

namespace rackform::sim {

class LaidPlant;
class NvlinkDomain;

/// One node's part in one run of a job.
struct Share {
  std::size_t run = 0;
  std::size_t node = 0;
};

/// The jobs of every host of a site. Nothing runs in the background: each call first plays what
/// has fallen due, at its own time.
class Jobs final : public HostActivity {
 public:
  /// All but `file` outlive it. The journal is not read until it is needed.
  Jobs(const std::filesystem::path& file, const Description& site, const Clock& clock,
       Record& record);

  /// `domain` is null where NVLink needs no setting up.
  void enroll(Machine& tray, const NvlinkDomain* domain = nullptr);
  /// The scale-out fabric, which outlives every later call.
  void runOver(const LaidPlant& plant) { plant_ = &plant; }

  /// Starts a job on the tray that its rank names; an MPI job, on all of its trays.
  Share start(const JobSpec& spec);
  void stop(Share share);
  /// Null if the journal has no such share.
  const JobRun* find(Share share);
  std::string log(Share share);

  /// With the faults that show outside any job.
  Tray tray(const std::string& name) const;
  Moment moment(const std::string& tray);
  /// The programs that are using a tray's GPUs.
  std::vector<std::string> gpuPrograms(const std::string& tray);

  TrayLoad load(const std::string& tray) override;
  bool halt(const std::string& tray) override;

 private:
  void catchUp();
  void apply(const JournalEntry& entry);
  std::size_t plan(const JobSpec& spec);
  bool shows(const std::string& tray, Trap trap) const;
  void startShare(Share share);
  void endShare(Share share, const JobEnd& end);
  void reschedule(std::size_t run);
  const std::vector<Share>& sharesOf(const std::string& tray) const;
  const JobRun::Member& member(Share share) const { return runs_[share.run].members()[share.node]; }
  std::vector<Duration> xidsOf(const std::string& tray, Time boot, Time until) const;

  const Description& site_;
  const Clock& clock_;
  Record& record_;
  const LaidPlant* plant_ = nullptr;
  Journal journal_;
  bool replayed_ = false;
  Time now_;
  std::map<std::string, Machine*> machines_;
  std::map<std::string, const NvlinkDomain*> domains_;  // By tray.
  std::deque<JobRun> runs_;
  std::map<std::string, std::size_t> latestRun_;      // By job ID.
  std::map<std::string, std::vector<Share>> shares_;  // By tray, oldest first.
  std::map<std::size_t, Time> nextEnd_;               // By run, of those that are running.
};

}  // namespace rackform::sim
