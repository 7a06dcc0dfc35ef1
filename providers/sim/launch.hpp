#pragma once

// Starting the simulator's process, from both sides.

#include <filesystem>
#include <string>
#include <vector>

#include "engine/base/files.hpp"

namespace rackform::sim {

/// Runs `command` in a session of its own, with none of the caller's descriptors and its output in
/// `log`, and waits for its LaunchReport. Throws an Error with the cause if it does not get ready.
void launch(const std::vector<std::string>& command, const std::filesystem::path& log);

/// The launched process's one message to launch().
class LaunchReport {
 public:
  /// Forks and goes on in the child, so that the launcher is left no process to reap.
  LaunchReport();

  void ready();
  void failed(const std::string& cause);

 private:
  Descriptor pipe_;
};

}  // namespace rackform::sim
