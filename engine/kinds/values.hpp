#pragma once

// Typed values from nodes that their schema has passed. A node that is absent, null or invalid
// gives nothing, or the fallback.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/clock.hpp"
#include "engine/config/diagnostics.hpp"
#include "engine/config/node.hpp"
#include "engine/config/secret_ref.hpp"

namespace rackform::kinds {

using config::Entry;
using config::Node;

std::string textOf(const Node& node, const std::string& fallback = "");
std::vector<std::string> textsOf(const Node& list);
std::optional<int> integerOf(const Node& node);
std::optional<double> numberOf(const Node& node);
bool isTrue(const Node& node);
std::optional<Duration> durationOf(const Node& node);
std::optional<std::int64_t> bytesPerSecondOf(const Node& node);
std::optional<SecretRef> secretOf(const Node& node);

/// These two read `map[key]`, and report a zero. A number may be followed by a unit, such as '%'.
std::optional<Duration> positiveDuration(const Node& map, std::string_view key,
                                         config::Diagnostics& errors);
std::optional<double> positiveNumber(const Node& map, std::string_view key,
                                     config::Diagnostics& errors);

/// Reports each of these keys that `map` has: it "does nothing `why`".
void refuseIdle(const Node& map, std::initializer_list<const char*> keys, const std::string& why,
                config::Diagnostics& errors);

/// Lays a mapping of variables over `environment`. A null takes one away.
void mergeEnvironment(std::map<std::string, std::string>& environment, const Node& map);

}  // namespace rackform::kinds
