#include "providers/boot/sockets.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <thread>

#include "engine/base/error.hpp"
#include "engine/base/text.hpp"

namespace rackform::boot {

std::optional<Descriptor> bindSocket(int type, const std::string& address, int port) {
  const std::string what = fmt::format("cannot listen on {}:{}", printable(address), port);
  sockaddr_in local{.sin_family = AF_INET, .sin_port = htons(static_cast<std::uint16_t>(port))};
  if (::inet_pton(AF_INET, address.c_str(), &local.sin_addr) != 1) {
    throw Error(what + ": it is not an IPv4 address");
  }
  Descriptor socket(::socket(AF_INET, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (socket.number() < 0) throw systemError(what);
  const int on = 1;
  // For datagrams this would let two processes share the port.
  if (type == SOCK_STREAM) ::setsockopt(socket.number(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (::bind(socket.number(), reinterpret_cast<const sockaddr*>(&local), sizeof local) == 0 &&
      (type != SOCK_STREAM || ::listen(socket.number(), SOMAXCONN) == 0)) {
    return socket;
  }
  if (errno == EADDRINUSE) return std::nullopt;
  if (errno == EADDRNOTAVAIL) {
    throw Error(what + ": this machine has no such address; see the Network's bootServer.listen");
  }
  if (errno == EACCES) throw Error(what + ": a port below 1024 needs root or CAP_NET_BIND_SERVICE");
  throw systemError(what);
}

std::string addressText(const sockaddr_in& address) {
  std::array<char, INET_ADDRSTRLEN> text{};
  ::inet_ntop(AF_INET, &address.sin_addr, text.data(), text.size());
  return text.data();
}

Crew::Crew(std::size_t most) : most_(most), alarm_(::eventfd(0, EFD_CLOEXEC)) {
  if (alarm_.number() < 0) throw systemError("cannot set up the boot server");
}

Crew::~Crew() {
  dismiss();
}

bool Crew::spawn(std::function<void()> work) {
  const std::scoped_lock lock(mutex_);
  if (working_ >= most_) return false;
  try {
    std::thread([this, work = std::move(work)]() mutable {
      sigset_t all;
      ::sigfillset(&all);
      ::pthread_sigmask(SIG_BLOCK, &all, nullptr);  // sendfile has no MSG_NOSIGNAL.
      try {
        work();
      } catch (const std::exception&) {
        // One client's trouble ends that client alone.
      }
      work = nullptr;
      const std::scoped_lock ending(mutex_);
      --working_;
      ended_.notify_all();
    }).detach();
  } catch (const std::system_error&) {
    return false;
  }
  ++working_;
  return true;
}

bool Crew::await(int descriptor, short events, Duration patience) const {
  std::array<pollfd, 2> watched{{{alarm_.number(), POLLIN, 0}, {descriptor, events, 0}}};
  const int timeout = static_cast<int>(std::max<Duration::rep>(patience.count(), 0));
  return ::poll(watched.data(), watched.size(), timeout) > 0 && watched[0].revents == 0;
}

bool Crew::dismissed() const {
  pollfd watched{alarm_.number(), POLLIN, 0};
  return ::poll(&watched, 1, 0) > 0;
}

void Crew::dismiss() {
  ::eventfd_write(alarm_.number(), 1);
  std::unique_lock lock(mutex_);
  ended_.wait(lock, [&] { return working_ == 0; });
}

}  // namespace rackform::boot
