#pragma once

// NVUE's configuration: changes are staged in a revision, applied as one, and then saved.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "providers/clients/nvue_client.hpp"

namespace rackform::nvue {

struct Revision {
  enum class Phase : std::uint8_t {
    Draft,        // It holds nothing up.
    Applying,     // Or waiting for an answer to a question.
    Unconfirmed,  // In effect, until its time runs out.
    Applied,
    Failed,  // Refused, or rolled back.
  };

  std::string id;
  Phase phase = Phase::Draft;
  std::string state;  // As NVUE names it.
  std::string words;  // Its issues if it has any, or else its state.

  bool rolledBack() const { return phase == Phase::Failed && state.starts_with("confirm"); }
};

Revision revisionFrom(const std::string& id, JsonView status);
/// Empty if the switch does not know it.
std::optional<Revision> readRevision(Client& api, const std::string& revision);
std::vector<Revision> listRevisions(Client& api);

/// Returns its ID.
std::string openRevision(Client& api);
void stageInRevision(Client& api, const std::string& revision, const std::string& path,
                     const json::value& change);
/// Returns at once: that is not yet success.
void applyRevision(Client& api, const std::string& revision);
/// The same, but the switch undoes it unless it is confirmed within `time`.
void applyWithRollback(Client& api, const std::string& revision, Duration time);
void confirmRevision(Client& api, const std::string& revision);
/// For one that is not in effect.
void deleteRevision(Client& api, const std::string& revision);
/// The switch's words if the revision has failed.
std::optional<std::string> revisionFailure(Client& api, const std::string& revision);
/// Makes what is applied outlast a restart.
void saveApplied(Client& api);

}  // namespace rackform::nvue
