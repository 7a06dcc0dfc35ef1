#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "providers/clients/ssh.hpp"

namespace rackform::node {

/// Commands and files on one host. Any thread may call. Members throw Unreachable if the host gives
/// no usable answer, and Error if it refuses.
class Shell {
 public:
  Shell() = default;
  Shell(const Shell&) = delete;
  Shell& operator=(const Shell&) = delete;
  virtual ~Shell() = default;

  /// Where other nodes reach this one.
  virtual std::string address() const = 0;
  virtual std::filesystem::path workDirectory() const = 0;

  /// A program that is not there exits with kNoProgram.
  virtual process::Result run(const ssh::Command& command) = 0;
  /// Makes the missing ones, in order, for the user alone. A refusal may show only at a write.
  virtual void makeFolders(const std::vector<std::string>& paths) = 0;
  virtual void writeFile(const std::string& path, std::string_view content) = 0;
  /// Streams a file of this machine. Only a shell on another machine takes one.
  virtual void sendFile(const std::string& path, const std::filesystem::path& local);
  virtual void readFile(const std::string& path,
                        const std::function<void(std::string_view)>& consume) = 0;
  /// Lets go of what it keeps open.
  virtual void leave() {}

  static constexpr int kNoProgram = 127;
};

/// The shell of a device. Throws Error if it has none.
using ShellFinder = std::function<Shell&(const std::string& device)>;

/// The client must outlive it.
std::unique_ptr<Shell> makeSshShell(ssh::Client& client, ssh::Target target);
std::unique_ptr<Shell> makeLocalShell(std::filesystem::path workDirectory);

bool exitedWith(const process::Result& result, int code);
/// "nvidia-smi exited with code 9: ..." with the end of what it printed, on one line.
std::string describeFailure(std::string_view program, const process::Result& result);

}  // namespace rackform::node
