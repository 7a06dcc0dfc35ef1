#pragma once

#include <filesystem>
#include <list>
#include <memory>
#include <vector>

#include "engine/base/files.hpp"
#include "providers/sim/ssh/shell.hpp"

struct ssh_channel_struct;
struct sftp_session_struct;
struct sftp_client_message_struct;

namespace rackform::sim {

/// SFTP version 3 over a shell's files. There are no links, so no path leads out of them.
class SftpService {
 public:
  SftpService(ssh_channel_struct* channel, Shell& shell);

  /// Reads a request and answers it. False if the client has left or makes no sense.
  bool answerOne();

 private:
  using Message = sftp_client_message_struct;

  struct Opened {
    Descriptor file;
    std::vector<std::filesystem::path> unlisted;  // Of a folder.
    std::unique_ptr<IncomingFile> incoming;       // In place of `file`.
    std::uint64_t received = 0;
  };

  void answer(Message& request);
  void answerAbout(Opened& opened, Message& request);
  void open(Message& request, int flags);

  Shell& shell_;
  std::unique_ptr<sftp_session_struct, void (*)(sftp_session_struct*)> session_;
  bool greeted_ = false;
  std::list<Opened> opened_;
};

}  // namespace rackform::sim
