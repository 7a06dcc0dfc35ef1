#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/clock.hpp"
#include "engine/contract/intents.hpp"

namespace rackform {

/// Named text that only a step's owner interprets. Never a secret: it is saved and journalled.
using Values = std::map<std::string, std::string>;

/// The values whose keys start with `prefix`, without it.
Values withPrefix(const Values& values, std::string_view prefix);
/// Empty if it is missing.
std::string valueOf(const Values& values, const std::string& key);

/// A share of a named limit. A step gets all of its claims at once, or waits holding none.
struct Claim {
  enum class Span : std::uint8_t {
    Step,   // Until the step ends.
    Start,  // Until its write has been sent, and for `atLeast` from when it began.
    Visit,  // Until the visit that the step opens is closed.
  };

  std::string pool;
  int capacity = 1;
  int amount = 1;
  Span span = Span::Step;
  Duration atLeast{0};
  std::string sharedBy;  // Claims that give the same name here count as one.
};

/// A value that an earlier step learns during apply.
struct Reference {
  std::string step;
  std::string output;
};

struct StepOrigin {
  std::string run;
  std::string step;
};

/// One unit of work, as stored data. It makes at most one write each time that it starts.
struct Step {
  std::string id;
  std::string owner;  // A provider's name, or kEngine.
  std::string verb;
  std::string summary;  // "flash the hmc bundle"
  std::vector<std::string> targets;
  Values arguments;
  Values expected;  // What the plan saw; a device that shows otherwise has moved on.
  std::map<std::string, Reference> inputs;

  std::vector<std::string> after;     // These must succeed.
  std::vector<std::string> afterEnd;  // These need only end.
  std::vector<Claim> claims;
  Duration estimate{0};

  /// The worst that the step does to its targets. Both also bound the steps that it yields.
  Activation disruption = Activation::None;
  bool erases = false;

  bool writes = true;             // False if `check` is all there is to it.
  std::vector<std::string> cuts;  // Devices that it resets or takes power from.
  bool completes = false;         // Ends what the step before it began, so Ctrl-C lets it run.
  bool cancellable = false;       // Its work does no harm if cut short, so Ctrl-C ends it.
  bool boots = false;             // It starts its target's host.

  enum class Authority : std::uint8_t {
    Automatic,
    Operator,   // A person asked for this very step, so no hold stops it.
    Emergency,  // Nor does a lease or a flash. Only for powering off a device that leaks.
  };
  Authority authority = Authority::Automatic;

  std::string visit;                 // The ID of the step that opens its visit.
  std::vector<std::string> bundles;  // What it, or the visit that it opens, rolls out, by digest.
  std::vector<Step> forecast;        // The most that it is expected to yield.
  /// Set if an earlier run left this step open. It is followed to its end, and never started again.
  std::optional<StepOrigin> carriedFrom;

  // Set by the planner on the steps that move work off a device and back, and change nothing on it.
  bool drains = false;
  bool releases = false;
};

/// The owner and verbs of the steps that the engine carries out itself.
inline constexpr const char* kEngine = "engine";
namespace verbs {
inline constexpr const char* kOpenVisit = "open-visit";
inline constexpr const char* kCloseVisit = "close-visit";
inline constexpr const char* kGate = "gate";          // Counts survivors.
inline constexpr const char* kSupplies = "supplies";  // A shelf or a cooling unit now runs.
inline constexpr const char* kSurvey = "survey";      // Observes, and yields a deferred diff.
inline constexpr const char* kObstacle = "obstacle";  // Reports what a survey found in the way.
}  // namespace verbs

inline bool isEngineStep(const Step& step, const char* verb) {
  return step.owner == kEngine && step.verb == verb;
}

}  // namespace rackform
