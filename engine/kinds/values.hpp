#pragma once

// Typed values from nodes that their schema has passed. A node that is absent, null or invalid
// gives nothing, or the fallback.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/clock.hpp"
#include "engine/config/node.hpp"
#include "engine/config/secret_ref.hpp"

namespace rackform::kinds {

using config::Entry;
using config::Node;

std::string textOf(const Node& node, const std::string& fallback = "");
std::vector<std::string> textsOf(const Node& list);
std::optional<int> integerOf(const Node& node);
bool isTrue(const Node& node);
std::optional<Duration> durationOf(const Node& node);
std::optional<std::int64_t> bytesPerSecondOf(const Node& node);
std::optional<SecretRef> secretOf(const Node& node);

}  // namespace rackform::kinds
