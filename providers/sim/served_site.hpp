#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "providers/sim/http/server.hpp"
#include "providers/sim/record.hpp"
#include "providers/sim/simulator.hpp"

namespace rackform::sim {

/// Every device of a description, with its state loaded and its socket listening.
class ServedSite {
 public:
  ServedSite(const std::filesystem::path& directory, Description description, const Clock& clock);

  const Addresses& addresses() const { return addresses_; }
  HttpServer& server() { return server_; }

 private:
  Description description_;
  Record record_;
  std::vector<std::unique_ptr<Endpoint>> devices_;
  HttpServer server_;
  Addresses addresses_;
};

}  // namespace rackform::sim
