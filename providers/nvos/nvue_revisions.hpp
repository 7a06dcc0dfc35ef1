#pragma once

// NVUE's configuration: changes are staged in a revision, applied as one, and then saved.

#include <optional>
#include <string>

#include "providers/nvos/nvue_client.hpp"

namespace rackform::nvos {

/// Returns its ID.
std::string openRevision(NvueClient& api);
void stageInRevision(NvueClient& api, const std::string& revision, const std::string& path,
                     const json::value& change);
/// Returns at once: that is not yet success.
void applyRevision(NvueClient& api, const std::string& revision);
/// NVOS's words if the revision has failed.
std::optional<std::string> revisionFailure(NvueClient& api, const std::string& revision);
/// Makes what is applied outlast a restart.
void saveApplied(NvueClient& api);

}  // namespace rackform::nvos
