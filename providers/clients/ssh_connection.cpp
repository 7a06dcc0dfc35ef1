#include "providers/clients/ssh_connection.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <utility>

#include "engine/base/text.hpp"

namespace rackform::ssh {
namespace {

/// libssh2 keeps requests for four times this much in flight.
constexpr std::size_t kSftpPieceBytes = std::size_t{256} << 10U;

/// libssh2 sends all that it is handed before it waits, so this much of an upload is in flight.
constexpr std::size_t kUploadWindowBytes = std::size_t{2} << 20U;

int signalNamed(std::string_view name) {
  for (int number = 1; number < NSIG; ++number) {
    const char* known = ::sigabbrev_np(number);
    if (known != nullptr && name == known) return number;
  }
  return 0;
}

std::string describeSftpStatus(unsigned long status) {
  if (status == LIBSSH2_FX_NO_SUCH_FILE) return "no such file or folder";
  if (status == LIBSSH2_FX_PERMISSION_DENIED) return "permission denied";
  if (status == LIBSSH2_FX_FAILURE) return "the host failed, as it does when its disk is full";
  return fmt::format("SFTP status {}", status);
}

}  // namespace

std::string commandLine(const std::vector<std::string>& arguments) {
  if (arguments.empty()) throw Error("the command is empty");
  std::string line;
  // Every word is quoted: a bare one could be a keyword, an alias or an assignment.
  for (const std::string& argument : arguments) {
    line += line.empty() ? "'" : " '";
    for (const char c : argument) {
      if (c == '\0') throw Error("the command holds a NUL byte");
      line += c == '\'' ? std::string_view("'\\''") : std::string_view(&c, 1);
    }
    line += '\'';
  }
  return line;
}

class Connection::OpenFile {
 public:
  OpenFile(Connection& owner, const std::string& path, unsigned long flags)
      : session_(*owner.session_) {
    LIBSSH2_SFTP* sftp = owner.sftp();
    handle_ = session_.finish([&] {
      return libssh2_sftp_open_ex(sftp, path.data(), path.size(), flags, 0600,
                                  LIBSSH2_SFTP_OPENFILE);
    });
    if (handle_ == nullptr) {
      owner.throwFileFailure(flags == LIBSSH2_FXF_READ ? "read" : "write", path);
    }
  }
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile() {
    if (handle_ == nullptr) return;
    session_.hangUp();
    libssh2_sftp_close_handle(handle_);  // It only frees, now.
  }

  LIBSSH2_SFTP_HANDLE* handle() { return handle_; }

  bool close() {
    const int code = session_.finish([&] { return libssh2_sftp_close_handle(handle_); });
    if (code != LIBSSH2_ERROR_EAGAIN) handle_ = nullptr;
    return code == 0;
  }

