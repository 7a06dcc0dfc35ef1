#pragma once

// Small interfaces that providers implement and the engine looks up by device.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/contract/change.hpp"
#include "engine/contract/job.hpp"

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

class Sensors : public Capability {
 public:
  struct Reading {
    enum class Kind : std::uint8_t { Temperature, Power, Leak };

    Kind kind = Kind::Temperature;
    std::string name;
    /// Degrees Celsius, or the watts of the whole device. Left out for a leak detector, and for a
    /// temperature that is only a margin.
    std::optional<double> value;
    /// Set if the device's own critical threshold is passed, or a leak is detected: says how.
    std::string alarm;
  };

  /// Reads only, in few requests. Throws Error.
  virtual std::vector<Reading> readSensors(const std::string& device) = 0;
};

class HostReader : public Capability {
 public:
  struct Host {
    /// Short and readable, and the same from one boot to the next: "image" (system and kernel),
    /// "settings" (driver, kernel arguments, module options), "gpus" (which units) and "cabling"
    /// (the RDMA ports that are up). One that the host does not have is "none".
    Values traits;
    std::string gpuModel;  // As the driver names it.
    int gpus = 0;
    std::vector<std::string> gpuProcesses;  // "4711 python3"
  };

  /// Changes nothing, and leaves no file. Throws Unreachable, which is transient while the host
  /// may be booting.
  virtual Host readHost(const std::string& device) = 0;
};

/// Runs jobs that outlive this process: any later one finds a job again by its ID and nodes.
/// One launcher serves all the nodes of a job. Its members work on the nodes side by side.
class Launcher : public Capability {
 public:
  /// Starts the job wherever it is absent, and returns as look() would. If it cannot start on
  /// some node, it says why there, and is stopped on the others.
  virtual std::vector<NodeRun> launch(const Job& job) = 0;
  /// One for each node, in order. Changes nothing.
  virtual std::vector<NodeRun> look(const Job& job) = 0;
  /// Returns, as look() would, once none of its processes is left on any node that answers.
  virtual std::vector<NodeRun> stop(const Job& job) = 0;
  /// Streams a node's standard output and error. Throws Error.
  virtual void readLog(const Job& job, const std::string& node,
                       const std::function<void(std::string_view)>& consume) = 0;
  /// Deletes the files of a job that has ended, or all but its logs. Never throws.
  virtual void remove(const Job& job, bool keepLogs) = 0;
};

}  // namespace rackform
