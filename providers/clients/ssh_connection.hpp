#pragma once

// Brings in libssh2, so it stays private to this folder.

#include <libssh2_sftp.h>

#include <memory>

#include "providers/clients/ssh.hpp"
#include "providers/clients/ssh_session.hpp"

namespace rackform::ssh {

/// Commands and files over one session: see Client. After an exception it is only fit to be closed.
/// An Unreachable without `mayHaveActed` means that the call can be made again elsewhere.
class Connection {
 public:
  Connection(std::unique_ptr<Session> session, Duration timeout)
      : session_(std::move(session)), timeout_(timeout) {}
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  bool works() const { return session_->wire().failure().empty(); }

  process::Result run(const Command& command);
  void makeFolder(const std::string& path);
  void writeFile(const std::string& path, std::string_view content);
  void sendFile(const std::string& path, const std::filesystem::path& local, Extent extent);
  void readFile(const std::string& path, const std::function<void(std::string_view)>& consume);

 private:
  class OpenFile;

  void collectOutput(LIBSSH2_CHANNEL* channel, std::size_t limit, process::Result& result);
  LIBSSH2_SFTP* sftp();
  [[noreturn]] void throwFileFailure(const std::string& action, const std::string& path,
                                     bool mayHaveActed = false);

  std::unique_ptr<Session> session_;
  Duration timeout_;
  LIBSSH2_SFTP* sftp_ = nullptr;
};

}  // namespace rackform::ssh
