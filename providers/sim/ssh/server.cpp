#include "providers/sim/ssh/server.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <libssh/server.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <array>
#include <atomic>
#include <list>
#include <map>
#include <thread>

#include "engine/base/error.hpp"
#include "engine/base/files.hpp"
#include "providers/sim/http/server.hpp"
#include "providers/sim/ssh/keys.hpp"
#include "providers/sim/ssh/session.hpp"

namespace rackform::sim {
namespace {

using SocketName = std::pair<std::string, int>;  // A numeric address, and a port.

template <class Value>
bool setSocketOption(const Descriptor& socket, int level, int option, const Value& value) {
  return ::setsockopt(socket.number(), level, option, &value, sizeof value) == 0;
}

SocketName localName(const Descriptor& socket) {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  if (::getsockname(socket.number(), address, &size) != 0 ||
      ::getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
    throw systemError("cannot read a socket's address");
  }
  return {host.data(), std::stoi(port.data())};
}

Descriptor listenerAt(const SocketName& name) {
  const std::string failure = fmt::format("cannot listen on {}:{}", name.first, name.second);
  const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (::getaddrinfo(name.first.c_str(), std::to_string(name.second).c_str(), &hints, &found) != 0) {
    throw Error(failure);
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owned(found, ::freeaddrinfo);
  Descriptor socket(::socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  // Lets a restarted simulator have its ports back at once.
  if (name.second != 0) setSocketOption(socket, SOL_SOCKET, SO_REUSEADDR, 1);
  if (socket.number() < 0 || ::bind(socket.number(), found->ai_addr, found->ai_addrlen) != 0 ||
      ::listen(socket.number(), SOMAXCONN) != 0) {
    throw systemError(failure);
  }
  return socket;
}

/// Listens on every address of the loopback interface, and on no other interface. Before Linux 5.7
/// that takes privileges, and the answer is then empty.
std::optional<Descriptor> listenerOnAllOfLoopback() {
  Descriptor socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const sockaddr_in any{.sin_family = AF_INET};
  if (!setSocketOption(socket, SOL_SOCKET, SO_BINDTODEVICE, "lo") ||
      ::bind(socket.number(), reinterpret_cast<const sockaddr*>(&any), sizeof any) != 0 ||
      ::listen(socket.number(), SOMAXCONN) != 0) {
    return std::nullopt;
  }
  return socket;
}

}  // namespace

struct SshServer::Sockets {
  std::unique_ptr<ssh_bind_struct, void (*)(ssh_bind)> settings{ssh_bind_new(), ssh_bind_free};
  Descriptor waiting{::epoll_create1(EPOLL_CLOEXEC)};
  Descriptor stopping{::eventfd(0, EFD_CLOEXEC)};
  std::vector<Descriptor> listeners;
  int sharedPort = 0;
  std::map<SocketName, Shell*> shells;
  std::thread acceptor;

  struct Connection {
    Descriptor socket;  // libssh closes its own copy when it likes; this one can be shut down.
    std::thread thread;
    std::atomic<bool> ended = false;
  };
  std::list<Connection> connections;  // The acceptor's, until it has been joined.

  void watch(const Descriptor& descriptor) const {
    epoll_event event{.events = EPOLLIN, .data = {.fd = descriptor.number()}};
    if (::epoll_ctl(waiting.number(), EPOLL_CTL_ADD, descriptor.number(), &event) != 0) {
      throw systemError("cannot serve SSH");
    }
  }

  int adopt(Descriptor listener) {
    watch(listener);
    return localName(listeners.emplace_back(std::move(listener))).second;
  }

  void acceptUntilStopped() {
    while (true) {
      epoll_event event{};
      if (::epoll_wait(waiting.number(), &event, 1, -1) != 1) continue;
      if (event.data.fd == stopping.number()) return;
      std::erase_if(connections, [](Connection& connection) {
        if (connection.ended) connection.thread.join();
        return !connection.thread.joinable();
      });
      try {
        accept(event.data.fd);
      } catch (const std::exception&) {
        // Most likely out of descriptors or threads, until some connection ends.
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
      }
    }
  }

  void accept(int listener) {
    Descriptor socket(::accept4(listener, nullptr, nullptr, SOCK_CLOEXEC));
    const auto found = shells.find(localName(socket));
    const auto boot = found == shells.end() ? std::nullopt : found->second->boot();
    if (!boot) {
      setSocketOption(socket, SOL_SOCKET, SO_LINGER, linger{1, 0});
      return;
    }
    setSocketOption(socket, IPPROTO_TCP, TCP_NODELAY, 1);
    OwnedSession session(ssh_new(), ssh_free);
    const int copy = session ? ::fcntl(socket.number(), F_DUPFD_CLOEXEC, 0) : -1;
    if (copy < 0 || ssh_bind_accept_fd(settings.get(), session.get(), copy) != SSH_OK) {
      throw Error("cannot begin an SSH session");
    }
    Connection& connection = connections.emplace_back();
    connection.socket = std::move(socket);
    connection.thread = std::thread(
        [&connection, &shell = *found->second, since = *boot, own = std::move(session)]() mutable {
          serveSession(std::move(own), shell, since);
          ::shutdown(connection.socket.number(), SHUT_RDWR);
          connection.ended = true;
        });
  }
};

SshServer::SshServer(const std::filesystem::path& hostKey) : sockets_(new Sockets) {
  ssh_bind settings = sockets_->settings.get();
  const bool readsSystemConfiguration = false;
  if (ssh_bind_options_set(settings, SSH_BIND_OPTIONS_PROCESS_CONFIG, &readsSystemConfiguration) ||
      ssh_bind_options_set(settings, SSH_BIND_OPTIONS_IMPORT_KEY, ensureKey(hostKey).release())) {
    throw Error("cannot serve SSH with the key in " + hostKey.string());
  }
  sockets_->watch(sockets_->stopping);
}

SshServer::~SshServer() {
  ::eventfd_write(sockets_->stopping.number(), 1);
  if (sockets_->acceptor.joinable()) sockets_->acceptor.join();
  for (auto& connection : sockets_->connections) {
    ::shutdown(connection.socket.number(), SHUT_RDWR);
    if (connection.thread.joinable()) connection.thread.join();
  }
}

int SshServer::listen(const Address& address, Shell& shell) {
  SocketName name{loopbackAddress(address.host), address.port};
  const bool shares = name.second == 0 && name.first.starts_with("127.");
  if (shares && sockets_->sharedPort == 0) {
    if (auto all = listenerOnAllOfLoopback())
      sockets_->sharedPort = sockets_->adopt(std::move(*all));
  }
  name.second = shares && sockets_->sharedPort != 0 ? sockets_->sharedPort
                                                    : sockets_->adopt(listenerAt(name));
  sockets_->shells.emplace(name, &shell);
  return name.second;
}

void SshServer::start() {
  sockets_->acceptor = std::thread([this] { sockets_->acceptUntilStopped(); });
}

}  // namespace rackform::sim
