#pragma once

#include <string_view>

#include "engine/inventory/inventory.hpp"

namespace rackform::kinds {

/// Reads "[http(s)://]HOST[:PORT]" into its one normal form. Like the others here, it throws an
/// Error that gives the cause and never quotes credentials.
Endpoint parseEndpoint(std::string_view address);

/// For a pattern, before anything that might quote it.
void refuseCredentials(std::string_view address);

void checkProxyUrl(std::string_view url);

/// A host name or an IP address, with no scheme or port.
void checkHost(std::string_view host);

}  // namespace rackform::kinds
