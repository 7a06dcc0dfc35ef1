#include "engine/contract/enum_names.hpp"

#include <algorithm>
#include <array>

namespace rackform {
namespace {

// Each list is in the order of its enumeration.
constexpr auto namesOf(Activation /*tag*/) {
  return std::array{"none", "bmc-restart", "reboot", "aux-power-cycle"};
}
constexpr auto namesOf(Claim::Span /*tag*/) {
  return std::array{"step", "start", "visit"};
}
constexpr auto namesOf(Outcome /*tag*/) {
  return std::array{"done",     "skipped", "interrupted", "stopped",     "held",
                    "moved-on", "blocked", "quarantined", "unreachable", "failed"};
}
constexpr auto namesOf(Phase /*tag*/) {
  return std::array{"unknown",     "converged", "pending",  "waiting",     "working",
                    "interrupted", "held",      "blocked",  "unreachable", "failed",
                    "planned",     "rma",       "accepted", "quarantined"};
}
constexpr auto namesOf(Power /*tag*/) {
  return std::array{"Off", "On"};
}
constexpr auto namesOf(Remedy /*tag*/) {
  return std::array{"none",   "apply",   "plan",    "discover", "explain", "status",
                    "accept", "release", "burn-in", "lift",     "erase"};
}
constexpr auto namesOf(Scope /*tag*/) {
  return std::array{"tray", "rack", "fabric", "site"};
}
constexpr auto namesOf(Step::Authority /*tag*/) {
  return std::array{"automatic", "operator", "emergency"};
}
constexpr auto namesOf(StepRecord::State /*tag*/) {
  return std::array{"intent", "running", "ended"};
}

}  // namespace

template <typename Enum>
std::string_view enumName(Enum value) {
  return namesOf(value).at(static_cast<std::size_t>(value));
}

template <typename Enum>
Enum enumNamed(std::string_view name) {
  const auto names = namesOf(Enum{});
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) throw Error("unknown value '" + std::string(name) + "'");
  return static_cast<Enum>(found - names.begin());
}

template std::string_view enumName(Activation);
template std::string_view enumName(Claim::Span);
template std::string_view enumName(Outcome);
template std::string_view enumName(Phase);
template std::string_view enumName(Power);
template std::string_view enumName(Remedy);
template std::string_view enumName(Scope);
template std::string_view enumName(Step::Authority);
template std::string_view enumName(StepRecord::State);
template Activation enumNamed(std::string_view);
template Claim::Span enumNamed(std::string_view);
template Outcome enumNamed(std::string_view);
template Phase enumNamed(std::string_view);
template Power enumNamed(std::string_view);
template Remedy enumNamed(std::string_view);
template Scope enumNamed(std::string_view);
template Step::Authority enumNamed(std::string_view);
template StepRecord::State enumNamed(std::string_view);

}  // namespace rackform
