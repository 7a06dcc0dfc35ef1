#pragma once

// Notes of what a BMC last showed of its host, by which the boot server knows that host again.
// They pin nothing, and are kept only on a site that has images.

namespace rackform {

inline constexpr const char* kSystemUuidNote = "system.uuid";
inline constexpr const char* kSystemSerialNote = "system.serial";

}  // namespace rackform
