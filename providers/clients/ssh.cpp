#include "providers/clients/ssh.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <condition_variable>
#include <list>
#include <map>
#include <mutex>

#include "providers/clients/ssh_connection.hpp"

namespace rackform::ssh {
namespace {

/// By default sshd begins to drop connections when ten have yet to log in.
constexpr int kMostLoginsAtJumpHost = 6;
constexpr int kMostConnectionsToDevice = 4;

/// Lets a few threads at a time log in to one jump host.
class JumpQueue {
 public:
  /// Gives up once nobody has got in for a whole timeout, so a dead host fails all who wait.
  std::unique_ptr<Session> logIn(const Hop& hop, Trust& trust, Secrets& secrets) {
    std::unique_lock lock(mutex_);
    const auto arrival = std::chrono::steady_clock::now();
    const auto deadline = [&] { return std::max(arrival, lastLogin_) + hop.access.timeout; };
    while (loggingIn_ >= kMostLoginsAtJumpHost) {
      if (std::chrono::steady_clock::now() >= deadline()) {
        throw Unreachable("cannot connect to " + hop.describe() + ": it does not answer", {});
      }
      freed_.wait_until(lock, deadline());
    }
    ++loggingIn_;
    lock.unlock();
    std::unique_ptr<Session> session;
    const auto leave = [&] {
      lock.lock();
      --loggingIn_;
      if (session) lastLogin_ = std::chrono::steady_clock::now();
      freed_.notify_one();
    };
    try {
      session = Session::open(hop, nullptr, trust, secrets);
    } catch (...) {
      leave();
      throw;
    }
    leave();
    return session;
  }

 private:
  std::mutex mutex_;
  std::condition_variable freed_;
  int loggingIn_ = 0;
  std::chrono::steady_clock::time_point lastLogin_;
};

/// A device may have several SSH servers, and several ways to log in to one.
std::string loginOf(const Target& target) {
  return fmt::format("{}@{} {}", target.host.access->username, knownHostsName(target.host.address),
                     target.password ? target.password->describe() : "");
}

}  // namespace

class Client::Pool {
 public:
  Pool(Secrets& secrets, Notes& notes, std::size_t capacity)
      : secrets_(secrets), trust_(notes), capacity_(capacity) {}

  void use(const Target& target, const std::function<void(Connection&)>& work) {
    Lease lease(*this, target);
    if (lease.connection) {
      try {
        work(*lease.connection);
        lease.reusable = true;
        return;
      } catch (const Unreachable& error) {
        if (error.details().mayHaveActed) throw;
        lease.connection.reset();  // It died while it was idle.
      }
    }
    lease.connection = std::make_unique<Connection>(logIn(target), target.host.access->timeout);
    work(*lease.connection);
    lease.reusable = true;
  }

  void disconnect(const std::string& device) {
    std::list<Idle> closing;  // They are closed after the lock is released.
    const std::scoped_lock lock(mutex_);
    for (auto idle = idle_.begin(); idle != idle_.end();) {
      const auto one = idle++;
      if (one->device == device) closing.splice(closing.end(), idle_, one);
    }
  }

  std::unique_ptr<Session> logIn(const Target& target) {
    const SshAccess& access = *target.host.access;
    std::unique_ptr<Session> jump;
    if (access.jumpHost) {
      const Hop hop{target.device, *access.jumpHost, access.jumpUsername, true, access};
      jump = queueOf(hop).logIn(hop, trust_, secrets_);
    }
    const Hop hop{target.device, target.host.address, access.username, false,
                  access,        target.password,     target.pin};
    return Session::open(hop, std::move(jump), trust_, secrets_);
  }

 private:
  struct Idle {
    std::string device;
    std::string login;
    std::unique_ptr<Connection> connection;
  };

  /// The right to one connection, with an idle one if there is any.
  struct Lease {
    Lease(Pool& owner, const Target& target)
        : pool(owner), device(target.device), login(loginOf(target)) {
      std::unique_ptr<Connection> evicted;
      std::unique_lock lock(pool.mutex_);
      int& busyWithDevice = pool.busyWith_[device];
      pool.deviceFreed_.wait(lock, [&] { return busyWithDevice < kMostConnectionsToDevice; });
      ++busyWithDevice;
      pool.roomFreed_.wait(lock, [&] { return pool.busy_ < pool.capacity_; });
      ++pool.busy_;
      const auto fits = [&](const Idle& one) { return one.device == device && one.login == login; };
      if (const auto idle = std::ranges::find_if(pool.idle_, fits); idle != pool.idle_.end()) {
        connection = std::move(idle->connection);
        pool.idle_.erase(idle);
      } else if (pool.busy_ + pool.idle_.size() > pool.capacity_) {
        evicted = std::move(pool.idle_.back().connection);
        pool.idle_.pop_back();
      }
    }
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease() {
      if (connection && !(reusable && connection->works())) connection.reset();
      const std::scoped_lock lock(pool.mutex_);
      if (connection) pool.idle_.push_front({device, login, std::move(connection)});
      --pool.busyWith_[device];
      --pool.busy_;
      pool.deviceFreed_.notify_all();
      pool.roomFreed_.notify_one();
    }

    Pool& pool;
    const std::string& device;
    std::string login;
    std::unique_ptr<Connection> connection;
    bool reusable = false;
  };

  JumpQueue& queueOf(const Hop& hop) {
    const std::scoped_lock lock(mutex_);
    return jumpQueues_[knownHostsName(hop.address)];
  }

  Secrets& secrets_;
  Trust trust_;
  std::size_t capacity_;
  std::mutex mutex_;
  std::condition_variable deviceFreed_;
  std::condition_variable roomFreed_;  // Thousands may wait for this one.
  std::list<Idle> idle_;               // The most recently used first.
  std::size_t busy_ = 0;
  std::map<std::string, int> busyWith_;
  std::map<std::string, JumpQueue> jumpQueues_;
};

Client::Client(Secrets& secrets, Notes& notes, std::size_t mostConnections)
    : pool_(std::make_unique<Pool>(secrets, notes, mostConnections)) {}

Client::~Client() = default;

process::Result Client::run(const Target& target, const Command& command) {
  process::Result result;
  pool_->use(target, [&](Connection& connection) { result = connection.run(command); });
  return result;
}

void Client::makeFolders(const Target& target, const std::vector<std::string>& paths) {
  pool_->use(target, [&](Connection& connection) {
    for (const std::string& path : paths) connection.makeFolder(path);
  });
}

void Client::writeFile(const Target& target, const std::string& path, std::string_view content) {
  pool_->use(target, [&](Connection& connection) { connection.writeFile(path, content); });
}

void Client::sendFile(const Target& target, const std::string& path,
                      const std::filesystem::path& local, Extent extent) {
  pool_->use(target, [&](Connection& connection) { connection.sendFile(path, local, extent); });
}

void Client::readFile(const Target& target, const std::string& path,
                      const std::function<void(std::string_view)>& consume) {
  pool_->use(target, [&](Connection& connection) { connection.readFile(path, consume); });
}

std::unique_ptr<Terminal> Client::openTerminal(const Target& target,
                                               const TerminalOptions& options) {
  return std::make_unique<Terminal>(pool_->logIn(target), options, target.host.access->timeout);
}

void Client::disconnect(const std::string& device) {
  pool_->disconnect(device);
}

}  // namespace rackform::ssh
