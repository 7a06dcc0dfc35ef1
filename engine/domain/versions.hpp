#pragma once

#include <string_view>

namespace rackform {

/// Whether two spellings name one firmware version. Case, the separator, zero padding and "0x" do
/// not matter. A product prefix ("GB200Nvl-") or a build suffix ("_n04") may be left out of the
/// declared one, as release notes do.
bool sameVersion(std::string_view declared, std::string_view reported);

/// True only when `declared` is clearly the later one, field by field. It decides whether a flash
/// must be forced, and never whether one is needed.
bool isUpgrade(std::string_view declared, std::string_view reported);

}  // namespace rackform
