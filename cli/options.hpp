#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/domain/judge.hpp"

namespace rackform::cli {

inline constexpr int kExitSuccess = 0;
inline constexpr int kExitError = 1;
inline constexpr int kExitFound = 2;  // Ran well, and found something.

/// Every flag of every command; each command takes those that it has a use for.
struct Options {
  std::string site;  // Or the folder for `init`, or a saved plan for `apply`.
  std::string name;
  std::string state;
  std::vector<std::string> targets;
  std::vector<std::string> excludes;
  bool json = false;

  bool sim = false;
  std::vector<std::string> faults;
  std::optional<double> timeScale;

  bool offline = false;
  bool allowUnreachable = false;
  bool detailedExitCode = false;
  bool yes = false;
  std::string out;
  std::optional<std::string> emitSite;  // Empty for standard output.
  std::string format = "dot";
  std::string reason;

  bool lift = false;
  std::vector<std::string> allowErase;  // Selectors.
  bool all = false;
  bool retrying = false;  // No flag: this apply is a `retry`.

  std::string statusFormat = "text";

  // For `power`, `locate` and `console`.
  bool aux = false;
  bool force = false;
  bool leak = false;
  bool off = false;
  int port = 2200;

  // For `import`, whose CSVs are in `files`.
  std::string model;
  bool dryRun = false;

  // For `cabling`, whose `site` may be empty when it checks a dump.
  std::string fabric;
  std::vector<std::string> observed;
  std::vector<std::string> plans;

  // For `place` and `topology`. A size of 0 was not given.
  int gpus = 0;
  int tensorParallel = 0;
  int pipelineParallel = 0;
  int expertParallel = 0;
  int dataParallel = 0;
  std::string listFormat;

  // For `burn-in run`.
  std::string suite;
  bool local = false;
  bool onlyDue = false;

  // For `burn-in judge`, whose `site` may be empty.
  std::vector<std::string> files;
  std::string tool;
  Expectation expected;
};

}  // namespace rackform::cli
