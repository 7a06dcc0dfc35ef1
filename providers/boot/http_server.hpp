#pragma once

#include <condition_variable>
#include <mutex>

#include "providers/boot/exchange.hpp"
#include "providers/boot/sockets.hpp"

namespace rackform::boot {

/// HTTP/1.1 with HEAD and single ranges. A file goes from the kernel to the socket, so memory does
/// not grow with its size.
class HttpServer {
 public:
  HttpServer(Descriptor listener, Handler handler);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  /// Frees the port at once, and gives the files that are under way two minutes to arrive.
  ~HttpServer();

 private:
  class Connection;

  void accept();

  Descriptor listener_;
  Handler handler_;
  std::mutex mutex_;
  std::condition_variable answered_;
  int answering_ = 0;
  Crew clients_{4096};
  Crew doorman_{1};
};

}  // namespace rackform::boot
