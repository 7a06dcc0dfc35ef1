#include "providers/node/shell.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "engine/base/error.hpp"
#include "engine/base/files.hpp"
#include "engine/base/text.hpp"

namespace rackform::node {
namespace {

class SshShell final : public Shell {
 public:
  SshShell(ssh::Client& client, ssh::Target target) : client_(client), target_(std::move(target)) {}

  std::string address() const override { return target_.host.address.host; }
  std::filesystem::path workDirectory() const override {
    return target_.host.access->workDirectory;
  }

  process::Result run(const ssh::Command& command) override {
    return client_.run(target_, command);
  }
  void makeFolders(const std::vector<std::string>& paths) override {
    client_.makeFolders(target_, paths);
  }
  void writeFile(const std::string& path, std::string_view content) override {
    client_.writeFile(target_, path, content);
  }
  void sendFile(const std::string& path, const std::filesystem::path& local) override {
    client_.sendFile(target_, path, local);
  }
  void readFile(const std::string& path,
                const std::function<void(std::string_view)>& consume) override {
    client_.readFile(target_, path, consume);
  }
  void leave() override { client_.disconnect(target_.device); }

 private:
  ssh::Client& client_;
  ssh::Target target_;
};

class LocalShell final : public Shell {
 public:
  explicit LocalShell(std::filesystem::path workDirectory)
      : workDirectory_(std::move(workDirectory)) {}

  std::string address() const override { return "127.0.0.1"; }
  std::filesystem::path workDirectory() const override { return absolute(workDirectory_); }

  process::Result run(const ssh::Command& command) override {
    std::vector<std::string> arguments{"/usr/bin/env"};  // For its exit code of 127.
    arguments.insert(arguments.end(), command.arguments.begin(), command.arguments.end());
    return process::run({.arguments = std::move(arguments),
                         .timeout = SshAccess().timeout + command.patience,
                         .maxOutputBytes = command.maxOutputBytes});
  }
  void makeFolders(const std::vector<std::string>& paths) override {
    for (const std::string& path : paths) {
      if (::mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) {
        throw systemError("cannot make " + printable(path));
      }
    }
  }
  void writeFile(const std::string& path, std::string_view content) override {
    replaceFile(path, content, 0600);
  }
  void readFile(const std::string& path,
                const std::function<void(std::string_view)>& consume) override {
    readInChunks(path, consume);
  }

 private:
  std::filesystem::path workDirectory_;
};

}  // namespace

void Shell::sendFile(const std::string& /*path*/, const std::filesystem::path& local) {
  throw Error("there is no other machine to send " + printable(local.native()) + " to");
}

std::unique_ptr<Shell> makeSshShell(ssh::Client& client, ssh::Target target) {
  return std::make_unique<SshShell>(client, std::move(target));
}

std::unique_ptr<Shell> makeLocalShell(std::filesystem::path workDirectory) {
  return std::make_unique<LocalShell>(std::move(workDirectory));
}

bool exitedWith(const process::Result& result, int code) {
  return result.ending == process::Result::Ending::Exited && result.code == code;
}

std::string describeFailure(std::string_view program, const process::Result& result) {
  constexpr std::size_t kQuotedBytes = 300;
  // Over SSH nothing is killed, which describeEnding() would claim.
  const bool late = result.ending == process::Result::Ending::TimedOut;
  std::string said(trimmed(result.errors.empty() ? result.output : result.errors));
  if (said.size() > kQuotedBytes) said = "..." + said.substr(said.size() - kQuotedBytes);
  std::ranges::replace(said, '\n', ' ');
  return fmt::format("{} {}{}{}", program, late ? "did not end in time" : result.describeEnding(),
                     said.empty() ? "" : ": ", printable(said));
}

}  // namespace rackform::node
