#pragma once

// What the commands for the floor share.

#include <string>

#include "cli/workspace.hpp"
#include "engine/workflows/floor/leaks.hpp"

namespace rackform::cli {

/// The selected devices that are active and have a management controller. Throws Error if none is.
floor::Devices selectedControllers(const Workspace& workspace);

/// The device that NAME names. Throws Error for a rack, and for one that has no controller.
const Device& namedController(const Workspace& workspace);

/// Returns whether it had to ask. Throws Error unless the operator agrees, or has given --yes.
bool askFirst(const Options& options, const std::string& question);

floor::Execution withProgress(const Options& options);

/// As floor::containLeaks, and it says what it does. Only a failure is left for the caller.
floor::LeakResponse answerLeaks(const floor::Leaks& leaks, bool asked, const Options& options,
                                const Environment& environment);

/// The same for the leaks that a run has met, beyond those `answered` before it. They are read
/// again first, and what comes of them goes into the result.
void answerLeaksMet(RunResult& result, const floor::Leaks& answered, const Options& options,
                    const Environment& environment);

}  // namespace rackform::cli
