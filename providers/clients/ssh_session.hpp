#pragma once

// Brings in libssh2, so it stays private to this folder.

#include <libssh2.h>

#include <memory>
#include <string>
#include <type_traits>

#include "engine/contract/provider.hpp"
#include "engine/contract/secrets.hpp"
#include "providers/clients/ssh_trust.hpp"
#include "providers/clients/ssh_wire.hpp"

namespace rackform::ssh {

/// One verified and authenticated libssh2 session, for one thread at a time.
class Session {
 public:
  /// Goes through `jump` unless that is null. Throws Unreachable.
  static std::unique_ptr<Session> open(const Hop& hop, std::unique_ptr<Session> jump, Trust& trust,
                                       Secrets& secrets);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  LIBSSH2_SESSION* handle() { return session_; }
  Wire& wire() { return *wire_; }

  /// Repeats a libssh2 call for as long as it would block, and the wire's deadline allows.
  template <typename Call>
  auto finish(Call call) {
    while (true) {
      const auto result = call();
      bool blocked = false;
      if constexpr (std::is_pointer_v<decltype(result)>) {
        blocked = result == nullptr && libssh2_session_last_errno(session_) == LIBSSH2_ERROR_EAGAIN;
      } else {
        blocked = result == LIBSSH2_ERROR_EAGAIN;
      }
      if (!blocked || !wire_->awaitInput()) return result;
    }
  }

  /// Why the last call failed, as "cannot `action` HOST: REASON".
  Unreachable failure(const std::string& action, const Unreachable::Details& details = {});

  /// Says goodbye, if the wire still works. After this every call fails at once.
  void hangUp();

 private:
  Session(const Hop& hop, std::unique_ptr<Session> jump);

  void connect(const Hop& hop);
  void shakeHands(const Hop& hop, Trust& trust);
  void logInWithKey(const Hop& hop, Secrets& secrets);
  void logInWithAgent(const Hop& hop);
  void logInWithPassword(const Hop& hop, Secrets& secrets);
  Unreachable refusal(const Hop& hop, const std::string& what);

  static ssize_t onSend(int descriptor, const void* buffer, size_t size, int flags, void** self);
  static ssize_t onReceive(int descriptor, void* buffer, size_t size, int flags, void** self);
  static void onQuestions(const char* name, int nameSize, const char* instruction,
                          int instructionSize, int count,
                          const LIBSSH2_USERAUTH_KBDINT_PROMPT* prompts,
                          LIBSSH2_USERAUTH_KBDINT_RESPONSE* responses, void** self);

  std::string name_;
  std::unique_ptr<Session> jump_;
  std::shared_ptr<Wire> wire_;         // The jump host's, if there is one.
  LIBSSH2_CHANNEL* tunnel_ = nullptr;  // Belongs to the jump host's session.
  LIBSSH2_SESSION* session_ = nullptr;
  bool established_ = false;
  // Of a keyboard-interactive login.
  std::optional<std::string> untoldPassword_;
  std::string unansweredQuestion_;
};

}  // namespace rackform::ssh
