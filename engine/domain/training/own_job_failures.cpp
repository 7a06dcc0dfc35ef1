#include "engine/domain/training/own_job_failures.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace rackform::training::own {
namespace {

constexpr std::int64_t kAbortSignal = 6;  // On Linux, whatever system judges the log.

Finding findingOfSetting(const Trouble& trouble, const std::string& node) {
  if (trouble.kind == "pytorch") {
    return {.grade = Grade::Unmeasured,
            .text = trouble.message,
            .node = node,
            .action = "install PyTorch, or name a container image that has it"};
  }
  if (trouble.kind == "memory") {
    return {.grade = Grade::Configuration,
            .text = fmt::format("{} ran out of memory: {}", node, trouble.message),
            .action = "choose a smaller size, or end what else uses the GPUs"};
  }
  return {.grade = Grade::Configuration,
          .text = fmt::format("the job cannot run on {}: {}", node, trouble.message)};
}

}  // namespace

void Failures::suspect(const Record& record, const std::string& node, Sign sign,
                       const std::string& text) {
  Suspects& suspects = attempts_.at(static_cast<std::size_t>(record.attempt)).suspects[sign];
  if (suspects.latest == node || suspects.textByNode.contains(node)) return;
  suspects.latest = node;
  if (++suspects.nodes > kMostNamed) return;
  suspects.textByNode[node] = fmt::format("rank {} {}", record.rank, text);
}

void Failures::add(const Record& record, const std::string& node, const Trouble& trouble) {
  Attempt& attempt = attempts_.at(static_cast<std::size_t>(record.attempt));
  attempt.ranksThatSaidWhy.insert(record.rank);
  if (trouble.kind == "device") {
    suspect(record, node, Sign::Crashed, "crashed: " + trouble.message);
  } else if (trouble.kind == "peer") {
    if (!attempt.collective) attempt.collective = "a collective failed: " + trouble.message;
  } else if (trouble.kind == "rendezvous") {
    if (!attempt.rendezvous) attempt.rendezvous = trouble.message;
  } else if (trouble.kind == "nan") {
    attempt.explained = true;
    notFinite_ = trouble.message;
    if (trouble.own) notFiniteAtSource_[record.rank] = node;
  } else {
    attempt.explained = true;
    if (settings_.size() < kMostNamed) {
      settings_.try_emplace(trouble.kind, findingOfSetting(trouble, node));
    }
  }
}

void Failures::add(const Record& record, const std::string& node, const Exit& exit) {
  Attempt& attempt = attempts_.at(static_cast<std::size_t>(record.attempt));
  if (exit.state == "done" || attempt.ranksThatSaidWhy.contains(record.rank)) return;
  const auto show = [&](Sign sign, const std::string& what) {
    suspect(record, node, sign, fmt::format("{} after step {}", what, exit.step));
  };
  // NCCL's watchdog aborts the ranks that lose a peer.
  const bool aborted = exit.signal == kAbortSignal;
  if (exit.signal != 0 && !aborted) {
    show(Sign::Killed, fmt::format("was killed by signal {}", exit.signal));
  } else if (exit.code != 0 && exit.state == "starting") {
    // A library that cannot load or start its threads exits before Python can say why.
    add(record, node,
        Trouble{"setup", fmt::format("rank {} exited with code {} while it was starting",
                                     record.rank, exit.code)});
  } else if (exit.code != 0) {
    show(Sign::Crashed, fmt::format("crashed with exit code {}", exit.code));
  } else if (exit.state == "stopped") {
    show(Sign::Frozen, "hung, stopped by a signal,");
  } else if (!aborted && !exit.stalled) {
    return;  // Its launcher ended it for another's failure.
  } else if (exit.state == "starting") {
    if (!attempt.rendezvous) attempt.rendezvous = node + " did not get through its start";
  } else if (exit.state == "waiting") {
    if (attempt.collective) return;
    attempt.collective = fmt::format("the ranks {} in a collective after step {}",
                                     aborted ? "aborted" : "hung", exit.step);
  } else if (aborted) {
    show(Sign::Doubtful, "aborted");
  } else if (exit.state == "silent") {
    show(Sign::Doubtful, "hung with no sign of life");
  } else {
    show(Sign::Hung, "hung while " + exit.state);
  }
}

void Failures::blame(Sign sign, const Suspects& suspects, std::size_t nodes, Judgement& judgement) {
  if (suspects.nodes > 1 && 2 * suspects.nodes > nodes) {
    const auto& [node, text] = *suspects.textByNode.begin();
    judgement.add({.grade = Grade::Hardware,
                   .text = fmt::format("{} of {} nodes failed alike, so none is named. On {}, {}",
                                       suspects.nodes, nodes, node, text)});
    return;
  }
  for (const auto& [node, text] : suspects.textByNode) {
    judgement.add({.grade = Grade::Hardware,
                   .text = text,
                   .node = node,
                   .action = sign == Sign::Killed
                                 ? "look in its kernel log for Xids and the out-of-memory killer"
                                 : "look in its kernel log for Xids"});
  }
}

void Failures::explain(std::size_t nodes, int ranks, bool allHeard, Judgement& judgement) const {
  bool failedBefore = false;
  for (const Attempt& attempt : attempts_) {
    const bool explained = attempt.explained || !allHeard;
    const auto strongest = attempt.suspects.begin();
    if (strongest != attempt.suspects.end() && (strongest->first < Sign::Doubtful || !explained)) {
      blame(strongest->first, strongest->second, nodes, judgement);
    } else if (attempt.rendezvous) {
      if (attempt.explained || failedBefore) continue;
      judgement.add({.grade = Grade::Configuration,
                     .text = "the ranks did not meet: " + *attempt.rendezvous,
                     .action = "check that every node reaches the first one's address and ports"});
    } else if (attempt.collective && !explained) {
      judgement.add({.grade = Grade::Hardware,
                     .text = *attempt.collective,
                     .action = "no rank failed first, so check the links between them"});
    }
    failedBefore = failedBefore || attempt.explained || attempt.collective || attempt.rendezvous ||
                   !attempt.suspects.empty();
  }
  for (const auto& [kind, finding] : settings_) judgement.add(finding);

  if (!notFinite_) return;
  Finding finding{.grade = Grade::Hardware, .text = *notFinite_};
  if (notFiniteAtSource_.size() == 1 && ranks > 1) {
    const auto& [rank, node] = *notFiniteAtSource_.begin();
    finding.text += fmt::format(", and it came from rank {}", rank);
    finding.node = node;
  }
  judgement.add(finding);
}

}  // namespace rackform::training::own
