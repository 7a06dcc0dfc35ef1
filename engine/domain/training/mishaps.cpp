#include "engine/domain/training/mishaps.hpp"

#include "engine/base/text.hpp"
#include "engine/domain/training/log_text.hpp"

namespace rackform::training::logs {

void Mishaps::read(std::string_view line, const std::string& node) {
  const auto quote = [&] { return Quote{printable(trimmed(line), 300), node}; };
  const auto keep = [&](std::optional<Quote>& first) {
    if (!first) first = quote();
  };
  if (mentions(line, "found NaN in local") || mentions(line, "found Inf in local")) {
    notANumber(quote().line);
  } else if (mentions(line, "uncorrectable ECC error") ||
             mentions(line, "uncorrectable NVLink error")) {
    keep(uncorrectable_);
  } else if (mentions(line, "out of memory") || mentions(line, "OutOfMemoryError")) {
    keep(pending_.memory);
  } else if (mentions(line, "CUDA error") || mentions(line, "NCCL error") ||
             mentions(line, "collective operation timeout")) {
    keep(pending_.device);
  } else if (mentions(line, "Traceback (most recent call last)")) {
    keep(pending_.traceback);
  } else if (pending_.traceback && !pending_.explained &&
             (mentions(line, "Error: ") || mentions(line, "Exception: "))) {
    pending_.traceback = quote();
    pending_.explained = true;
  }
}

void Mishaps::notANumber(std::string text) {
  if (notANumber_.empty()) notANumber_ = std::move(text);
}

void Mishaps::endNode() {
  for (const auto kind : {&Crash::memory, &Crash::device, &Crash::traceback}) {
    if (!(crash_.*kind)) crash_.*kind = pending_.*kind;
  }
  pending_ = {};
}

std::vector<Finding> Mishaps::findings(bool trained, bool finished) const {
  std::vector<Finding> found;
  if (uncorrectable_) {
    found.push_back({Grade::Hardware, "a GPU reported an error: " + uncorrectable_->line,
                     uncorrectable_->node, "read the node's Xids"});
  }
  // Every rank shares a loss, and every rank hears of a failed collective, so these name no node.
  if (!notANumber_.empty()) {
    found.push_back({.grade = Grade::Hardware,
                     .text = "the loss is not a number: " + notANumber_,
                     .action = "run it again on other nodes: an unstable recipe does this too"});
  }
  const auto& error = crash_.device ? crash_.device : crash_.traceback;
  if (crash_.memory && !finished) {
    found.push_back({Grade::Configuration, "it ran out of memory: " + crash_.memory->line,
                     crash_.memory->node, "use a smaller batch, or more parallelism"});
  } else if (!error) {
    return found;
  } else if (finished) {
    found.push_back({Grade::Pass, "it finished in spite of an error: " + error->line});
  } else if (!trained) {
    found.push_back({Grade::Configuration, "it failed before its first step: " + error->line});
  } else {
    found.push_back(
        {crash_.device ? Grade::Hardware : Grade::Unmeasured, "the run broke off: " + error->line});
  }
  return found;
}

}  // namespace rackform::training::logs
