#pragma once

// Our side of programs/configure.py. docs/settings.md has the protocol.

#include <filesystem>
#include <string>

#include "providers/node/supervisor.hpp"
#include "providers/node/work.hpp"

namespace rackform::node {

/// One list of actions, played on one host under the supervisor, and found again by its ID.
class HostJob {
 public:
  /// After this the host ends it, so no burn lasts longer.
  static constexpr Duration kLongest = std::chrono::hours(2);

  static std::string newId();

  /// The shell must outlive it.
  HostJob(const ManagedNode& node, Shell& shell, const std::string& id);

  /// `image` is what a burn writes.
  NodeRun start(const Work& work, Secrets& secrets, const std::filesystem::path& image);
  NodeRun status();
  /// Of a job that has ended badly, with the last of what it printed.
  std::string whyItFailed(const NodeRun& run);

 private:
  Shell& shell_;
  Job job_;
};

}  // namespace rackform::node
