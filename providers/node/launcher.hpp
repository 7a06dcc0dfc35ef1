#pragma once

#include <cstddef>
#include <functional>

#include "engine/contract/capabilities.hpp"
#include "providers/node/shell.hpp"
#include "providers/node/supervisor.hpp"

namespace rackform::node {

/// Runs jobs under a supervisor on each node. It keeps no state: the nodes have it all.
/// Every member but remove() throws Error for a job that is malformed or has a node with no shell.
class ShellLauncher final : public Launcher {
 public:
  explicit ShellLauncher(ShellFinder shellOf) : shellOf_(std::move(shellOf)) {}

  /// Nothing is started while a node is known not to be able to, so the others may stay Absent.
  std::vector<NodeRun> launch(const Job& job) override;
  std::vector<NodeRun> look(const Job& job) override;
  std::vector<NodeRun> stop(const Job& job) override;
  void readLog(const Job& job, const std::string& node,
               const std::function<void(std::string_view)>& consume) override;
  void remove(const Job& job, bool keepLogs) override;

 private:
  void onEachNode(const Job& job, const std::function<void(Supervisor&, std::size_t rank)>& work);

  ShellFinder shellOf_;
};

}  // namespace rackform::node
