#pragma once

#include <string>

#include "providers/boot/exchange.hpp"
#include "providers/boot/sockets.hpp"

namespace rackform::boot {

/// Read-only TFTP (RFC 1350) with the options blksize and tsize. It sends only files that `handler`
/// answers with.
class TftpServer {
 public:
  /// `socket` is bound to `address`.
  TftpServer(Descriptor socket, std::string address, Handler handler);

 private:
  void receive();
  void transfer(const std::string& packet, const sockaddr_in& peer) const;

  Descriptor socket_;
  std::string address_;
  Handler handler_;
  Crew crew_{1024};
};

}  // namespace rackform::boot
