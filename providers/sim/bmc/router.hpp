#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "providers/sim/bmc/call.hpp"

namespace rackform::sim {

/// The path below the service root; empty if `uri` lies outside it.
std::optional<std::string> pathOf(std::string_view uri);

/// Runs the handler of `call.path`. Refuses with 404 or 405 if there is none.
Reply dispatch(Call call, std::string_view method);

/// A GET, with its query applied: $expand, $skip and $top.
Reply query(const Call& call, std::string_view parameters);

/// Of the resource as it is without a query, in quotes.
std::string entityTag(const json::object& body);

}  // namespace rackform::sim
