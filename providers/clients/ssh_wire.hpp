#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>

#include "engine/base/files.hpp"
#include "engine/contract/intents.hpp"

struct addrinfo;

namespace rackform::ssh {

/// A TCP connection under one real-time deadline, which also binds whatever is tunnelled in it.
/// It throws nothing once it is open, since libssh2 calls it: it remembers its first failure.
class Wire {
 public:
  /// Throws Error with the system's reason.
  Wire(const SshAddress& address, Duration timeout);

  int descriptor() const { return socket_.number(); }
  void allow(Duration time);

  /// Never waits. Returns the count, or a negated errno.
  ssize_t receive(void* buffer, std::size_t size);
  /// Sends all of it, so libssh2 is never left with half a packet. Returns likewise.
  ssize_t send(const void* buffer, std::size_t size);
  /// Says that a tunnel has yielded data, so it may have more without the socket showing it.
  void noteInput() { received_ = true; }
  /// Waits until it is worth asking libssh2 again. False after a failure or the deadline.
  bool awaitInput();
  /// Waits on another descriptor under the same deadline.
  bool await(int descriptor, short events);

  void fail(std::string_view reason);
  const std::string& failure() const { return failure_; }
  bool timedOut() const { return timedOut_; }

 private:
  bool usable();
  int connectTo(const addrinfo& candidate);

  Descriptor socket_;
  Duration allowed_{0};
  std::chrono::steady_clock::time_point deadline_;
  bool received_ = false;  // Since the last wait.
  bool timedOut_ = false;
  std::string failure_;
};

}  // namespace rackform::ssh
