#pragma once

namespace rackform::cli {

/// While it lives, standard input hands over every key as it is typed. The terminal is restored
/// however the process ends, short of SIGKILL. It does nothing if there is no terminal.
class RawTerminal {
 public:
  RawTerminal();
  RawTerminal(const RawTerminal&) = delete;
  RawTerminal& operator=(const RawTerminal&) = delete;
  ~RawTerminal();

 private:
  bool raw_ = false;
};

}  // namespace rackform::cli
