#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "engine/base/clock.hpp"

namespace rackform {

/// Opens a clock that lives in `file`, so that several processes read the same time and a later
/// command goes on from where the last one stopped. Real time that passed in between is added.
///
/// With a `rate`, time runs that many times as fast as real time. Without one it is virtual: it
/// stands still until every live process that drives it is idle, then jumps to the earliest of
/// their deadlines. Throws Error if a live process drives the clock at another rate.
std::unique_ptr<Clock> driveSharedClock(const std::filesystem::path& file,
                                        std::optional<double> rate);

/// Reads a clock that others drive, and never holds it back.
std::unique_ptr<Clock> followSharedClock(const std::filesystem::path& file);

}  // namespace rackform
