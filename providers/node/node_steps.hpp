#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>

#include "engine/contract/provider.hpp"
#include "engine/contract/store.hpp"
#include "providers/node/host_job.hpp"

namespace rackform::node {

/// Carries out the steps of diffNode(). Each write is one HostJob, whose ID is the step's token.
class NodeSteps final : public Flasher {
 public:
  /// The arguments must outlive it.
  NodeSteps(const Site& site, Secrets& secrets, Notes& notes, const Clock& clock,
            ShellFinder shellOf)
      : site_(site),
        secrets_(secrets),
        notes_(notes),
        clock_(clock),
        shellOf_(std::move(shellOf)) {}

  void preflight(const std::vector<const Step*>& steps);
  Report check(const Step& step, const Attempt& attempt);
  Report start(const Step& step, const Attempt& attempt);
  Report poll(const Step& step, const Attempt& attempt);

  /// Also asks for patience, as Unknown, while a job of ours changes the host's settings.
  Flashing flashing(const std::string& device) override;

 private:
  struct Look {
    HostState state;
    Work work;
  };

  Look look(const ManagedNode& node, const Step& step);
  Report verify(const ManagedNode& node, const Step& step, const Attempt& attempt);
  /// Empty if the work that is left may be done.
  std::optional<Report> refusal(const ManagedNode& node, const Step& step, const Attempt& attempt,
                                const Look& seen);
  Report follow(HostJob& job, const NodeRun& run, const Step& step, const Attempt& attempt);
  const std::set<std::string>& psidsOf(const Bundle& bundle);

  const Site& site_;
  Secrets& secrets_;
  Notes& notes_;
  const Clock& clock_;
  ShellFinder shellOf_;
  std::mutex scanning_;
  std::map<std::string, std::set<std::string>> psids_;  // By the image's digest.
};

}  // namespace rackform::node
