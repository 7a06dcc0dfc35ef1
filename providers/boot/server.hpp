#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "providers/boot/attendant.hpp"
#include "providers/boot/http_server.hpp"
#include "providers/boot/service.hpp"
#include "providers/boot/tftp_server.hpp"

namespace rackform::boot {

/// Keeps the site's boot ports served: by this process, or by another on the same state, whose
/// place it takes when that one ends.
class Server {
 public:
  /// Throws Error if the HTTP port cannot be had, and no such process has it.
  Server(const Site& site, Ledger& ledger, Shelf& shelf, const Clock& clock, Witness witness = {});

  /// Stands for this process in the boots that it waits for.
  const std::string& attendant() const { return attendant_.name(); }

  /// Serves iPXE by TFTP too, if the image needs that. Throws Error if its port cannot be had.
  void offer(const NodeImage& image);
  /// Takes the ports that have come free. True if this process holds the HTTP port.
  bool takeOver();

 private:
  bool bindHttp();
  bool bindTftp(int port);
  void requireFellow();

  Ledger& ledger_;
  std::string address_;
  int port_;
  Service service_;
  Attendant attendant_;
  std::mutex mutex_;
  std::unique_ptr<HttpServer> http_;
  std::map<int, std::unique_ptr<TftpServer>> tftp_;  // By port; null while another holds it.
  Crew watch_{1};
};

}  // namespace rackform::boot
