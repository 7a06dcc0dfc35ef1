#pragma once

// What a device that speaks SSH looks like to the transport: commands in, results out, and files.

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "engine/base/clock.hpp"

namespace rackform::sim {

struct Completed {
  int status = 0;
  std::string output;
  std::string errors;
};

/// The far end of a pseudo-terminal. It speaks only when it is spoken to.
class Conversation {
 public:
  Conversation() = default;
  Conversation(const Conversation&) = delete;
  Conversation& operator=(const Conversation&) = delete;
  virtual ~Conversation() = default;

  struct Said {
    std::string text;
    bool hangsUp = false;
  };
  /// The first call brings nothing typed.
  virtual Said hear(std::string_view typed) = 0;
};

/// Takes a file that is written from start to end, in place of the disk.
class IncomingFile {
 public:
  IncomingFile() = default;
  IncomingFile(const IncomingFile&) = delete;
  IncomingFile& operator=(const IncomingFile&) = delete;
  /// Called also when the client leaves half way.
  virtual ~IncomingFile() = default;

  virtual void append(std::string_view piece) = 0;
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
  /// Whether any key may log in.
  virtual bool takesKeys() const { return true; }
  virtual bool takesPassword(const std::string& /*password*/) { return false; }
  virtual Completed run(const std::string& commandLine) = 0;
  /// An interactive login. Null if the host offers none.
  virtual std::unique_ptr<Conversation> converse() { return nullptr; }

  /// A path as the host sees it: absolute, and without "." or "..".
  virtual std::string absolute(const std::string& path) const = 0;
  /// Where the file at `path` is kept on this machine. It is brought up to date first.
  virtual std::filesystem::path stored(const std::string& path) = 0;
  /// Null if an upload to `path` is to be kept at stored(path).
  virtual std::unique_ptr<IncomingFile> receive(const std::string& /*path*/) { return nullptr; }
};

}  // namespace rackform::sim
