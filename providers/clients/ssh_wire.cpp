#include "providers/clients/ssh_wire.hpp"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <future>
#include <memory>
#include <system_error>
#include <thread>

#include "engine/base/error.hpp"
#include "engine/base/text.hpp"

namespace rackform::ssh {
namespace {

using AddressList = std::shared_ptr<addrinfo>;

std::pair<AddressList, int> lookUpAddress(const SshAddress& address, int flags) {
  const addrinfo hints{.ai_flags = flags | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int code =
      ::getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &found);
  return {code == 0 ? AddressList(found, ::freeaddrinfo) : nullptr, code};
}

/// The resolver has no deadline, so it gets a thread that can be left behind.
AddressList resolveBefore(const SshAddress& address, std::chrono::steady_clock::time_point end) {
  if (auto numeric = lookUpAddress(address, AI_NUMERICHOST).first) return numeric;
  std::packaged_task task([address] { return lookUpAddress(address, 0); });
  auto answer = task.get_future();
  std::thread(std::move(task)).detach();
  if (answer.wait_until(end) != std::future_status::ready) {
    throw Error("its name was not resolved in time");
  }
  auto [found, code] = answer.get();
  if (!found) throw Error(::gai_strerror(code));
  return found;
}

void enableTcpOption(int socket, int option) {
  const int on = 1;
  ::setsockopt(socket, IPPROTO_TCP, option, &on, sizeof on);
}

}  // namespace

Wire::Wire(const SshAddress& address, Duration timeout) {
  allow(timeout);
  const AddressList candidates = resolveBefore(address, deadline_);
  int error = 0;
  for (const addrinfo* one = candidates.get(); one != nullptr; one = one->ai_next) {
    error = connectTo(*one);
    if (error == 0) return;
    if (timedOut_) throw Error(failure_);
  }
  throw Error(std::generic_category().message(error));
}

int Wire::connectTo(const addrinfo& candidate) {
  socket_ =
      Descriptor(::socket(candidate.ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (descriptor() < 0) return errno;
  enableTcpOption(descriptor(), TCP_NODELAY);
  if (::connect(descriptor(), candidate.ai_addr, candidate.ai_addrlen) == 0) return 0;
  if (errno != EINPROGRESS) return errno;
  if (!await(descriptor(), POLLOUT)) return ETIMEDOUT;
  int error = 0;
  socklen_t size = sizeof error;
  return ::getsockopt(descriptor(), SOL_SOCKET, SO_ERROR, &error, &size) == 0 ? error : errno;
}

void Wire::allow(Duration time) {
  allowed_ = time;
  deadline_ = std::chrono::steady_clock::now() + time;
}

void Wire::fail(std::string_view reason) {
  if (failure_.empty()) failure_ = reason;
}

bool Wire::usable() {
  if (failure_.empty() && std::chrono::steady_clock::now() >= deadline_) {
    timedOut_ = true;
    fail("no answer within " + formatDuration(allowed_));
  }
  return failure_.empty();
}

bool Wire::await(int descriptor, short events) {
  while (usable()) {
    const auto left = std::chrono::ceil<Duration>(deadline_ - std::chrono::steady_clock::now());
    pollfd wanted{.fd = descriptor, .events = events};
    const auto milliseconds = std::clamp<Duration::rep>(left.count(), 0, 60'000);
    if (::poll(&wanted, 1, static_cast<int>(milliseconds)) > 0) return true;
  }
  return false;
}

bool Wire::awaitInput() {
  // libssh2 may have queued what is wanted while it was reading for something else.
  if (std::exchange(received_, false)) return usable();
  // sshd holds a small packet back until the one before is acknowledged.
  enableTcpOption(descriptor(), TCP_QUICKACK);
  return await(descriptor(), POLLIN);
}

ssize_t Wire::receive(void* buffer, std::size_t size) {
  if (!usable()) return -ECONNABORTED;
  const ssize_t count = ::recv(descriptor(), buffer, size, 0);
  if (count > 0) {
    received_ = true;
    return count;
  }
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return -EAGAIN;
  fail(count == 0 ? "the connection was closed" : std::generic_category().message(errno));
  return -ECONNABORTED;
}

ssize_t Wire::send(const void* buffer, std::size_t size) {
  std::string_view rest(static_cast<const char*>(buffer), size);
  while (!rest.empty() && usable()) {
    const ssize_t count = ::send(descriptor(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (count >= 0) {
      rest.remove_prefix(count);
    } else if (errno == EAGAIN || errno == EINTR) {
      await(descriptor(), POLLOUT);
    } else {
      fail(std::generic_category().message(errno));
    }
  }
  return rest.empty() ? static_cast<ssize_t>(size) : -ECONNABORTED;
}

}  // namespace rackform::ssh
