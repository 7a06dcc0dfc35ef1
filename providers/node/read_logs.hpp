#pragma once

#include "engine/contract/capabilities.hpp"
#include "providers/node/shell.hpp"

namespace rackform::node {

/// As LogSource::collectLogs.
std::vector<std::string> readLogs(Shell& shell, const LogSource::Sink& sink);

}  // namespace rackform::node
