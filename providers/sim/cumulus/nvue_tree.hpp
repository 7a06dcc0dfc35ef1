#pragma once

// A Cumulus switch's configuration: how a PATCH merges into it, and what the switch refuses.

#include <string>

#include "engine/base/json.hpp"

namespace rackform::sim {

/// `old` stands for the dialect of 5.14 and earlier.
json::object factoryConfig(bool old);

/// A null unsets. A map that this leaves empty goes too.
void mergePatch(json::object& config, const json::object& patch);

/// What the schema has against a patch. Empty if nothing.
std::string schemaObjection(const json::object& patch, bool old);

/// What the parts of a whole configuration have against each other. Empty if nothing.
std::string consistencyObjection(JsonView config, bool old);

/// eth0, the management VRF, users, the API and ACLs.
json::value managementOf(JsonView config);

}  // namespace rackform::sim
