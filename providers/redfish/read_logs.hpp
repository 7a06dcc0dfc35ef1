#pragma once

#include "engine/contract/capabilities.hpp"
#include "providers/redfish/bmc.hpp"

namespace rackform::redfish {

/// As LogSource::collectLogs.
std::vector<std::string> readLogs(Bmc& bmc, const LogSource::Sink& sink);

}  // namespace rackform::redfish
