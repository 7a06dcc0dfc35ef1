#include "cli/signals.hpp"

#include <unistd.h>

#include <csignal>

#include "cli/options.hpp"

namespace rackform::cli {
namespace {

std::atomic<int> interruptCount{0};
std::atomic<bool> hangUpCame{false};

void countInterrupt(int signal) {
  // A closing terminal may send several, and nobody is there to mean "leave at once".
  if (signal == SIGHUP && interruptCount > 0) return;
  hangUpCame = signal == SIGHUP;
  if (++interruptCount > 2) ::_exit(kExitError);
}

}  // namespace

const std::atomic<int>& countInterrupts() {
  struct sigaction action{};
  action.sa_handler = countInterrupt;
  ::sigaction(SIGINT, &action, nullptr);
  ::sigaction(SIGTERM, &action, nullptr);
  struct sigaction hangUp{};
  ::sigaction(SIGHUP, nullptr, &hangUp);
  if (hangUp.sa_handler != SIG_IGN) ::sigaction(SIGHUP, &action, nullptr);  // Not under nohup.
  return interruptCount;
}

const std::atomic<bool>& hungUp() {
  return hangUpCame;
}

}  // namespace rackform::cli
