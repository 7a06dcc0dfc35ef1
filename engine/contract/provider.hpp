#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/error.hpp"
#include "engine/contract/capabilities.hpp"
#include "engine/contract/change.hpp"

namespace rackform {

/// Where a step stands when its owner is called.
struct Attempt {
  enum class Stage : std::uint8_t {
    Fresh,     // No write is outstanding.
    InDoubt,   // A write was sent, and its answer was lost to the network or to a crash.
    Finished,  // The write is over: this check is its read-back.
  };

  Stage stage = Stage::Fresh;
  int writes = 0;                  // So far, the outstanding one included.
  Time firstLook;                  // When the step was first checked.
  Time startedAt;                  // When the latest write began.
  std::string token;               // From the latest Ready or Running report; it outlives a crash.
  Values inputs;                   // Step::inputs, resolved.
  std::set<std::string> troubled;  // Those of its targets for which an earlier step went wrong.
};

/// A provider's answer about a step.
struct Report {
  enum class State : std::uint8_t {
    Done,
    Ready,    // From check: safe to start. From start or poll: the write did not take.
    Running,  // Poll after `delay`.
    Waiting,  // Check again after `delay`.
    Ended,    // Without success: see `verdict`.
  };

  State state = State::Done;
  Verdict verdict;  // Its reason also describes a step that is running or waiting.
  std::string token;
  Duration delay{0};
  Values outputs;
  std::vector<Step> yields;  // With Done. Whatever waits for this step waits for these too.

  static Report done(std::string detail = {});
  static Report ready(std::string token = {}, std::string detail = {});
  static Report running(std::string token, Duration delay, std::string detail = {});
  static Report waiting(Duration delay, std::string detail);
  static Report ended(Verdict verdict);
  static Report failed(std::string reason);
  static Report movedOn(std::string reason);
};

/// The device gave no usable answer. Any other Error from a step fails it at once.
class Unreachable : public Error {
 public:
  struct Details {
    bool transient = true;      // Worth asking again.
    bool mayHaveActed = false;  // A write may have arrived.
    std::optional<Duration> retryAfter;
    Remedy remedy = Remedy::Plan;
  };

  Unreachable(const std::string& message, const Details& details)
      : Error(message), details_(details) {}
  const Details& details() const { return details_; }

 private:
  Details details_;
};

/// A configuration that a provider generates, for a person to review. It holds no secret.
struct RenderedFile {
  std::string device;
  std::string path;  // Relative, below the device's folder.
  std::string content;
};

/// One system's side of the engine, for one site. It is called from many threads, and none of
/// its members sleeps.
class Provider {
 public:
  enum class Depth : std::uint8_t {
    Declared,    // What the diff needs.
    Identity,    // Facts down to the firmware.
    Everything,  // The settings too.
  };

  Provider() = default;
  Provider(const Provider&) = delete;
  Provider& operator=(const Provider&) = delete;
  virtual ~Provider() = default;

  virtual std::string_view name() const = 0;

  /// Pure.
  virtual std::vector<Resource> declare() const = 0;

  /// Changes nothing on any device. An Error makes the resource unreachable.
  virtual Observation observe(const Resource& resource, Depth depth) = 0;

  /// Pure. The resource as it leaves the factory: the start of an offline plan, and the bound of a
  /// deferred one.
  virtual Observation assumeFactory(const Resource& resource) const = 0;

  /// Pure. For a resource that is not yet observable, only the changes that make it so.
  virtual Diff diff(const Resource& resource, const Observation& observation) const = 0;

  /// Pure. What it would write to the device.
  virtual std::vector<RenderedFile> render(const Resource& /*resource*/) const { return {}; }

  /// Checks what its steps need from this machine, before anything is written. Throws Error.
  virtual void preflight(const std::vector<const Step*>& /*steps*/) {}

  /// Changes nothing on any device. Called before every start, when a write is in doubt, and as
  /// the read-back.
  virtual Report check(const Step& step, const Attempt& attempt) = 0;
  virtual Report start(const Step& step, const Attempt& attempt) = 0;
  /// Changes nothing on any device, except that it may end a cancellable step's own work.
  virtual Report poll(const Step& step, const Attempt& attempt) = 0;
  /// Ends the work of a cancellable step that was started. Throws Error if some may be left.
  virtual void cancel(const Step& /*step*/) {}

  /// Logs out of a device that is not needed for a while. Never throws.
  virtual void leave(const std::string& /*device*/) {}

  virtual std::vector<Capability*> capabilitiesOf(const std::string& /*device*/) { return {}; }
};

/// A provider that has steps and no resources, such as a workflow.
class StepOwner : public Provider {
 public:
  std::vector<Resource> declare() const final { return {}; }
  Observation observe(const Resource& /*resource*/, Depth /*depth*/) final { return {}; }
  Observation assumeFactory(const Resource& /*resource*/) const final { return {}; }
  Diff diff(const Resource& /*resource*/, const Observation& /*seen*/) const final { return {}; }
};

/// The providers of one command.
class Providers {
 public:
  explicit Providers(std::vector<Provider*> providers = {}) : providers_(std::move(providers)) {}

  const std::vector<Provider*>& all() const { return providers_; }
  /// Throws Error if there is none of that name.
  Provider& named(std::string_view name) const;

  /// Null if no provider offers it for this device.
  template <typename Wanted>
  Wanted* capability(const std::string& device) const {
    for (Provider* provider : providers_) {
      for (Capability* offered : provider->capabilitiesOf(device)) {
        if (auto* wanted = dynamic_cast<Wanted*>(offered)) return wanted;
      }
    }
    return nullptr;
  }

  /// Every provider's, each once.
  template <typename Wanted>
  std::vector<Wanted*> capabilities(const std::string& device) const {
    std::vector<Wanted*> found;
    for (Provider* provider : providers_) {
      for (Capability* offered : provider->capabilitiesOf(device)) {
        auto* wanted = dynamic_cast<Wanted*>(offered);
        if (wanted != nullptr && std::ranges::count(found, wanted) == 0) found.push_back(wanted);
      }
    }
    return found;
  }

 private:
  std::vector<Provider*> providers_;
};

}  // namespace rackform
