#pragma once

// What the HTTP and TFTP servers share: a bound socket, and a thread for each client.

#include <netinet/in.h>

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <mutex>
#include <optional>
#include <string>

#include "engine/base/clock.hpp"
#include "engine/base/files.hpp"

namespace rackform::boot {

/// A non-blocking IPv4 socket of `type`; a stream listens. Empty if the port is taken. Throws Error
/// for any other cause.
std::optional<Descriptor> bindSocket(int type, const std::string& address, int port);

std::string addressText(const sockaddr_in& address);

/// A bounded number of threads, which all end before it does.
class Crew {
 public:
  explicit Crew(std::size_t most);
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  ~Crew();

  /// False if there are too many. The thread takes no signal, and swallows what `work` throws.
  bool spawn(std::function<void()> work);
  /// False if the real time `patience` has passed, or the crew is dismissed.
  bool await(int descriptor, short events, Duration patience) const;
  bool dismissed() const;
  /// Ends every await(), and returns when the threads have ended.
  void dismiss();

 private:
  std::size_t most_;
  Descriptor alarm_;
  std::mutex mutex_;
  std::condition_variable ended_;
  std::size_t working_ = 0;
};

}  // namespace rackform::boot
