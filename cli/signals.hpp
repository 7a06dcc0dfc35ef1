#pragma once

#include <atomic>

namespace rackform::cli {

/// From now on SIGINT, SIGTERM and SIGHUP are counted instead of ending the process. A third one
/// ends it all the same.
const std::atomic<int>& countInterrupts();

/// Whether the latest of those only said that the terminal is gone.
const std::atomic<bool>& hungUp();

}  // namespace rackform::cli
