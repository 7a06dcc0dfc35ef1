#pragma once

namespace rackform::sim {

// The keys that the simulated UFM has been set up with. They stand in for a site's own.
inline constexpr const char* kManagementKey = "0x5eed00000000000a";
inline constexpr const char* kSmKey = "0x5eed00000000000b";
inline constexpr const char* kSaKey = "0x5eed00000000000c";

}  // namespace rackform::sim
