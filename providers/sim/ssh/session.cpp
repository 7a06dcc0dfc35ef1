#include "providers/sim/ssh/session.hpp"

#include <libssh/callbacks.h>
#include <libssh/server.h>
#include <sys/socket.h>

#include <array>
#include <list>

#include "providers/sim/ssh/sftp.hpp"

namespace rackform::sim {
namespace {

Completed runGuarded(Shell& shell, const std::string& commandLine) {
  try {
    return shell.run(commandLine);
  } catch (const std::exception& error) {
    return {1, "", std::string("simulator: ") + error.what() + '\n'};
  }
}

/// libssh calls back from within any of its blocking calls, so callbacks only take notes.
class SessionChannel {
 public:
  explicit SessionChannel(ssh_session session) : channel_(ssh_channel_new(session)) {
    callbacks_.userdata = this;
    callbacks_.channel_exec_request_function = [](ssh_session, ssh_channel, const char* line,
                                                  void* self) {
      auto& channel = *static_cast<SessionChannel*>(self);
      if (std::exchange(channel.used_, true)) return 1;
      channel.command_ = line;
      return 0;
    };
    callbacks_.channel_subsystem_request_function = [](ssh_session, ssh_channel, const char* name,
                                                       void* self) {
      auto& channel = *static_cast<SessionChannel*>(self);
      if (std::string_view(name) != "sftp" || std::exchange(channel.used_, true)) return 1;
      channel.wantsSftp_ = true;
      return 0;
    };
    callbacks_.channel_pty_request_function = [](ssh_session, ssh_channel, const char*, int, int,
                                                 int, int, void*) { return 0; };
    callbacks_.channel_shell_request_function = [](ssh_session, ssh_channel, void* self) {
      auto& channel = *static_cast<SessionChannel*>(self);
      if (std::exchange(channel.used_, true)) return 1;
      channel.wantsShell_ = true;
      return 0;
    };
    callbacks_.channel_close_function = [](ssh_session, ssh_channel, void* self) {
      static_cast<SessionChannel*>(self)->closedByClient_ = true;
    };
    ssh_callbacks_init(&callbacks_);
    if (channel_ != nullptr) ssh_set_channel_callbacks(channel_, &callbacks_);
  }
  SessionChannel(const SessionChannel&) = delete;
  SessionChannel& operator=(const SessionChannel&) = delete;
  ~SessionChannel() {
    sftp_.reset();
    if (channel_ != nullptr) ssh_remove_channel_callbacks(channel_, &callbacks_);
    ssh_channel_free(channel_);
  }

  ssh_channel handle() const { return channel_; }
  bool closedByClient() const { return closedByClient_; }

  /// True if work() has something to do: a command, a request, or the end of the requests.
  bool ready() const {
    return command_ || wantsShell_ ||
           ((wantsSftp_ || conversation_) && ssh_channel_poll(channel_, 0) != 0);
  }

  void work(Shell& shell) {
    if (command_) return finish(runGuarded(shell, *std::exchange(command_, std::nullopt)));
    if (wantsShell_ || conversation_) return converse(shell);
    if (!sftp_) sftp_.emplace(channel_, shell);
    if (ssh_channel_poll(channel_, 0) > 0 && sftp_->answerOne()) return;
    wantsSftp_ = false;
    finish({});
  }

 private:
  void converse(Shell& shell) {
    std::array<char, 4096> typed{};
    int count = 0;
    if (std::exchange(wantsShell_, false)) {
      conversation_ = shell.converse();
      if (!conversation_) return finish({1, "", "simulator: this device has no terminal\r\n"});
    } else {
      count = ssh_channel_read_nonblocking(channel_, typed.data(), typed.size(), 0);
      if (count == 0 && ssh_channel_is_eof(channel_) == 0) return;
      if (count <= 0) count = -1;
    }
    const auto said = count < 0 ? Conversation::Said{.hangsUp = true}
                                : conversation_->hear({typed.data(), std::size_t(count)});
    ssh_channel_write(channel_, said.text.data(), static_cast<std::uint32_t>(said.text.size()));
    if (!said.hangsUp) return;
    conversation_.reset();
    finish({});
  }

  void finish(const Completed& result) {
    const auto& [status, output, errors] = result;
    ssh_channel_write(channel_, output.data(), static_cast<std::uint32_t>(output.size()));
    ssh_channel_write_stderr(channel_, errors.data(), static_cast<std::uint32_t>(errors.size()));
    ssh_channel_request_send_exit_status(channel_, status);
    ssh_channel_close(channel_);
  }

