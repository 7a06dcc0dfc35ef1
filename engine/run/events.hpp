#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

#include "engine/contract/outcome.hpp"
#include "engine/contract/step.hpp"

namespace rackform {

/// The engine never prints: it tells of a run in events, all from the thread that started it.
struct Event {
  enum class Kind : std::uint8_t {
    Started,   // A write has been sent.
    Running,   // The device is at work on it, and `verdict.reason` says how far it has got.
    Waiting,   // For what `verdict.reason` says.
    Ended,     // A step that did not run because of another is not reported.
    Progress,  // Several times a second; it has no step.
    Stopping,  // After Ctrl-C; it has no step.
  };

  Kind kind = Kind::Progress;
  Time time;
  const Step* step = nullptr;  // Valid during the call.
  Verdict verdict;
  std::size_t stepsEnded = 0;
  std::size_t steps = 0;
  Duration timeLeft{0};
};

using EventSink = std::function<void(const Event&)>;

}  // namespace rackform
