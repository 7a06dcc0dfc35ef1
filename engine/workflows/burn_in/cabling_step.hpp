#pragma once

#include "engine/workflows/burn_in/context.hpp"

namespace rackform::burn_in {

/// The whole of a cabling step. It succeeds whatever it finds. A tray that is held back gets no
/// measurement for the stages that use its ports, so they pass it over and stay due.
Report checkCabling(const Step& step, const Attempt& attempt, Context& context);

}  // namespace rackform::burn_in