  ssh_channel channel_;
  ssh_channel_callbacks_struct callbacks_{};
  bool used_ = false;
  bool wantsSftp_ = false;
  bool wantsShell_ = false;
  bool closedByClient_ = false;
  std::optional<std::string> command_;
  std::optional<SftpService> sftp_;
  std::unique_ptr<Conversation> conversation_;
};

class ServedSession {
 public:
  ServedSession(OwnedSession session, Shell& shell) : session_(std::move(session)), shell_(shell) {
    callbacks_.userdata = this;
    callbacks_.auth_pubkey_function = [](ssh_session, const char* user, ssh_key, char signature,
                                         void* self) -> int {
      return static_cast<ServedSession*>(self)->admits(user, signature) ? SSH_AUTH_SUCCESS
                                                                        : SSH_AUTH_DENIED;
    };
    callbacks_.auth_password_function = [](ssh_session, const char* user, const char* password,
                                           void* self) -> int {
      return static_cast<ServedSession*>(self)->admitsWithPassword(user, password)
                 ? SSH_AUTH_SUCCESS
                 : SSH_AUTH_DENIED;
    };
    callbacks_.channel_open_request_session_function = [](ssh_session opener, void* self) {
      auto& served = *static_cast<ServedSession*>(self);
      return served.loggedIn_ ? served.channels_.emplace_back(opener).handle() : nullptr;
    };
    ssh_callbacks_init(&callbacks_);
    ssh_set_server_callbacks(session_.get(), &callbacks_);
    ssh_set_counters(session_.get(), nullptr, &traffic_);
    ssh_set_auth_methods(session_.get(), SSH_AUTH_METHOD_PUBLICKEY | SSH_AUTH_METHOD_PASSWORD);
  }
  ServedSession(const ServedSession&) = delete;
  ServedSession& operator=(const ServedSession&) = delete;

  /// The socket goes first: a channel that was closed in good order would read as a success.
  ~ServedSession() {
    ::shutdown(ssh_get_fd(session_.get()), SHUT_RDWR);
    loggedIn_ = false;
    channels_.clear();
  }

  void serve(Time boot) {
    if (ssh_handle_key_exchange(session_.get()) != SSH_OK) return;
    const std::unique_ptr<ssh_event_struct, void (*)(ssh_event)> events(ssh_event_new(),
                                                                        ssh_event_free);
    if (ssh_event_add_session(events.get(), session_.get()) != SSH_OK) return;
    while ((ssh_get_status(session_.get()) & (SSH_CLOSED | SSH_CLOSED_ERROR)) == 0) {
      // Looking at one channel reads the socket, which may bring work for any other.
      const auto before = traffic_.in_packets;
      bool worked = false;
      for (auto channel = channels_.begin(); channel != channels_.end();) {
        if (channel->closedByClient()) {
          channel = channels_.erase(channel);
          continue;
        }
        if (channel->ready()) {
          if (shell_.boot() != boot) return;
          channel->work(shell_);
          worked = true;
        }
        ++channel;
      }
      const bool idle = !worked && traffic_.in_packets == before;
      if (idle && ssh_event_dopoll(events.get(), -1) == SSH_ERROR) return;
    }
  }

 private:
  bool admits(const std::string& user, char signature) {
    if (user != shell_.username() || !shell_.takesKeys()) return false;
    loggedIn_ |= signature == SSH_PUBLICKEY_STATE_VALID;
    return loggedIn_ || signature == SSH_PUBLICKEY_STATE_NONE;  // None: would this key do?
  }

  bool admitsWithPassword(const char* user, const char* password) noexcept {
    try {
      loggedIn_ = user == shell_.username() && shell_.takesPassword(password);
    } catch (const std::exception&) {
      loggedIn_ = false;  // Nothing may be thrown through libssh.
    }
    return loggedIn_;
  }

  ssh_server_callbacks_struct callbacks_{};
  ssh_counter_struct traffic_{};
  OwnedSession session_;
  Shell& shell_;
  bool loggedIn_ = false;
  std::list<SessionChannel> channels_;
};

}  // namespace

void serveSession(OwnedSession session, Shell& shell, Time boot) noexcept {
  try {
    ServedSession(std::move(session), shell).serve(boot);
  } catch (const std::exception&) {
    // One host's trouble, such as a full disk, ends this connection and no other.
  }
}

}  // namespace rackform::sim
