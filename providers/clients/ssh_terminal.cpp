#include "providers/clients/ssh_terminal.hpp"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <utility>

#include "engine/base/text.hpp"
#include "providers/clients/ssh_session.hpp"

namespace rackform::ssh {
namespace {

constexpr std::size_t kMostUnreadBytes = std::size_t{64} << 10U;
constexpr int kWatchMilliseconds = 100;
constexpr unsigned kKeepAliveSeconds = 30;

void showOn(int output, std::string_view text) {
  while (!text.empty()) {
    const ssize_t count = ::write(output, text.data(), text.size());
    if (count >= 0) {
      text.remove_prefix(count);
    } else if (errno == EAGAIN) {
      pollfd wanted{.fd = output, .events = POLLOUT};
      ::poll(&wanted, 1, -1);
    } else if (errno != EINTR) {
      throw systemError("cannot show the terminal's output");
    }
  }
}

}  // namespace

struct Terminal::Channel {
  LIBSSH2_CHANNEL* handle = nullptr;  // Freed with its session.
};

Terminal::Terminal(std::unique_ptr<Session> session, const TerminalOptions& options,
                   Duration timeout)
    : session_(std::move(session)), channel_(std::make_unique<Channel>()), timeout_(timeout) {
  session_->wire().allow(timeout_);
  LIBSSH2_CHANNEL* channel =
      session_->finish([&] { return libssh2_channel_open_session(session_->handle()); });
  const auto askForPty = [&] {
    return libssh2_channel_request_pty_ex(channel, options.type.data(), options.type.size(),
                                          nullptr, 0, options.columns, options.rows, 0, 0);
  };
  const auto start = [&] {
    return options.command.empty() ? libssh2_channel_shell(channel)
                                   : libssh2_channel_exec(channel, options.command.c_str());
  };
  if (channel == nullptr || session_->finish(askForPty) != 0 || session_->finish(start) != 0) {
    throw session_->failure("open a terminal on");
  }
  channel_->handle = channel;
}

Terminal::~Terminal() = default;

bool Terminal::closed() const {
  return libssh2_channel_eof(channel_->handle) == 1;
}

bool Terminal::receive() {
  std::array<char, 16384> buffer{};
  const std::size_t before = unread_.size();
  for (const int stream : {0, SSH_EXTENDED_DATA_STDERR}) {
    const ssize_t count =
        libssh2_channel_read_ex(channel_->handle, stream, buffer.data(), buffer.size());
    if (count > 0) unread_.append(buffer.data(), count);
    if (count < 0 && count != LIBSSH2_ERROR_EAGAIN && unread_.size() == before && !closed()) {
      throw session_->failure("read the terminal of", {.mayHaveActed = true});
    }
  }
  return unread_.size() != before;
}

void Terminal::send(std::string_view typed) {
  while (!typed.empty()) {
    session_->wire().allow(timeout_);
    const ssize_t count = session_->finish([&] {
      const ssize_t written = libssh2_channel_write(channel_->handle, typed.data(), typed.size());
      return written == 0 ? ssize_t{LIBSSH2_ERROR_EAGAIN} : written;
    });
    if (count == LIBSSH2_ERROR_CHANNEL_CLOSED) return;  // The next read says so.
    if (count < 0) throw session_->failure("type on the terminal of", {.mayHaveActed = true});
    typed.remove_prefix(count);
  }
}

void Terminal::sendLine(std::string_view line) {
  send(std::string(line) + '\r');
}

void Terminal::resize(int columns, int rows) {
  session_->wire().allow(timeout_);
  session_->finish(
      [&] { return libssh2_channel_request_pty_size(channel_->handle, columns, rows); });
}

Terminal::Heard Terminal::expect(const std::vector<std::string>& prompts) {
  Wire& wire = session_->wire();
  // The wire's own deadline would end the connection, so it is kept out of reach.
  wire.allow(2 * timeout_);
  const auto deadline = std::chrono::steady_clock::now() + timeout_;
  while (true) {
    const std::string seen = lowercase(unread_);
    Heard heard;
    std::size_t end = std::string::npos;
    for (std::size_t index = 0; index < prompts.size(); ++index) {
      const auto at = seen.find(lowercase(prompts[index]));
      if (at == std::string::npos || at + prompts[index].size() >= end) continue;
      end = at + prompts[index].size();
      heard.prompt = index;
    }
    if (!heard.prompt && std::chrono::steady_clock::now() < deadline) {
      if (unread_.size() > kMostUnreadBytes) unread_.erase(0, unread_.size() - kMostUnreadBytes);
      if (receive()) continue;
      heard.closed = closed();
      if (!heard.closed) {
        pollfd wanted{.fd = wire.descriptor(), .events = POLLIN};
        ::poll(&wanted, 1, kWatchMilliseconds);
        continue;
      }
    }
    heard.text = unread_.substr(0, end);
    unread_.erase(0, end);
    return heard;
  }
}

Terminal::Ending Terminal::relay(int input, int output, const Watcher& watch) {
  Wire& wire = session_->wire();
  libssh2_keepalive_config(session_->handle(), 0, kKeepAliveSeconds);
  bool inputEnded = false;
  while (true) {
    wire.allow(timeout_);
    libssh2_keepalive_send(session_->handle(), nullptr);
    const bool received = receive();
    showOn(output, std::exchange(unread_, {}));
    if (!received && closed()) return Ending::Closed;

    std::array<pollfd, 2> wanted{{{.fd = inputEnded ? -1 : input, .events = POLLIN},
                                  {.fd = wire.descriptor(), .events = POLLIN}}};
    ::poll(wanted.data(), wanted.size(), received ? 0 : kWatchMilliseconds);
    std::string typed;
    if (wanted[0].revents != 0) {
      typed.resize(4096);
      const ssize_t count = ::read(input, typed.data(), typed.size());
      inputEnded = count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR);
      typed.resize(count > 0 ? count : 0);
    }
    const bool goesOn = watch(typed, inputEnded);
    send(typed);
    if (!goesOn) return Ending::Stopped;
  }
}

}  // namespace rackform::ssh
