#pragma once

// Reads the parts of documents that hold device settings. Each value is checked here, where it is
// written, so a mistake is found even if every device overrides it.

#include "engine/kinds/fields.hpp"
#include "engine/kinds/lowering.hpp"

namespace rackform::kinds {

/// Whichever of labels, lifecycle, the addresses, the access and the other device fields `map` has.
Fields readLayer(const Node& map, Lowering& lowering);

/// A `bmcAccess` or the Site's `bmc`; with that `path`, a `hostAccess` or the Site's `nvos`.
Fields readAccessLayer(const Node& access, Lowering& lowering,
                       const std::string& path = "bmcAccess");

/// An `sshAccess`, or the Site's `ssh`.
Fields readSshLayer(const Node& access, Lowering& lowering);

/// The Site's defaults under a Rack's or Server's labels and spec.
Fields readDocumentLayers(const Document& document, Lowering& lowering);

}  // namespace rackform::kinds
