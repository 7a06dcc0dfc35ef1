#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/clock.hpp"

namespace rackform::ssh {

class Session;

struct TerminalOptions {
  std::string type = "vt100";  // The remote side's TERM.
  int columns = 80;
  int rows = 24;
  std::string command;  // Sent as it is, in place of the login shell: a BMC's CLI is no shell.
};

/// A remote pseudo-terminal on a connection of its own, for one thread at a time. It comes from
/// Client::openTerminal. Members throw Unreachable if the connection breaks.
class Terminal {
 public:
  Terminal(std::unique_ptr<Session> session, const TerminalOptions& options, Duration timeout);
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal();

  void send(std::string_view typed);
  void sendLine(std::string_view line);
  void resize(int columns, int rows);

  struct Heard {
    std::optional<std::size_t> prompt;  // Which one came first. Empty if none did.
    std::string text;                   // Since the last call, to the end of the prompt.
    bool closed = false;                // The remote side left before any prompt.
  };
  /// Reads until one of `prompts` appears, in any case, or the host's timeout has passed.
  Heard expect(const std::vector<std::string>& prompts);

  /// Sees each piece that is typed before it is sent, and may edit it. It is also called ten times
  /// a second with nothing typed. False ends the relay, once what is left in `typed` is sent.
  using Watcher = std::function<bool(std::string& typed, bool inputEnded)>;
  enum class Ending : std::uint8_t { Stopped, Closed };
  /// Copies both ways, with no time limit. Putting `input` in raw mode is the caller's job.
  /// Throws Error if `output` cannot be written.
  Ending relay(int input, int output, const Watcher& watch);

 private:
  struct Channel;

  /// Appends what has arrived to `unread_`, without waiting. False if nothing had.
  bool receive();
  bool closed() const;

  std::unique_ptr<Session> session_;
  std::unique_ptr<Channel> channel_;
  Duration timeout_;
  std::string unread_;
};

}  // namespace rackform::ssh
