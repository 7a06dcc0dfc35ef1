#pragma once

#include "engine/contract/capabilities.hpp"
#include "providers/node/shell.hpp"

namespace rackform::node {

/// As HostReader::readHost.
HostReader::Host readHostThrough(Shell& shell);

}  // namespace rackform::node
