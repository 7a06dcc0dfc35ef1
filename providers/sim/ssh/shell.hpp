#pragma once

// What a device that speaks SSH looks like to the transport: commands in, results out, and files.

#include <filesystem>
#include <optional>
#include <string>

#include "engine/base/clock.hpp"

namespace rackform::sim {

struct Completed {
  int status = 0;
  std::string output;
  std::string errors;
};

class Shell {
 public:
  Shell() = default;
  Shell(const Shell&) = delete;
  Shell& operator=(const Shell&) = delete;
  virtual ~Shell() = default;

  /// When the running system began to boot. Empty while it does not answer.
  virtual std::optional<Time> boot() = 0;
  virtual const std::string& username() const = 0;
  /// A host that takes no password takes any key instead.
  virtual bool takesPassword(const std::string& /*password*/) { return false; }
  virtual Completed run(const std::string& commandLine) = 0;

  /// A path as the host sees it: absolute, and without "." or "..".
  virtual std::string absolute(const std::string& path) const = 0;
  /// Where the file at `path` is kept on this machine. It is brought up to date first.
  virtual std::filesystem::path stored(const std::string& path) = 0;
};

}  // namespace rackform::sim
