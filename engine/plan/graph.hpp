#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "engine/contract/step.hpp"

namespace rackform {

/// The IDs of every step that this one waits for, in any way.
std::vector<std::string> dependenciesOf(const Step& step);

/// Positions in `steps`, each after those that it waits for. IDs from outside `steps` are ignored.
/// Throws Error for an ID used twice, and for a cycle, which it gives as a path.
std::vector<std::size_t> dependencyOrder(const std::vector<Step>& steps);

/// Makes steps the children of the step that yielded them: their IDs, and their references to each
/// other, gain its ID as a prefix, and they join its visit.
std::vector<Step> adoptYields(const Step& parent, std::vector<Step> yields);

/// Why these steps go past the bounds that the plan showed for `parent`; empty if they do not.
std::string boundsExceeded(const Step& parent, const std::vector<Step>& yields);

}  // namespace rackform
