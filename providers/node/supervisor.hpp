#pragma once

// Our side of programs/supervise.py. docs/nodes.md has the protocol.

#include <cstddef>
#include <filesystem>
#include <map>
#include <string>

#include "engine/contract/job.hpp"
#include "providers/node/shell.hpp"

namespace rackform::node {

/// What the other nodes need to know from the first.
struct Rendezvous {
  std::string address;
  int port = 0;
  std::map<std::string, std::string> daemons;  // By node.
};

/// One job on one of its nodes. Whatever the node does wrong comes back as a state.
class Supervisor {
 public:
  struct Answer {
    NodeRun run;
    Rendezvous rendezvous;
    bool waiting = false;
  };

  /// The shell and the job must outlive it.
  Supervisor(Shell& shell, const Job& job, std::size_t rank);

  /// Adds a file of this machine to those of the job. It is streamed when the job starts.
  void attach(const std::string& path, std::filesystem::path local) {
    attached_[path] = std::move(local);
  }

  NodeRun status() { return ask(folder_, "status").run; }
  /// On the first node of an MPI job, returns once mpirun has asked for its daemons or has ended.
  Answer start(const Rendezvous& rendezvous);
  NodeRun stop();
  void remove(bool keepLog);

  std::string logPath() const { return folder_ / "log"; }

 private:
  Answer ask(const std::filesystem::path& folder, const std::string& verb, Duration patience = {});
  Answer failed(NodeRun::State state, std::string detail) const;
  void upload(const std::filesystem::path& folder, const Rendezvous& rendezvous);
  std::string describeJob(const Rendezvous& rendezvous) const;

  Shell& shell_;
  const Job& job_;
  std::size_t rank_;
  std::filesystem::path folder_;
  std::map<std::string, std::filesystem::path> attached_;
};

/// Throws Error if the job's names could lead out of its folder, or it could not be run at all.
void checkJob(const Job& job);

}  // namespace rackform::node
