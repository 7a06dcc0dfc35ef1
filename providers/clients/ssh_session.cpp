#include "providers/clients/ssh_session.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <set>

#include "engine/base/text.hpp"
#include "providers/clients/ssh.hpp"

namespace rackform::ssh {
namespace {

constexpr Duration kTimeForGoodbye{200};

bool isOldLibssh2() {
  return libssh2_version(0x010b00) == nullptr;
}

/// Those on record come first. The rest follow, so that a key of another type can be reported.
std::string hostKeyPreference(const KnownKeys& known) {
  std::vector<std::string> algorithms{"ssh-ed25519",
                                      "ecdsa-sha2-nistp256",
                                      "ecdsa-sha2-nistp384",
                                      "ecdsa-sha2-nistp521",
                                      "rsa-sha2-512",
                                      "rsa-sha2-256",
                                      "ssh-rsa"};
  std::ranges::stable_partition(algorithms, [&](const std::string& algorithm) {
    const std::string type = algorithm.starts_with("rsa-") ? "ssh-rsa" : algorithm;
    return std::ranges::find(known.trusted, type, &HostKey::type) != known.trusted.end();
  });
  return joined(algorithms, ",");  // libssh2 drops those that it does not have.
}

/// libssh2 1.10 drops an unknown name with an overlapping memcpy, so it is given none.
void preferHostKeys(LIBSSH2_SESSION* session, const std::string& preference) {
  const char** names = nullptr;
  const int count = libssh2_session_supported_algs(session, LIBSSH2_METHOD_HOSTKEY, &names);
  if (count <= 0) return;
  const std::set<std::string> supported(names, names + count);
  libssh2_free(session, static_cast<void*>(names));
  auto wanted = split(preference, ',');
  std::erase_if(wanted, [&](const std::string& name) { return !supported.contains(name); });
  libssh2_session_method_pref(session, LIBSSH2_METHOD_HOSTKEY, joined(wanted, ",").c_str());
}

}  // namespace

std::unique_ptr<Session> Session::open(const Hop& hop, std::unique_ptr<Session> jump, Trust& trust,
                                       Secrets& secrets) {
  std::unique_ptr<Session> session(new Session(hop, std::move(jump)));
  session->connect(hop);
  session->shakeHands(hop, trust);
  if (hop.password) {
    session->logInWithPassword(hop, secrets);
  } else if (hop.access.key) {
    session->logInWithKey(hop, secrets);
  } else {
    session->logInWithAgent(hop);
  }
  return session;
}

Session::Session(const Hop& hop, std::unique_ptr<Session> jump)
    : name_(hop.describe()), jump_(std::move(jump)) {
  static const int initialised = libssh2_init(0);
  if (initialised == 0) session_ = libssh2_session_init_ex(nullptr, nullptr, nullptr, this);
  if (session_ == nullptr) throw Error("cannot set up libssh2");
  libssh2_session_set_blocking(session_, 0);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"  // Its successor is not in 1.10.
  libssh2_session_callback_set(session_, LIBSSH2_CALLBACK_SEND, reinterpret_cast<void*>(&onSend));
  libssh2_session_callback_set(session_, LIBSSH2_CALLBACK_RECV,
                               reinterpret_cast<void*>(&onReceive));
#pragma GCC diagnostic pop
}

Session::~Session() {
  hangUp();
  libssh2_session_free(session_);
}

void Session::hangUp() {
  if (wire_ && std::exchange(established_, false)) {
    wire_->allow(kTimeForGoodbye);
    libssh2_session_disconnect(session_, "done");
  }
  if (jump_) jump_->hangUp();
  if (wire_) wire_->fail("the connection was closed");
}

ssize_t Session::onSend(int descriptor, const void* buffer, size_t size, int /*flags*/,
                        void** self) {
  Session& session = *static_cast<Session*>(*self);
  if (descriptor != session.wire_->descriptor()) {  // The agent.
    if (!session.wire_->await(descriptor, POLLOUT)) return -ETIMEDOUT;
    const ssize_t count = ::send(descriptor, buffer, size, MSG_NOSIGNAL);
    return count > 0 ? count : -ECONNABORTED;
  }
  if (!session.jump_) return session.wire_->send(buffer, size);
  std::string_view rest(static_cast<const char*>(buffer), size);
  while (!rest.empty()) {
    const ssize_t count = session.jump_->finish([&] {
      const ssize_t written = libssh2_channel_write(session.tunnel_, rest.data(), rest.size());
      return written == 0 ? ssize_t{LIBSSH2_ERROR_EAGAIN} : written;
    });
    if (count < 0) {
      session.wire_->fail("the connection through the jump host was closed");
      return -ECONNABORTED;
    }
    rest.remove_prefix(count);
  }
  return static_cast<ssize_t>(size);
}

ssize_t Session::onReceive(int descriptor, void* buffer, size_t size, int /*flags*/, void** self) {
  Session& session = *static_cast<Session*>(*self);
  if (descriptor != session.wire_->descriptor()) {  // The agent, which libssh2 would wait on.
    if (!session.wire_->await(descriptor, POLLIN)) return -ETIMEDOUT;
    const ssize_t count = ::recv(descriptor, buffer, size, 0);
    return count > 0 ? count : -ECONNABORTED;
  }
  if (!session.jump_) return session.wire_->receive(buffer, size);
  const ssize_t count = libssh2_channel_read(session.tunnel_, static_cast<char*>(buffer), size);
  if (count > 0) {
    session.wire_->noteInput();
    return count;
  }
  if (count == LIBSSH2_ERROR_EAGAIN) return -EAGAIN;
  session.wire_->fail("the connection through the jump host was closed");
  return -ECONNABORTED;
}

Unreachable Session::failure(const std::string& action, const Unreachable::Details& details) {
  char* message = nullptr;
  libssh2_session_last_error(session_, &message, nullptr, 0);
  const std::string reason = wire_->failure().empty() ? printable(message) : wire_->failure();
  return {fmt::format("cannot {} {}: {}", action, name_, reason), details};
}

void Session::connect(const Hop& hop) {
  if (!jump_) {
    try {
      wire_ = std::make_shared<Wire>(hop.address, hop.access.timeout);
    } catch (const Error& error) {
      throw Unreachable(fmt::format("cannot connect to {}: {}", name_, error.what()), {});
    }
    return;
  }
  wire_ = jump_->wire_;
  wire_->allow(hop.access.timeout);
  tunnel_ = jump_->finish([&] {
    return libssh2_channel_direct_tcpip(jump_->session_, hop.address.host.c_str(),
                                        hop.address.port);
  });
  if (tunnel_ == nullptr) throw jump_->failure("connect to " + name_ + " from");
}

void Session::shakeHands(const Hop& hop, Trust& trust) {
  const KnownKeys known = trust.keysOf(hop);
  preferHostKeys(session_, hostKeyPreference(known));
  const int code = finish([&] { return libssh2_session_handshake(session_, wire_->descriptor()); });
  if (code == LIBSSH2_ERROR_KEX_FAILURE && wire_->failure().empty()) {
    throw Unreachable(
        fmt::format("{} and libssh2 {} have no algorithms in common{}", name_, libssh2_version(0),
                    isOldLibssh2() ? ". It lacks RSA SHA-2 and encrypt-then-MAC, so the host needs "
                                     "an ed25519 or ECDSA key, an aes-ctr cipher, and "
                                     "hmac-sha2-256 or hmac-sha2-512"
                                   : ""),
        {.transient = false, .remedy = Remedy::None});
  }
  if (code != 0) throw failure("start SSH with");
  established_ = true;

  std::size_t size = 0;
  const char* blob = libssh2_session_hostkey(session_, &size, nullptr);
  if (blob == nullptr) throw failure("get the host key of");
  trust.verify(hop, known, HostKey::fromBlob({blob, size}));
}

Unreachable Session::refusal(const Hop& hop, const std::string& what) {
  if (!wire_->failure().empty()) return failure("log in to");
  return {fmt::format("{} refused {} for the user {}{}", name_, what, printable(hop.username),
                      isOldLibssh2() ? " (libssh2 1.10 lacks RSA SHA-2: in place of an RSA key, "
                                       "use ed25519 or ECDSA)"
                                     : ""),
          {.transient = false, .remedy = Remedy::None}};
}

void Session::logInWithKey(const Hop& hop, Secrets& secrets) {
  const Unreachable::Details lasting{.transient = false, .remedy = Remedy::None};
  std::string key;
  std::string passphrase;
  try {
    key = secrets.reveal(*hop.access.key) + "\n";
    if (hop.access.passphrase) passphrase = secrets.reveal(*hop.access.passphrase);
  } catch (const Error& error) {
    throw Unreachable(error.what(), lasting);
  }
  wire_->allow(hop.access.timeout);
  // The passphrase is never null, or OpenSSL would ask for one on the terminal.
  const int code = finish([&] {
    return libssh2_userauth_publickey_frommemory(session_, hop.username.data(), hop.username.size(),
                                                 nullptr, 0, key.data(), key.size(),
                                                 passphrase.c_str());
  });
  if (code == 0) return;
  const std::string source = "the key " + hop.access.key->describe();
  if (code == LIBSSH2_ERROR_AUTHENTICATION_FAILED || code == LIBSSH2_ERROR_PUBLICKEY_UNVERIFIED ||
      !wire_->failure().empty()) {
    throw refusal(hop, source);
  }
  if (code == LIBSSH2_ERROR_SOCKET_DISCONNECT) throw failure("log in to");
  throw Unreachable(
      fmt::format("{} is not a private key that libssh2 can read, or {}", source,
                  passphrase.empty() ? "it needs a passphrase" : "the passphrase is wrong"),
      lasting);
}

/// Tells the password once. A second question, such as for a new password, ends the login.
void Session::onQuestions(const char* /*name*/, int /*nameSize*/, const char* /*instruction*/,
                          int /*instructionSize*/, int count,
                          const LIBSSH2_USERAUTH_KBDINT_PROMPT* prompts,
                          LIBSSH2_USERAUTH_KBDINT_RESPONSE* responses, void** self) {
  Session& session = *static_cast<Session*>(*self);
  for (int index = 0; index < count; ++index) {
    const auto& prompt = prompts[index];
    if (prompt.echo != 0 || !session.untoldPassword_) {
      session.unansweredQuestion_.assign(prompt.text, prompt.text + prompt.length);
      session.wire_->fail("it asked for more than a password");
      return;
    }
    const std::string password = *std::exchange(session.untoldPassword_, std::nullopt);
    responses[index].text = ::strdup(password.c_str());  // libssh2 frees it.
    responses[index].length = responses[index].text == nullptr ? 0 : password.size();
  }
}

void Session::logInWithPassword(const Hop& hop, Secrets& secrets) {
  const Unreachable::Details lasting{.transient = false, .remedy = Remedy::None};
  std::string password;
  try {
    password = secrets.reveal(*hop.password);
  } catch (const Error& error) {
    throw Unreachable(error.what(), lasting);
  }
  const std::string& user = hop.username;
  wire_->allow(hop.access.timeout);
  const char* listed =
      finish([&] { return libssh2_userauth_list(session_, user.data(), user.size()); });
  if (listed == nullptr) {
    if (libssh2_userauth_authenticated(session_) == 1) return;
    throw failure("log in to");
  }
  const auto methods = split(listed, ',');
  const auto offers = [&](std::string_view method) {
    return std::ranges::find(methods, method) != methods.end();
  };
  // One method only, since each refusal counts toward a lockout.
  int code = 0;
  if (offers("password")) {
    code = finish([&] {
      return libssh2_userauth_password_ex(session_, user.data(), user.size(), password.data(),
                                          password.size(), nullptr);
    });
  } else if (offers("keyboard-interactive")) {
    untoldPassword_ = password;
    code = finish([&] {
      return libssh2_userauth_keyboard_interactive_ex(session_, user.data(), user.size(),
                                                      &onQuestions);
    });
    untoldPassword_.reset();
  } else {
    throw Unreachable(fmt::format("{} takes no password for the user {}, only: {}", name_,
                                  printable(user), printable(joined(methods, ", "))),
                      lasting);
  }
  if (code == 0) return;
  if (!unansweredQuestion_.empty()) {
    throw Unreachable(fmt::format("{} asked for more than a password: {}", name_,
                                  printable(secrets.scrub(unansweredQuestion_))),
                      lasting);
  }
  if (code == LIBSSH2_ERROR_PASSWORD_EXPIRED) {
    throw Unreachable(fmt::format("the password of {} at {} has expired", printable(user), name_),
                      lasting);
  }
  if (code != LIBSSH2_ERROR_AUTHENTICATION_FAILED) throw failure("log in to");
  throw PasswordRefused(fmt::format("{} refused the password {} for the user {}", name_,
                                    hop.password->describe(), printable(user)));
}

void Session::logInWithAgent(const Hop& hop) {
  const std::unique_ptr<LIBSSH2_AGENT, void (*)(LIBSSH2_AGENT*)> agent(libssh2_agent_init(session_),
                                                                       libssh2_agent_free);
  libssh2_agent_publickey* identity = nullptr;
  const auto next = [&] {
    return libssh2_agent_get_identity(agent.get(), &identity, identity) == 0;
  };
  wire_->allow(hop.access.timeout);
  if (!agent || libssh2_agent_connect(agent.get()) != 0 ||
      libssh2_agent_list_identities(agent.get()) != 0) {
    throw Unreachable("the site names no SSH key, and no agent answers at SSH_AUTH_SOCK",
                      {.transient = false, .remedy = Remedy::None});
  }
  if (!next()) {
    throw Unreachable("the site names no SSH key, and the agent holds none",
                      {.transient = false, .remedy = Remedy::None});
  }
  do {
    const int code =
        finish([&] { return libssh2_agent_userauth(agent.get(), hop.username.c_str(), identity); });
    if (code == 0) return;
  } while (wire_->failure().empty() && next());
  throw refusal(hop, "every key of the agent");
}

}  // namespace rackform::ssh
