#pragma once

#include "engine/workflows/burn_in/context.hpp"

namespace rackform::burn_in {

/// The whole of a prepare step.
Report prepare(const Step& step, const Attempt& attempt, Context& context);

/// The whole of a conclude step.
Report conclude(const Step& step, const Attempt& attempt, Context& context);

}  // namespace rackform::burn_in
