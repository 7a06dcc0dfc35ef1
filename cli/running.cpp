#include "cli/running.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iostream>

#include "cli/views/output.hpp"
#include "cli/views/progress_view.hpp"
#include "engine/base/text.hpp"

namespace rackform::cli {

void confirm(const std::string& question) {
  printProgress(fmt::format("\n{}? Type yes to go on: ", question));
  std::string answer;
  std::getline(std::cin, answer);
  if (lowercase(trimmed(answer)) != "yes") throw Error("not confirmed; nothing was changed");
}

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
