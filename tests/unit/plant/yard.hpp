#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "providers/sim/fabric/laid_plant.hpp"
#include "providers/sim/host/host.hpp"
#include "tests/unit/sim/scratch_folder.hpp"

namespace rackform::sim {

/// Three racks "a" to "c" of two trays each ("a1", "a2"), on two rails of 400 Gb/s. The leaf
/// "leaf-RAIL-RACK" has tray N in port N, and ports 3 and 4 go to spine-1, and 5 and 6 to spine-2.
Description smallSite(std::vector<Fault> faults = {}, bool ethernet = false);

/// A site's trays, booted, on virtual time and without sockets.
class Yard {
 public:
  explicit Yard(Description site);

  /// A new simulator on the same folder.
  void restart(std::vector<Fault> faults);

  LaidPlant& plant() { return *plant_; }
  Machine& machine(const std::string& name);
  std::string run(const std::string& tray, const std::string& commandLine);

  struct Outcome {
    std::size_t run = 0;
    int code = 0;
    std::string log;  // Of the first node.
  };
  Outcome finish(const Words& trays, const Words& command, const Variables& environment = {});
  std::string logOf(std::size_t run) { return jobs_->log({run, 0}); }

 private:
  ScratchFolder folder_;
  VirtualClock clock_;
  Description site_;
  Record record_{folder_.path / "record.jsonl", false};
  std::optional<LaidPlant> plant_;
  std::unique_ptr<Jobs> jobs_;
  std::map<std::string, Machine> machines_;
  int started_ = 0;
};

}  // namespace rackform::sim
