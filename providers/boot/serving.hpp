#pragma once

#include <functional>
#include <memory>
#include <string>

#include "engine/contract/secrets.hpp"
#include "engine/contract/site.hpp"
#include "engine/contract/store.hpp"

namespace rackform::boot {

/// Hears what a node has done, such as "fetched its script". Called from many threads.
using Witness = std::function<void(const std::string& node, const std::string& what)>;

/// Serves a site's boots for as long as it exists.
class Serving {
 public:
  Serving() = default;
  Serving(const Serving&) = delete;
  Serving& operator=(const Serving&) = delete;
  virtual ~Serving() = default;

  /// False while another process on the same state holds the port, and serves in its place.
  virtual bool holdsPort() = 0;
};

/// The references must outlive it. Throws Error if an artifact or a port cannot be had.
std::unique_ptr<Serving> serve(const Site& site, Secrets& secrets, Notes& notes, const Clock& clock,
                               Witness witness);

}  // namespace rackform::boot
