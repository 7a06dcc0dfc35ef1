#pragma once

// Small interfaces that providers implement and the engine looks up by device.

#include <cstdint>
#include <string>
#include <vector>

#include "engine/contract/change.hpp"

namespace rackform {

class Capability {
 public:
  Capability() = default;
  Capability(const Capability&) = delete;
  Capability& operator=(const Capability&) = delete;
  virtual ~Capability() = default;
};

class PowerControl : public Capability {
 public:
  /// Pure. The steps of one activation, with IDs that start with `prefix` and with their order
  /// among themselves. A reboot or an aux cycle leaves the host on. `host` is its power beforehand.
  virtual std::vector<Step> activate(const std::string& device, Activation activation,
                                     std::optional<Power> host,
                                     const std::string& prefix) const = 0;

  struct Flashing {
    enum class State : std::uint8_t { No, Yes, Unknown };
    State state = State::No;
    std::string detail;
    Duration longestFlash{0};  // How long to wait when it cannot be known.
  };

  /// Reads only. Asked before any step that cuts this device.
  virtual Flashing flashing(const std::string& device) = 0;
};

/// Whatever runs work on a device. A visit drains before its first change and releases last.
/// A visit that fails or is killed leaves the device drained. Its provider's next diff reports that
/// as a change that `disturbs`, so that a visit follows even if nothing else is left to do.
class WorkScheduler : public Capability {
 public:
  virtual Step drain(const std::string& device) const = 0;
  virtual Step release(const std::string& device) const = 0;
};

}  // namespace rackform
