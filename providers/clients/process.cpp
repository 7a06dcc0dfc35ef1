#include "providers/clients/process.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <csignal>
#include <cstdlib>

// g++ 12's optimizer sees an overflow where the launcher assigns three numbers to a vector.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Warray-bounds"
#pragma GCC diagnostic ignored "-Wstringop-overflow"
#endif
#include <boost/process/v2/process.hpp>
#include <boost/process/v2/start_dir.hpp>
#include <boost/process/v2/stdio.hpp>
#pragma GCC diagnostic pop

#include "engine/base/error.hpp"
#include "engine/base/files.hpp"
#include "engine/base/text.hpp"

namespace rackform::process {
namespace {

namespace asio = boost::asio;
namespace bp = boost::process::v2;
using boost::system::error_code;

/// What outlasts this much SIGKILL is stuck in the kernel, as nvidia-smi is on a hung GPU.
constexpr Duration kTimeToDie = std::chrono::seconds(5);

std::filesystem::path findProgram(const std::string& name, const std::filesystem::path& directory) {
  if (name.find('/') != std::string::npos) return directory / name;
  const char* path = std::getenv("PATH");
  for (const std::string& folder : split(path != nullptr ? path : "/usr/bin:/bin", ':')) {
    std::filesystem::path candidate = directory / folder / name;
    std::error_code ignored;
    if (::access(candidate.c_str(), X_OK) == 0 && is_regular_file(candidate, ignored)) {
      return candidate;
    }
  }
  throw Error("cannot run " + printable(name) + ": it is not on PATH");
}

/// Hooks that Boost's launcher calls, by these names, to make up for what it leaves undone.
struct ChildSetup {
  bool ownGroup = true;

  /// In the child, before exec. Boost's own closing of descriptors misses most of them.
  template <typename... Ignored>
  error_code on_exec_setup(Ignored&&... /*unused*/) const {
    if (ownGroup) ::setpgid(0, 0);
    sigset_t none;
    sigemptyset(&none);
    ::sigprocmask(SIG_SETMASK, &none, nullptr);
    std::signal(SIGPIPE, SIG_DFL);
    if (::close_range(3, ~0U, CLOSE_RANGE_CLOEXEC) != 0) {  // Before Linux 5.11.
      const long limit = ::sysconf(_SC_OPEN_MAX);
      for (int number = 3; number < limit; ++number) ::fcntl(number, F_SETFD, FD_CLOEXEC);
    }
    return {};
  }

  /// In the child, after exec has failed. Boost would call exit(), and so run our destructors.
  template <typename... Ignored>
  void on_exec_error(Ignored&&... /*unused*/) const {
    ::_exit(127);
  }

  /// In the parent, after any failure. Boost would leave a zombie.
  template <typename Launcher, typename... Ignored>
  void on_error(Launcher& launcher, Ignored&&... /*unused*/) const {
    if (launcher.pid > 0) ::waitpid(launcher.pid, nullptr, 0);
  }
};

/// Collects one of the child's streams, up to a limit.
class Capture {
 public:
  Capture(asio::io_context& io, std::size_t limit) : reader_(io), limit_(limit) {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw systemError("cannot make a pipe");
    writer_ = Descriptor(ends[1]);
    reader_.assign(ends[0]);
    reader_.non_blocking(true);
  }

  int writeEnd() const { return writer_.number(); }
  bool overflowed() const { return text_.size() > limit_; }

  void watch() {
    reader_.async_wait(asio::posix::descriptor_base::wait_read, [this](const error_code& error) {
      if (!error && drain()) watch();
    });
  }

  /// Does not wait for the pipe to close: a daemon that the child started may hold it for ever.
  std::string finish() {
    drain();
    return text_.substr(0, limit_);
  }

 private:
  /// Reads what is there now, and says whether more is wanted.
  bool drain() {
    std::array<char, 16384> buffer{};
    error_code error;
    while (!error && !overflowed()) {
      text_.append(buffer.data(), reader_.read_some(asio::buffer(buffer), error));
    }
    return error == asio::error::would_block;
  }

  asio::posix::stream_descriptor reader_;
  Descriptor writer_;
  std::size_t limit_;
  std::string text_;
};

bp::process launch(asio::io_context& io, const Command& command, int output, int errors) {
  const auto hasNul = [](const std::string& word) { return word.find('\0') != std::string::npos; };
  if (command.arguments.empty()) throw Error("the command is empty");
  if (std::ranges::any_of(command.arguments, hasNul)) throw Error("the command holds a NUL byte");

  const std::string& name = command.arguments.front();
  const auto directory = absolute(command.directory.empty() ? "." : command.directory);
  const std::vector<std::string> rest(command.arguments.begin() + 1, command.arguments.end());
  const Descriptor nothing = openFile("/dev/null", O_RDONLY);
  try {
    return bp::process(io.get_executor(), findProgram(name, directory).native(), rest,
                       bp::process_stdio{nothing.number(), output, errors},
                       bp::process_start_dir(directory.native()),
                       ChildSetup{.ownGroup = !command.sharesTerminal});
  } catch (const boost::system::system_error& error) {
    throw Error("cannot run " + printable(name) + ": " + error.code().message());
  }
}

}  // namespace

std::string Result::describeEnding() const {
  switch (ending) {
    case Ending::Signalled:
      return "was ended by signal " + std::to_string(code);
    case Ending::TimedOut:
      return "did not end in time, and was killed";
    case Ending::TooMuchOutput:
      return "printed more than is allowed";
    case Ending::Exited:
      break;
  }
  return "exited with code " + std::to_string(code);
}

Result run(const Command& command) {
  const auto deadline = std::chrono::steady_clock::now() + command.timeout;
  asio::io_context io;
  Capture output(io, command.maxOutputBytes);
  Capture errors(io, command.maxOutputBytes);
  const auto overflowed = [&] { return output.overflowed() || errors.overflowed(); };
  bp::process child = launch(io, command, output.writeEnd(), errors.writeEnd());

  bool ended = false;
  error_code waitError;
  child.async_wait([&](const error_code& error, int /*code*/) {
    ended = true;
    waitError = error;
  });
  output.watch();
  errors.watch();
  while (!ended && !overflowed() && std::chrono::steady_clock::now() < deadline) {
    io.run_one_until(deadline);
  }
  const bool killed = !ended;
  if (killed) ::kill(command.sharesTerminal ? child.id() : -child.id(), SIGKILL);
  // A program that has left its group is still ours to end.
  if (killed && !command.sharesTerminal) ::kill(child.id(), SIGKILL);
  const auto patience = std::chrono::steady_clock::now() + kTimeToDie;
  while (!ended && std::chrono::steady_clock::now() < patience) io.run_one_until(patience);
  if (!ended) {
    child.detach();  // Or its destructor would wait.
    return {.ending = overflowed() ? Result::Ending::TooMuchOutput : Result::Ending::TimedOut,
            .code = SIGKILL,
            .output = output.finish(),
            .errors = errors.finish()};
  }
  if (waitError) {
    throw Error("lost track of " + printable(command.arguments.front()) + ": " +
                waitError.message());
  }

  // exit_code() would report signal 9 as exit code 9.
  const int status = child.native_exit_code();
  Result result{.ending = WIFSIGNALED(status) ? Result::Ending::Signalled : Result::Ending::Exited,
                .code = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status),
                .output = output.finish(),
                .errors = errors.finish()};
  if (killed) result.ending = Result::Ending::TimedOut;
  if (overflowed()) result.ending = Result::Ending::TooMuchOutput;
  return result;
}

}  // namespace rackform::process
