#pragma once

// Burn-in's records as the state holds them. Keys are only ever added.

#include "engine/base/json.hpp"
#include "engine/contract/evidence.hpp"

namespace rackform::state {

json::object trialToJson(const Trial& trial);
Trial trialFromJson(JsonView object);

json::object evidenceToJson(const Evidence& evidence);
Evidence evidenceFromJson(JsonView object);

json::object quarantineToJson(const Quarantine& quarantine);
Quarantine quarantineFromJson(JsonView object);

}  // namespace rackform::state
