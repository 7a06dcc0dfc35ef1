#include "providers/node/read_logs.hpp"

#include <fmt/format.h>

#include "engine/base/text.hpp"
#include "engine/contract/provider.hpp"

namespace rackform::node {
namespace {

struct HostLog {
  const char* file;
  std::vector<std::string> command;
  bool privileged = false;  // Many systems show it to root alone.
};

/// What may hang on a broken GPU comes last.
std::vector<HostLog> hostLogs() {
  return {{"uname", {"uname", "-a"}},
          {"os-release", {"cat", "/etc/os-release"}},
          {"dmesg", {"dmesg"}, true},
          {"kernel-log-previous-boot",
           {"journalctl", "-k", "-b", "-1", "-n", "20000", "--no-pager"},
           true},
          {"lspci", {"lspci", "-nn"}},
          {"ibstat", {"ibstat"}},
          {"nvidia-smi", {"nvidia-smi", "-q"}},
          {"nvidia-smi-nvlink", {"nvidia-smi", "nvlink", "-s"}}};
}

process::Result runForLog(Shell& shell, const HostLog& log) {
  ssh::Command command{log.command, std::chrono::minutes(1), std::size_t{16} << 20U};
  process::Result result = shell.run(command);
  if (!log.privileged || !exitedWith(result, 1)) return result;
  command.arguments.insert(command.arguments.begin(), {"sudo", "-n"});
  process::Result asRoot = shell.run(command);
  return asRoot.succeeded() ? asRoot : result;
}

}  // namespace

std::vector<std::string> readLogs(Shell& shell, const LogSource::Sink& sink) {
  std::vector<std::string> unread;
  for (const auto& log : hostLogs()) {
    const std::string command = joined(log.command, " ");
    process::Result result;
    try {
      result = runForLog(shell, log);
    } catch (const Error& error) {
      unread.push_back(fmt::format("the host, from {} on: {}", command, error.what()));
      break;
    }
    // What a tool says as it fails is often what the vendor needs.
    const std::string said = result.output + result.errors;
    const bool absent = exitedWith(result, Shell::kNoProgram);
    if (result.succeeded() || (!absent && !said.empty()))
      sink(fmt::format("host/{}.txt", log.file), said);
    if (!result.succeeded()) {
      const bool late = result.ending == process::Result::Ending::TimedOut;
      unread.push_back(fmt::format(
          "the host, {}: it {}", command,
          absent ? "is not installed" : (late ? "did not end in time" : result.describeEnding())));
    }
  }
  return unread;
}

}  // namespace rackform::node
