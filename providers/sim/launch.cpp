#include "providers/sim/launch.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "engine/base/error.hpp"
#include "engine/base/text.hpp"

namespace rackform::sim {
namespace {

constexpr int kReportDescriptor = 3;
constexpr const char* kReadyReport = "ready";
constexpr int kLaunchTimeoutMs = 60'000;

pid_t spawnDetached(std::vector<std::string> command, const Descriptor& report,
                    const std::filesystem::path& log) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (auto& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, report.number(), kReportDescriptor);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT | O_TRUNC,
                                   0666);
  posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&files, kReportDescriptor + 1);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);

  pid_t child = 0;
  const int failure =
      ::posix_spawnp(&child, arguments.front(), &files, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  errno = failure;
  if (failure != 0) throw systemError("cannot start the simulator: " + command.front());
  return child;
}

std::string awaitReport(const Descriptor& pipe) {
  pollfd waiting{.fd = pipe.number(), .events = POLLIN};
  int ready = 0;
  do {
    ready = ::poll(&waiting, 1, kLaunchTimeoutMs);
  } while (ready < 0 && errno == EINTR);
  if (ready <= 0) throw Error("the simulator did not start within a minute");
  std::array<char, 4096> text{};
  const auto count = ::read(pipe.number(), text.data(), text.size());
  return {text.data(), count > 0 ? static_cast<std::size_t>(count) : 0};
}

void sendReport(Descriptor pipe, const std::string& text) {
  if (pipe.number() >= 0 && ::write(pipe.number(), text.data(), text.size()) < 0) {
    throw systemError("cannot reach the command that started the simulator");
  }
}

}  // namespace

void launch(const std::vector<std::string>& command, const std::filesystem::path& log) {
  if (command.empty()) throw Error("cannot start the simulator: no command");
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw systemError("cannot start the simulator");
  const Descriptor input(ends[0]);
  const pid_t child = spawnDetached(command, Descriptor(ends[1]), log);
  std::string report = awaitReport(input);
  while (::waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
  if (report == kReadyReport) return;
  if (report.empty()) report = printable(trimmed(readFile(log, 16 << 20)));
  throw Error("the simulator did not start: " + (report.empty() ? "it gave no reason" : report));
}

LaunchReport::LaunchReport() {
  struct stat status{};
  if (::fstat(kReportDescriptor, &status) != 0 || !S_ISFIFO(status.st_mode)) {
    throw Error("only --sim starts the simulator this way; use `rackform sim SITE` to serve one");
  }
  pipe_ = Descriptor(kReportDescriptor);
  const pid_t child = ::fork();
  if (child < 0) throw systemError("cannot start the simulator");
  if (child > 0) ::_exit(0);
}

void LaunchReport::ready() {
  sendReport(std::move(pipe_), kReadyReport);
}

void LaunchReport::failed(const std::string& cause) {
  sendReport(std::move(pipe_), cause);
}

}  // namespace rackform::sim
