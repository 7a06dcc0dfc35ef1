#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "providers/sim/host/host.hpp"
#include "tests/unit/sim/bench.hpp"

namespace rackform::sim {

struct TestJob {
  std::string id;
  std::vector<int> trays;
  Texts command;
  bool mpi = false;
  json::object environment;
  double timeoutSeconds = 7200;
};

/// Booted trays on virtual time, without sockets: tray 0 is "t0", and each rack has two.
class Cluster {
 public:
  explicit Cluster(int count, std::map<int, Traps> faults = {},
                   Hardware hardware = Hardware::Gb300Tray);

  /// A new simulator on the same folder.
  void restart(std::map<int, Traps> faults = {});

  Machine& machine(int tray);
  Host& host(int tray) { return hosts_.at(tray); }
  json::value redfish(int tray, const std::string& path);

  /// Uploads the job to one of its nodes and starts it. Returns its state there.
  std::string start(const TestJob& job, std::size_t rank);
  void launch(const TestJob& job);
  /// The state that supervise.py answers with, and the exit code if it is not 0: "exited 1".
  std::string ask(const TestJob& job, std::size_t rank, const std::string& verb = "status");
  std::string log(const TestJob& job, std::size_t rank = 0);
  /// Launches it under a new ID, lets its timeout pass, and returns the first node's log.
  std::string finish(TestJob& job);

  /// The `field` of every such event in the record.
  Texts recorded(const std::string& event, const std::string& field) const;

  ScratchFolder folder;
  VirtualClock clock;

 private:
  std::string answer(int tray, const std::string& jobFolder, const std::string& verb);

  Description site_;
  std::filesystem::path hostFolders_ = folder.path / "hosts";
  Record record_{folder.path / "record.jsonl", false};
  std::unique_ptr<Jobs> jobs_;
  std::deque<Bmc> bmcs_;
  std::deque<Host> hosts_;
  int finished_ = 0;
};

inline TestJob allReduceOn(std::vector<int> trays, const char* program = "all_reduce_perf") {
  const bool mpi = trays.size() > 1;
  return {.id = "nccl",
          .trays = std::move(trays),
          .command = {program, "-b", "16M", "-e", "8G", "-f", "2", "-g", mpi ? "1" : "4"},
          .mpi = mpi,
          .environment = {{"NCCL_DEBUG", "INFO"}}};
}

inline TestJob trainingOn(std::vector<int> trays, const char* model = "dense") {
  return {.id = "train",
          .trays = std::move(trays),
          .command = {"/opt/venv/bin/python", "-m", "rackform_train", "--model", model, "--size",
                      "tray", "--seconds", "600"}};
}

inline bool holdsText(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

}  // namespace rackform::sim
