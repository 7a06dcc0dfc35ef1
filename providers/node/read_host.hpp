#pragma once

#include "engine/contract/capabilities.hpp"
#include "providers/node/shell.hpp"

namespace rackform::node {

/// As HostReader::readHost. With `adapters`, their firmware counts among the settings.
HostReader::Host readHostThrough(Shell& shell, bool adapters = false);

}  // namespace rackform::node
