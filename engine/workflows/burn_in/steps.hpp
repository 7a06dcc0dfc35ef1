#pragma once

// Burn-in's steps, and what their arguments mean.

#include <optional>
#include <string>
#include <vector>

#include "engine/contract/outcome.hpp"
#include "engine/contract/step.hpp"
#include "engine/workflows/burn_in/checks.hpp"
#include "engine/workflows/burn_in/suite.hpp"

namespace rackform::burn_in {

inline constexpr const char* kOwner = "burn-in";

namespace verbs {
/// Waits for a host, makes sure that it is idle, and ties its evidence to what it is now.
inline constexpr const char* kPrepare = "prepare";
/// Checks the cables of the scale-out fabric, and holds back the trays that they would fail.
inline constexpr const char* kCabling = "cabling";
/// Weighs a stage's trials so far, and yields the next round or records the result.
inline constexpr const char* kRule = "rule";
/// Runs one job under watch, and stores its trial.
inline constexpr const char* kTest = "test";
/// Says which of a rack's trays are accepted.
inline constexpr const char* kConclude = "conclude";
}  // namespace verbs

struct Preparation {
  enum class Purpose : std::uint8_t {
    Partner,     // It only keeps others company.
    Due,         // Stages that it has passed stand.
    Again,       // They are run again, unless it is in the middle of this very suite.
    AgainAlone,  // Only its own stages are, since it is the only one of its rack.
  };

  std::string suite;
  Purpose purpose = Purpose::Due;
  bool booting = false;  // The plan restarts or powers it first.
};

Step prepareStep(const std::string& tray, const Preparation& preparation);
Preparation preparationOf(const Step& step);

Step cablingStep(const std::string& fabric, const std::string& suite,
                 std::vector<std::string> trays);

Step ruleStep(std::string id, const DigestedStage& stage, std::vector<std::string> trays);

/// `job` must have its ID.
Step testStep(const Job& job, const DigestedStage& stage, int round);
int roundOf(const Step& test);
/// Enough to find the job again, even if the site no longer has its stage.
Job runningJobOf(const Step& test);

/// Of a rule or a test.
std::string stageDigestOf(const Step& step);

Step concludeStep(const std::string& scope, std::vector<std::string> trays);

/// Ends as the verdict says, which keeps the tray out of the steps that follow.
Step verdictStep(const std::string& tray, const Verdict& verdict);

/// The trays that these steps test, partners included.
std::vector<std::string> loadedBy(const std::vector<Step>& steps);

/// Those of the names that the site has.
Trays traysNamed(const std::vector<std::string>& names, const Site& site);

}  // namespace rackform::burn_in
