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

/// Whatever can flash a part of a device. All are asked before any step that cuts the device.
class Flasher : public Capability {
 public:
  struct Flashing {
    enum class State : std::uint8_t { No, Yes, Unknown };
    State state = State::No;
    std::string detail;
    Duration longestFlash{0};  // How long to wait when it cannot be known.
  };

  /// Reads only.
  virtual Flashing flashing(const std::string& device) = 0;
};

class PowerControl : public Flasher {
 public:
  /// Pure. The steps of one activation, with IDs that start with `prefix` and with their order
  /// among themselves. A reboot or an aux cycle leaves the host on. `host` is its power beforehand.
  virtual std::vector<Step> activate(const std::string& device, Activation activation,
                                     std::optional<Power> host,
                                     const std::string& prefix) const = 0;
};

/// What a management controller does on request. Each step's ID is `id`, or starts with it.
class Controls : public Capability {
 public:
  /// Pure. Switches a host, a shelf's outputs or a cooling unit, whatever its state is now. A host
  /// is asked to shut down first unless `atOnce`.
  virtual Step switchPower(const std::string& device, Power to, bool atOnce,
                           const std::string& id) const = 0;
  /// Pure. Lights or clears the identify LED.
  virtual Step locate(const std::string& device, bool lit, const std::string& id) const = 0;
  /// Pure. Makes the next boot alone come from the network.
  virtual Step bootOnce(const std::string& device, NetworkBoot from,
                        const std::string& id) const = 0;
  /// Reads only, in one request. Empty if the device does not say. Throws Error.
  virtual std::string bootStage(const std::string& device) = 0;
};

/// Has a part in every boot of a host, as the server of a system that runs from memory has.
class BootGuide : public Capability {
 public:
  struct Boot {
    NetworkBoot from = NetworkBoot::Http;
    Step before;  // Before the host is shut down or started.
    Step after;   // Once it has been started; it ends when the system is up.
  };

  /// Pure. The IDs start with `prefix`.
  virtual Boot guide(const std::string& device, const std::string& prefix) const = 0;
};

class LogSource : public Capability {
 public:
  /// Gets one whole file of bounded size: a relative path, and its text.
  using Sink = std::function<void(const std::string& path, std::string_view content)>;

  /// Reads only. What cannot be read is returned, a line for each, and the rest goes on.
  virtual std::vector<std::string> collectLogs(const std::string& device, const Sink& sink) = 0;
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

class HostProbe : public Capability {
 public:
  /// What a program that changes nothing prints on a host. Throws Unreachable as readHost does, and
  /// Error if the program is missing or fails.
  virtual std::string probe(const std::string& device, const std::vector<std::string>& command) = 0;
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
