#include "cli/raw_terminal.hpp"

#include <termios.h>
#include <unistd.h>

#include <csignal>

namespace rackform::cli {
namespace {

termios cookedTerminal{};

void restoreTerminalAndDie(int signal) {
  ::tcsetattr(STDIN_FILENO, TCSANOW, &cookedTerminal);
  static_cast<void>(::raise(signal));
}

}  // namespace

RawTerminal::RawTerminal() : raw_(::tcgetattr(STDIN_FILENO, &cookedTerminal) == 0) {
  if (!raw_) return;
  struct sigaction action{};
  action.sa_handler = restoreTerminalAndDie;
  action.sa_flags = static_cast<int>(SA_RESETHAND);
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGABRT, SIGSEGV})
    ::sigaction(signal, &action, nullptr);
  termios raw = cookedTerminal;
  ::cfmakeraw(&raw);
  ::tcsetattr(STDIN_FILENO, TCSANOW, &raw);
}

RawTerminal::~RawTerminal() {
  if (raw_) ::tcsetattr(STDIN_FILENO, TCSANOW, &cookedTerminal);
}

}  // namespace rackform::cli
