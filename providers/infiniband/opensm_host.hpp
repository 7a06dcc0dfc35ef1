#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <semaphore>
#include <string>
#include <vector>

#include "providers/clients/ssh.hpp"
#include "providers/infiniband/subnet_manager.hpp"

namespace rackform::infiniband {

/// The machine that runs OpenSM: this one, or one reached over SSH. Any thread may call. Members
/// throw Unreachable if it gives no answer, and Error, which quotes no output, if a program fails.
class OpenSmHost {
 public:
  explicit OpenSmHost(const Context& context);

  /// A hidden file beside `path`.
  static std::string beside(const std::string& path, std::string_view suffix);

  /// Left out if there is no such file.
  std::optional<std::string> read(const std::string& path);
  enum class Readers : std::uint8_t { Owner, Anyone };
  /// Puts a whole and checked copy beside the file, and renames it. With `expected`, it returns
  /// false and changes nothing if the file holds something else by then.
  bool replace(const std::string& path, const std::string& content, Readers readers,
               const std::string* expected = nullptr);
  void reload();

  /// Gives the tools the keys that are in these options, in a file and never on a command line.
  void giveToolsKeys(const std::string& options);
  bool toolsHaveKeys(const std::string& options);

  /// The port of the master subnet manager. Left out if none answers.
  std::optional<Guid> masterPort();
  cabling::Seen discover();
  /// Left out for a port that is not on the subnet.
  std::optional<std::vector<std::uint16_t>> keysOf(Guid port);
  /// A port's M_Key. Left out if it does not answer, as it does not to a wrong key.
  std::optional<std::uint64_t> managementKeyOf(Guid port);
  /// The subnet administrator ignores a query with another key than its own.
  bool administratorAnswers();

  void leave();

 private:
  process::Result runAsIs(std::vector<std::string> arguments);
  process::Result run(std::vector<std::string> arguments);
  void require(std::vector<std::string> arguments);
  process::Result tool(const std::string& program, const std::vector<std::string>& arguments);
  std::string stage(const std::string& content);

  const std::string& device_;
  const InfiniBandIntent::OpenSm& opensm_;
  std::string toolConfig_;
  ssh::Client ssh_;
  std::optional<ssh::Target> target_;
  std::counting_semaphore<> sessions_{4};  // sshd turns away more than ten logins at once.
  enum class Sudo : std::uint8_t { Unknown, No, Yes };
  std::atomic<Sudo> sudo_ = Sudo::Unknown;
  std::atomic<bool> toolsInSbin_ = false;
};

}  // namespace rackform::infiniband
