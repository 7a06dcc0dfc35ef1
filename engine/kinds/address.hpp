#pragma once

#include <string>
#include <string_view>

#include "engine/contract/intents.hpp"
#include "engine/inventory/inventory.hpp"

namespace rackform::kinds {

/// Reads "[http(s)://]HOST[:PORT]" into its one normal form. Like the others here, it throws an
/// Error that gives the cause and never quotes credentials.
Endpoint parseEndpoint(std::string_view address);

/// Reads "HOST[:PORT]". No host that it returns starts with '-'.
SshAddress parseSshAddress(std::string_view address);

/// "10.0.0.1:22" or "[fd00::1]:22".
std::string addressText(const SshAddress& address);

struct JumpHost {
  std::string username;  // Empty if none is given.
  SshAddress address;
};

/// Reads "[USER@]HOST[:PORT]".
JumpHost parseJumpHost(std::string_view text);

/// For a pattern, before anything that might quote it.
void refuseCredentials(std::string_view address);

void checkProxyUrl(std::string_view url);

/// A host name or an IP address, with no scheme or port.
void checkHost(std::string_view host);

}  // namespace rackform::kinds
