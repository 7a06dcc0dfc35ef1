#pragma once

// What iPXE is told. `server` is the boot server's URL.

#include <string>
#include <string_view>

#include "providers/boot/order.hpp"

namespace rackform::boot {

/// "aa-bb-cc-00-11-22", as it stands in a path.
std::string hyphenated(std::string mac);

/// The folder of a node's cloud-init files and reports; it ends in '/'.
std::string seedUrl(const Order& order, const std::string& server, const std::string& token);

/// Asks for the script of the port that booted, and says which machine that is.
std::string firstScript(const std::string& server);

/// Hands the boot back to the firmware, which goes on to its next option.
std::string leavingScript(std::string_view why);

/// Throws Error if iPXE or the kernel would not take an argument as it is.
std::string nodeScript(const Order& order, const std::string& server, const std::string& token);

}  // namespace rackform::boot
