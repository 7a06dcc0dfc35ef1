#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "engine/base/clock.hpp"

namespace rackform::process {

struct Command {
  /// Passed as they are, to no shell. The first is looked for on PATH unless it has a '/'.
  std::vector<std::string> arguments;
  std::filesystem::path directory;                     // Empty for our own.
  Duration timeout = std::chrono::seconds(60);         // Real time.
  std::size_t maxOutputBytes = std::size_t{1} << 20U;  // For each of the two streams.

  /// Lets the program prompt on the terminal and hear Ctrl-C. The price is that a kill reaches
  /// only the program itself, where otherwise it reaches all that the program started.
  bool sharesTerminal = false;
};

struct Result {
  enum class Ending : std::uint8_t { Exited, Signalled, TimedOut, TooMuchOutput };

  Ending ending = Ending::Exited;
  int code = 0;  // The exit code, or the signal's number.
  std::string output;
  std::string errors;

  bool succeeded() const { return ending == Ending::Exited && code == 0; }

  /// "exited with code 3". Quotes none of the output.
  std::string describeEnding() const;
};

/// Runs a program to its end, or kills it at a limit. It has our environment, an empty standard
/// input and none of our other descriptors. May be called from any thread.
/// Throws an Error, which names no argument but the first, if the program cannot be started.
Result run(const Command& command);

}  // namespace rackform::process
