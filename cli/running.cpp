#include "cli/running.hpp"

#include <algorithm>

#include "cli/views/progress_view.hpp"

namespace rackform::cli {

RunResult runWithProgress(const Plan& plan, const Environment& environment, bool asJson) {
  if (asJson) {
    JsonProgress progress;
    return execute(plan, environment, [&](const Event& event) { progress.show(event); });
  }
  ProgressView progress(environment.clock.now());
  try {
    auto result = execute(plan, environment, [&](const Event& event) { progress.show(event); });
    progress.finish();
    return result;
  } catch (...) {
    progress.finish();
    throw;
  }
}

int exitCodeOf(const RunResult& result, const Options& options) {
  const auto isError = [&](const auto& trouble) {
    const Outcome outcome = trouble.second.outcome;
    return outcome == Outcome::Failed ||
           (outcome == Outcome::Unreachable && !options.allowUnreachable);
  };
  if (result.interrupted || std::ranges::any_of(result.troubles, isError)) return kExitError;
  return result.troubles.empty() ? kExitSuccess : kExitFound;
}

}  // namespace rackform::cli
