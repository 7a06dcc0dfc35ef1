#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/contract/intents.hpp"
#include "engine/contract/provider.hpp"
#include "engine/contract/secrets.hpp"
#include "engine/contract/store.hpp"
#include "providers/clients/process.hpp"
#include "providers/clients/ssh_terminal.hpp"

namespace rackform::ssh {

/// The one place where arguments become text for a remote shell. Throws Error for a NUL byte.
std::string commandLine(const std::vector<std::string>& arguments);

struct Target {
  std::string device;  // Its host keys are pinned in this device's notes.
  HostIntent host;
  std::optional<SecretRef> password;  // Logs in with this, and no key.
  std::string pin = "hostKey";        // Its key's name among the device's pinned identities.
};

/// The host was offered Target::password once, and it counts toward any lockout.
class PasswordRefused : public Unreachable {
 public:
  explicit PasswordRefused(const std::string& message)
      : Unreachable(message, {.transient = false, .remedy = Remedy::None}) {}
};

/// A part of a file.
struct Extent {
  std::uint64_t offset = 0;
  std::uint64_t bytes = UINT64_MAX;  // At most.
};

struct Command {
  std::vector<std::string> arguments;
  Duration patience{0};  // Real time that it may take, beyond the host's timeout.
  std::size_t maxOutputBytes = std::size_t{1} << 20U;  // For each of the two streams.
};

/// Keeps connections for reuse, and opens them anew when they have died. Any thread may call.
/// Members throw Unreachable if the host gives no usable answer, and Error if it refuses a file.
class Client {
 public:
  static constexpr std::size_t kMostConnections = 300;

  /// The arguments must outlive it. Beyond `mostConnections`, the least recently used is closed.
  Client(Secrets& secrets, Notes& notes, std::size_t mostConnections = kMostConnections);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  /// A command that passes a limit is left to itself: SSH has no sure way to end it.
  process::Result run(const Target& target, const Command& command);

  /// Makes the missing ones, in order, for the user alone. A refusal shows only at the next write.
  void makeFolders(const Target& target, const std::vector<std::string>& paths);
  void writeFile(const Target& target, const std::string& path, std::string_view content);
  /// Streams a file of this machine, in constant memory. The host's timeout applies to each piece.
  void sendFile(const Target& target, const std::string& path, const std::filesystem::path& local,
                Extent extent = {});
  /// The host's timeout applies to each piece, not to the whole.
  void readFile(const Target& target, const std::string& path,
                const std::function<void(std::string_view)>& consume);

  /// On a new connection, outside the limit. The client must outlive it.
  std::unique_ptr<Terminal> openTerminal(const Target& target, const TerminalOptions& options = {});

  /// Closes the device's connections that are not in use.
  void disconnect(const std::string& device);

 private:
  class Pool;
  std::unique_ptr<Pool> pool_;
};

}  // namespace rackform::ssh
