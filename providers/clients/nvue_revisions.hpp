#pragma once

// NVUE's configuration: changes are staged in a revision, applied as one, and then saved.

#include <optional>
#include <string>

#include "providers/clients/nvue_client.hpp"

namespace rackform::nvue {

/// Returns its ID.
std::string openRevision(Client& api);
void stageInRevision(Client& api, const std::string& revision, const std::string& path,
                     const json::value& change);
/// Returns at once: that is not yet success.
void applyRevision(Client& api, const std::string& revision);
/// The switch's words if the revision has failed.
std::optional<std::string> revisionFailure(Client& api, const std::string& revision);
/// Makes what is applied outlast a restart.
void saveApplied(Client& api);

}  // namespace rackform::nvue
