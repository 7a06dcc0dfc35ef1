#include "providers/node/launcher.hpp"

#include <algorithm>

#include "engine/base/error.hpp"
#include "engine/base/text.hpp"
#include "engine/run/workers.hpp"

namespace rackform::node {
namespace {

bool isAbsent(const NodeRun& run) {
  return run.state == NodeRun::State::Absent;
}

bool cannotStart(const NodeRun& run) {
  return run.state == NodeRun::State::NoProgram || run.state == NodeRun::State::NotStarted ||
         run.state == NodeRun::State::Unreachable;
}

}  // namespace

void ShellLauncher::onEachNode(const Job& job,
                               const std::function<void(Supervisor&, std::size_t)>& work) {
  checkJob(job);
  forEachInParallel(job.nodes.size(), [&](std::size_t rank) {
    Supervisor supervisor(shellOf_(job.nodes[rank]), job, rank);
    work(supervisor, rank);
  });
}

std::vector<NodeRun> ShellLauncher::launch(const Job& job) {
  if (job.command.empty()) throw Error("the job " + printable(job.id) + " has no command");
  std::vector<NodeRun> runs = look(job);
  // A job that is everywhere already is not stopped just because a node is out of reach.
  if (std::ranges::none_of(runs, isAbsent)) return runs;

  if (std::ranges::none_of(runs, cannotStart)) {
    Shell& shell = shellOf_(job.nodes.front());
    const auto first = Supervisor(shell, job, 0).start({.address = shell.address()});
    runs.front() = first.run;
    if (!cannotStart(first.run)) {
      onEachNode(job, [&](Supervisor& supervisor, std::size_t rank) {
        if (rank > 0 && isAbsent(runs[rank])) runs[rank] = supervisor.start(first.rendezvous).run;
      });
    }
    if (std::ranges::none_of(runs, cannotStart)) return runs;
  }

  onEachNode(job, [&](Supervisor& supervisor, std::size_t rank) {
    NodeRun& run = runs[rank];
    if (run.state == NodeRun::State::Running) {
      run = supervisor.stop();
    } else if (run.state == NodeRun::State::Unreachable) {
      supervisor.stop();  // It may have started, with only the answer lost.
    }
  });
  return runs;
}

std::vector<NodeRun> ShellLauncher::look(const Job& job) {
  std::vector<NodeRun> runs(job.nodes.size());
  onEachNode(job, [&](Supervisor& one, std::size_t rank) { runs[rank] = one.status(); });
  return runs;
}

std::vector<NodeRun> ShellLauncher::stop(const Job& job) {
  std::vector<NodeRun> runs(job.nodes.size());
  onEachNode(job, [&](Supervisor& one, std::size_t rank) { runs[rank] = one.stop(); });
  return runs;
}

void ShellLauncher::readLog(const Job& job, const std::string& node,
                            const std::function<void(std::string_view)>& consume) {
  checkJob(job);
  const auto found = std::ranges::find(job.nodes, node);
  if (found == job.nodes.end()) throw Error(printable(node) + " has no part in the job " + job.id);
  Shell& shell = shellOf_(node);
  shell.readFile(Supervisor(shell, job, found - job.nodes.begin()).logPath(), consume);
}

void ShellLauncher::remove(const Job& job, bool keepLogs) {
  try {
    onEachNode(job, [&](Supervisor& one, std::size_t /*rank*/) { one.remove(keepLogs); });
  } catch (const std::exception&) {
    // Files that are left do no harm.
  }
}

}  // namespace rackform::node
