#include "providers/sim/ssh/sftp.hpp"

#define WITH_SERVER  // libssh's switch for the declarations of the server's side.
#include <fcntl.h>
#include <fmt/format.h>
#include <libssh/sftp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "engine/base/error.hpp"

namespace rackform::sim {
namespace {

constexpr std::uint64_t kMaxStoredFileBytes = std::uint64_t{4} << 30U;
constexpr std::uint32_t kMaxReadBytes = 64 << 10;

/// Reports a system call's outcome.
void replyWhether(sftp_client_message request, bool succeeded) {
  const int cause = succeeded ? 0 : errno;
  const std::uint32_t failure = cause == ENOENT ? SSH_FX_NO_SUCH_FILE : SSH_FX_FAILURE;
  sftp_reply_status(request, succeeded ? SSH_FX_OK : failure, std::strerror(cause));
}

sftp_attributes_struct attributesOf(const struct stat& status) {
  return {.flags = SSH_FILEXFER_ATTR_SIZE | SSH_FILEXFER_ATTR_PERMISSIONS,
          .size = static_cast<std::uint64_t>(status.st_size),
          .permissions = status.st_mode};
}

void replyAttributes(sftp_client_message request, int result, const struct stat& status) {
  if (result != 0) return replyWhether(request, false);
  auto attributes = attributesOf(status);
  sftp_reply_attr(request, &attributes);
}

int openFlags(std::uint32_t asked) {
  const auto when = [&](std::uint32_t bit, int flag) { return (asked & bit) != 0 ? flag : 0; };
  return when(SSH_FXF_WRITE, O_RDWR) | when(SSH_FXF_CREAT, O_CREAT) | when(SSH_FXF_TRUNC, O_TRUNC) |
         when(SSH_FXF_EXCL, O_EXCL) | when(SSH_FXF_APPEND, O_APPEND);
}

void readStored(sftp_client_message request, const Descriptor& file) {
  std::string data(std::min(request->len, kMaxReadBytes), '\0');
  const auto count =
      ::pread(file.number(), data.data(), data.size(), static_cast<off_t>(request->offset));
  if (count < 0) return replyWhether(request, false);
  if (count == 0) {
    sftp_reply_status(request, SSH_FX_EOF, "End of file");
  } else {
    sftp_reply_data(request, data.data(), static_cast<int>(count));
  }
}

void writeStored(sftp_client_message request, const Descriptor& file) {
  const std::size_t size = ssh_string_len(request->data);
  errno = EFBIG;
  replyWhether(request, request->offset <= kMaxStoredFileBytes &&
                            request->offset + size <= kMaxStoredFileBytes &&
                            ::pwrite(file.number(), ssh_string_data(request->data), size,
                                     static_cast<off_t>(request->offset)) == ssize_t(size));
}

void listOne(sftp_client_message request, std::vector<std::filesystem::path>& unlisted) {
  if (unlisted.empty()) {
    sftp_reply_status(request, SSH_FX_EOF, "End of folder");
    return;
  }
  struct stat status{};
  ::stat(unlisted.back().c_str(), &status);
  auto attributes = attributesOf(status);
  const std::string name = unlisted.back().filename();
  const std::string line = fmt::format(
      "{} {:>9} {}", S_ISDIR(status.st_mode) ? "drwx------" : "-rw-------", status.st_size, name);
  sftp_reply_names_add(request, name.c_str(), line.c_str(), &attributes);
  sftp_reply_names(request);
  unlisted.pop_back();
}

}  // namespace

SftpService::SftpService(ssh_channel channel, Shell& shell)
    : shell_(shell),
      session_(sftp_server_new(ssh_channel_get_session(channel), channel), sftp_server_free) {
  if (!session_) throw Error("cannot serve SFTP");
}

bool SftpService::answerOne() {
  if (!std::exchange(greeted_, true)) return sftp_server_init(session_.get()) == SSH_OK;
  const std::unique_ptr<Message, void (*)(Message*)> request(
      sftp_get_client_message(session_.get()), sftp_client_message_free);
  if (!request) return false;
  if (request->handle == nullptr) {
    answer(*request);
  } else if (void* opened = sftp_handle(session_.get(), request->handle)) {
    answerAbout(*static_cast<Opened*>(opened), *request);
  } else {
    sftp_reply_status(request.get(), SSH_FX_FAILURE, "No such handle");
  }
  return true;
}

void SftpService::answer(Message& request) {
  const auto file = [&] { return shell_.stored(request.filename); };
  struct stat status{};
  switch (request.type) {
    case SSH_FXP_OPEN:
      return open(request, openFlags(request.flags));
    case SSH_FXP_OPENDIR:
      return open(request, O_DIRECTORY);
    case SSH_FXP_MKDIR:
      return replyWhether(&request, ::mkdir(file().c_str(), 0700) == 0);
    case SSH_FXP_RMDIR:
      return replyWhether(&request, ::rmdir(file().c_str()) == 0);
    case SSH_FXP_REMOVE:
      return replyWhether(&request, ::unlink(file().c_str()) == 0);
    case SSH_FXP_EXTENDED:  // libssh offers this one to every client.
      if (std::string_view(request.submessage) != "posix-rename@openssh.com") break;
      [[fallthrough]];
    case SSH_FXP_RENAME: {
      const auto target = shell_.stored(sftp_client_message_get_data(&request));
      return replyWhether(&request, ::rename(file().c_str(), target.c_str()) == 0);
    }
    case SSH_FXP_STAT:
    case SSH_FXP_LSTAT:
      return replyAttributes(&request, ::stat(file().c_str(), &status), status);
    case SSH_FXP_REALPATH:
      sftp_reply_name(&request, shell_.absolute(request.filename).c_str(), nullptr);
      return;
    default:
      break;
  }
  sftp_reply_status(&request, SSH_FX_OP_UNSUPPORTED, "Not simulated");
}

void SftpService::answerAbout(Opened& opened, Message& request) {
  struct stat status{};
  switch (request.type) {
    case SSH_FXP_READ:
      return readStored(&request, opened.file);
    case SSH_FXP_WRITE:
      if (!opened.incoming) return writeStored(&request, opened.file);
      errno = ESPIPE;
      if (request.offset != opened.received) return replyWhether(&request, false);
      opened.incoming->append(
          {static_cast<const char*>(ssh_string_data(request.data)), ssh_string_len(request.data)});
      opened.received += ssh_string_len(request.data);
      return replyWhether(&request, true);
    case SSH_FXP_READDIR:
      return listOne(&request, opened.unlisted);
    case SSH_FXP_FSTAT:
      return replyAttributes(&request, ::fstat(opened.file.number(), &status), status);
    case SSH_FXP_CLOSE:
      sftp_handle_remove(session_.get(), &opened);
      opened_.remove_if([&](const Opened& other) { return &other == &opened; });
      return replyWhether(&request, true);
    default:
      sftp_reply_status(&request, SSH_FX_OP_UNSUPPORTED, "Not simulated");
  }
}

void SftpService::open(Message& request, int flags) {
  Opened fresh;
  if ((flags & O_TRUNC) != 0) fresh.incoming = shell_.receive(request.filename);
  if (!fresh.incoming) {
    const auto path = shell_.stored(request.filename);
    fresh.file = Descriptor(::open(path.c_str(), flags | O_CLOEXEC | O_NOFOLLOW, 0600));
    if (fresh.file.number() < 0) return replyWhether(&request, false);
    if (flags == O_DIRECTORY) fresh.unlisted.assign(std::filesystem::directory_iterator(path), {});
  }
  Opened& opened = opened_.emplace_back(std::move(fresh));
  ssh_string handle = sftp_handle_alloc(session_.get(), &opened);
  if (handle == nullptr) {
    opened_.pop_back();
    sftp_reply_status(&request, SSH_FX_FAILURE, "Too many open files");
    return;
  }
  sftp_reply_handle(&request, handle);
  ssh_string_free(handle);
}

}  // namespace rackform::sim