 private:
  Session& session_;
  LIBSSH2_SFTP_HANDLE* handle_ = nullptr;
};

Connection::~Connection() {
  session_->hangUp();
  if (sftp_ != nullptr) libssh2_sftp_shutdown(sftp_);
}

process::Result Connection::run(const Command& command) {
  using Ending = process::Result::Ending;
  const std::string line = commandLine(command.arguments);
  Wire& wire = session_->wire();
  wire.allow(timeout_);
  // If this function leaves early, the channel is freed with its session.
  LIBSSH2_CHANNEL* channel =
      session_->finish([&] { return libssh2_channel_open_session(session_->handle()); });
  if (channel == nullptr) throw session_->failure("run a command on");

  wire.allow(timeout_ + command.patience);
  if (session_->finish([&] { return libssh2_channel_exec(channel, line.c_str()); }) != 0) {
    throw session_->failure("run a command on", {.mayHaveActed = true});
  }
  process::Result result;
  collectOutput(channel, command.maxOutputBytes, result);
  if (result.ending == Ending::TooMuchOutput) {
    session_->hangUp();
    return result;
  }
  // The exit status may come after the end of the output.
  if (libssh2_channel_eof(channel) != 1 ||
      session_->finish([&] { return libssh2_channel_wait_closed(channel); }) != 0) {
    if (!wire.timedOut()) throw session_->failure("finish a command on", {.mayHaveActed = true});
    result.ending = Ending::TimedOut;
    return result;
  }
  result.code = libssh2_channel_get_exit_status(channel);
  char* signal = nullptr;
  libssh2_channel_get_exit_signal(channel, &signal, nullptr, nullptr, nullptr, nullptr, nullptr);
  if (signal != nullptr) {
    result.ending = Ending::Signalled;
    result.code = signalNamed(signal);
    libssh2_free(session_->handle(), signal);
  }
  session_->finish([&] { return libssh2_channel_free(channel); });
  return result;
}

void Connection::collectOutput(LIBSSH2_CHANNEL* channel, std::size_t limit,
                               process::Result& result) {
  std::array<char, 32768> buffer{};
  while (true) {
    bool progressed = false;
    for (const int stream : {0, SSH_EXTENDED_DATA_STDERR}) {
      std::string& text = stream == 0 ? result.output : result.errors;
      const ssize_t count = libssh2_channel_read_ex(channel, stream, buffer.data(), buffer.size());
      if (count < 0 && count != LIBSSH2_ERROR_EAGAIN) return;
      if (count <= 0) continue;
      progressed = true;
      text.append(buffer.data(), count);
      if (text.size() > limit) {
        text.resize(limit);
        result.ending = process::Result::Ending::TooMuchOutput;
        return;
      }
    }
    if (libssh2_channel_eof(channel) == 1) return;
    if (!progressed && !session_->wire().awaitInput()) return;
  }
}

LIBSSH2_SFTP* Connection::sftp() {
  session_->wire().allow(timeout_);
  if (sftp_ == nullptr) {
    sftp_ = session_->finish([&] { return libssh2_sftp_init(session_->handle()); });
  }
  if (sftp_ == nullptr) throw session_->failure("start SFTP on");
  return sftp_;
}

void Connection::throwFileFailure(const std::string& action, const std::string& path,
                                  bool mayHaveActed) {
  const std::string what = action + " " + printable(path);
  if (works() && libssh2_session_last_errno(session_->handle()) == LIBSSH2_ERROR_SFTP_PROTOCOL) {
    throw Error("cannot " + what + ": " + describeSftpStatus(libssh2_sftp_last_error(sftp_)));
  }
  throw session_->failure(what + " on", {.mayHaveActed = mayHaveActed});
}

void Connection::makeFolder(const std::string& path) {
  LIBSSH2_SFTP* files = sftp();
  const int code = session_->finish(
      [&] { return libssh2_sftp_mkdir_ex(files, path.data(), path.size(), 0700); });
  // Version 3 of SFTP cannot tell "it exists" from other refusals.
  if (code != 0 && code != LIBSSH2_ERROR_SFTP_PROTOCOL) throwFileFailure("make", path);
}

void Connection::writeFile(const std::string& path, std::string_view content) {
  OpenFile file(*this, path, LIBSSH2_FXF_WRITE | LIBSSH2_FXF_CREAT | LIBSSH2_FXF_TRUNC);
  while (!content.empty()) {
    const std::string_view piece = content.substr(0, kSftpPieceBytes);
    const ssize_t count = session_->finish(
        [&] { return libssh2_sftp_write(file.handle(), piece.data(), piece.size()); });
    if (count < 0) throwFileFailure("write", path);
    if (count > 0) session_->wire().allow(timeout_);
    content.remove_prefix(count);
  }
  if (!file.close()) throwFileFailure("write", path);
}

void Connection::sendFile(const std::string& path, const std::filesystem::path& local,
                          Extent extent) {
  const Descriptor source = openFile(local, O_RDONLY);
  OpenFile file(*this, path, LIBSSH2_FXF_WRITE | LIBSSH2_FXF_CREAT | LIBSSH2_FXF_TRUNC);
  // What the host has not acknowledged is handed over again, with more behind it.
  std::string window(kUploadWindowBytes, '\0');
  std::size_t begin = 0;
  std::size_t end = 0;
  for (bool more = true; more || begin < end;) {
    if (more && end - begin <= window.size() / 2) {
      std::memmove(window.data(), window.data() + begin, end - begin);
      end -= std::exchange(begin, 0);
      const ssize_t count = ::pread(source.number(), window.data() + end,
                                    std::min<std::uint64_t>(window.size() - end, extent.bytes),
                                    static_cast<off_t>(extent.offset));
      if (count < 0 && errno != EINTR) throw systemError("cannot read " + local.string());
      more = count != 0;
      const std::size_t fresh = count > 0 ? count : 0;
      end += fresh;
      extent = {extent.offset + fresh, extent.bytes - fresh};
      continue;
    }
    const ssize_t count = session_->finish(
        [&] { return libssh2_sftp_write(file.handle(), window.data() + begin, end - begin); });
    if (count < 0) throwFileFailure("write", path);
    if (count > 0) session_->wire().allow(timeout_);
    begin += count;
  }
  if (!file.close()) throwFileFailure("write", path);
}

void Connection::readFile(const std::string& path,
                          const std::function<void(std::string_view)>& consume) {
  OpenFile file(*this, path, LIBSSH2_FXF_READ);
  // Small at first: most logs are, and each 30 kB of it is a request.
  std::string buffer(kSftpPieceBytes / 16, '\0');
  for (bool begun = false;; begun = true) {
    const ssize_t count = session_->finish(
        [&] { return libssh2_sftp_read(file.handle(), buffer.data(), buffer.size()); });
    if (count < 0) throwFileFailure("read", path, begun);
    if (count == 0) break;
    consume(std::string_view(buffer).substr(0, count));
    if (std::cmp_equal(count, buffer.size())) buffer.resize(kSftpPieceBytes);
    session_->wire().allow(timeout_);
  }
  if (!file.close()) session_->hangUp();
}

}  // namespace rackform::ssh
