#pragma once

// Between a machine's hardware and what it boots.

#include <string>
#include <string_view>

#include "engine/base/clock.hpp"

namespace rackform::sim {

/// What a host does once its firmware has run. Its machine calls it, in turn with everything else.
class BootLoader {
 public:
  BootLoader() = default;
  BootLoader(const BootLoader&) = delete;
  BootLoader& operator=(const BootLoader&) = delete;
  virtual ~BootLoader() = default;

  /// Plays what has fallen due. Called at the end of each Machine::catchUp().
  virtual void advance() = 0;
  /// Whether the present boot has reached a running system.
  virtual bool systemRuns() const = 0;
};

/// The software of a host, as an installer or a boot from memory replaces it.
class Installable {
 public:
  Installable() = default;
  Installable(const Installable&) = delete;
  Installable& operator=(const Installable&) = delete;
  virtual ~Installable() = default;

  /// Forgets every file, package and setting. Then plays `write_files` and the argument lists in
  /// `runcmd` of a cloud-config, which is JSON.
  virtual void install(const std::string& kernelArguments, std::string_view cloudConfig) = 0;
};

}  // namespace rackform::sim
