#pragma once

// The names under which enumerations are shown and stored. Stored names never change.

#include <string_view>

#include "engine/contract/outcome.hpp"
#include "engine/contract/step.hpp"
#include "engine/contract/store.hpp"

namespace rackform {

/// Defined for Activation, Claim::Span, Outcome, Phase, Power, Remedy, Scope and StepRecord::State.
template <typename Enum>
std::string_view enumName(Enum value);

/// Throws Error for a name that it does not know.
template <typename Enum>
Enum enumNamed(std::string_view name);

}  // namespace rackform
