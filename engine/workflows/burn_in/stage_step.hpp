#pragma once

#include "engine/workflows/burn_in/context.hpp"

namespace rackform::burn_in {

/// The whole of a rule step. It goes by the stored trials alone, so any later run can go on from
/// where an earlier one was.
Report ruleOnStage(const Step& step, const Attempt& attempt, Context& context);

}  // namespace rackform::burn_in
