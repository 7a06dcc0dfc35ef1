#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/clock.hpp"
#include "engine/contract/burn_in.hpp"

namespace rackform {

/// One command across nodes. It has a folder on each, in which it runs.
struct Job {
  enum class Style : std::uint8_t {
    /// Once on each node, with RACKFORM_NODE (its name), NODE_RANK, NNODES, MASTER_ADDR and
    /// MASTER_PORT set, and the last four also with torchrun's prefix PET_.
    EachNode,
    /// As ranksPerNode MPI ranks on each node. All output is in the first node's log.
    Mpi,
  };

  std::string id;  // Unique, of letters, digits and hyphens.
  std::vector<std::string> nodes;
  Style style = Style::EachNode;
  std::vector<std::string> command;
  std::map<std::string, std::string> environment;
  std::map<std::string, std::string_view> files;  // Written first, by path within its folder.
  Duration timeout{0};                            // Each node enforces it, with or without us.
  Container container;
  int ranksPerNode = 1;
  std::string mpirun = "mpirun";
};

/// Where a job stands on one node.
struct NodeRun {
  enum class State : std::uint8_t {
    Absent,  // It was never started here.
    Running,
    Exited,
    Signalled,
    TimedOut,
    Stopped,      // By Launcher::stop.
    NoProgram,    // The command's program, or mpirun, is not there.
    NotStarted,   // For any other reason, such as a container that cannot be run.
    Lost,         // It was running and left no result, as after a reboot.
    Unreachable,  // Unknown.
  };

  std::string node;
  State state = State::Absent;
  int code = 0;  // The exit code, or the signal's number.
  std::string detail;
  std::string logPath;  // On the node, for people.
};

}  // namespace rackform
