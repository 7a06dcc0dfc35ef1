#pragma once

#include <atomic>

namespace rackform::cli {

/// From now on SIGINT, SIGTERM and SIGHUP are counted instead of ending the process. A third one
/// ends it all the same.
const std::atomic<int>& countInterrupts();

}  // namespace rackform::cli
