#pragma once

#include <string>
#include <vector>

#include "engine/contract/change.hpp"
#include "providers/cumulus/session.hpp"

namespace rackform::cumulus {

inline constexpr const char* kProviderName = "cumulus";

/// How a switch differs from the site. It holds none of the configuration, which is large and may
/// have secrets.
struct SwitchState {
  bool assumed = false;  // Never seen.
  bool idle = true;
  std::string editDigest;  // Empty if nothing differs.
  std::vector<FieldChange> fields;
  bool unsaved = false;     // A restart would lose some of what the site asks.
  std::string ownRevision;  // One that an earlier run left open. Nothing else is known then.
  std::string obstacle;
  std::vector<std::string> notices;
};

/// Pure. All that follows from the applied configuration. The edit is returned in `edit`.
SwitchState stateFrom(const ManagedSwitch& managed, Dialect dialect, const Tree& applied,
                      const std::vector<std::string>& reachedAt, Edit& edit);

/// Says which revision is being applied. Empty if none is.
std::string foreignRevisionOn(Session& session);

/// Reads only.
SwitchState readState(const ManagedSwitch& managed, Dialect dialect, Session& session);

}  // namespace rackform::cumulus
