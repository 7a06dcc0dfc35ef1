#pragma once

#include <string>
#include <vector>

#include "providers/nvos/switch_session.hpp"

namespace rackform::nvos {

/// See LogSource. It reads status alone: no configuration, which holds keys and password hashes.
std::vector<std::string> readLogs(SwitchSession& session, const LogSource::Sink& sink);

}  // namespace rackform::nvos
