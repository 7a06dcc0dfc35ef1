#pragma once

#include <string>
#include <vector>

#include "engine/contract/node_rails.hpp"
#include "providers/node/shell.hpp"

namespace rackform::node {

inline constexpr const char* kProviderName = "node";

/// What a site asks of one node's host. The site must outlive it.
struct ManagedNode {
  ManagedNode(const Site& of, const std::string& name);

  const Site& site;
  const Device& device;
  const NodeSettings* settings = nullptr;
  std::optional<on_host::Rails> rails;
  std::vector<const Bundle*> bundles;
  bool stateless = false;
  bool root = false;  // Otherwise commands go through sudo.

  /// Whether it has a resource. A host that is to be off cannot be read, and is left alone.
  bool managed() const;
  on_host::Arguments asRoot(const on_host::Arguments& command) const;
  /// Runs a program that only reads. Throws Unreachable unless it exits.
  process::Result read(Shell& shell, const on_host::Arguments& command) const;
};

}  // namespace rackform::node
