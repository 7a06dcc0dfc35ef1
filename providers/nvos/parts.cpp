#include "providers/nvos/parts.hpp"

#include <fmt/format.h>

#include <array>

#include "engine/base/error.hpp"
#include "engine/base/text.hpp"

namespace rackform::nvos {

std::string Part::name() const {
  const std::string own = lowercase(idPrefix);
  return role.ends_with(own) ? std::string(role) : fmt::format("{}-{}", role, own);
}

std::string Part::fileName(const std::string& sha256) const {
  return fmt::format("rackform-{}{}", sha256.substr(0, 16), extension);
}

std::string Part::path(const std::string& sha256) const {
  return fmt::format("{}/{}", folder, fileName(sha256));
}

std::span<const Part> allParts() {
  using namespace std::chrono_literals;
  static constexpr std::array<Part, 7> kAll{{
      {"switch-cpld", "CPLD1", "CPLD", "/host/fw-images/cpld", ".vme", 8min},
      {"switch-bmc", "BMC", "BMC", "/host/fw-images/bmc", ".fwpkg", 11min},
      {"switch-bmc", "EROT", "EROT", "/host/fw-images/erot", ".fwpkg", 2min},
      {"switch-bmc", "FPGA", "FPGA", "/host/fw-images/fpga", ".fwpkg", 3min},
      {"switch-bios", "BIOS", "BIOS", "/host/fw-images/bios", ".fwpkg", 5min},
      {"switch-bios", "EROT", "EROT", "/host/fw-images/erot", ".fwpkg", 2min},
      {"nvos", kImageId, kImageId, "/host/nos-images", ".bin", 4min},
  }};
  return kAll;
}

const Part& partNamed(const std::string& name) {
  for (const Part& part : allParts()) {
    if (part.name() == name) return part;
  }
  throw Error("NVOS installs no part named " + printable(name));
}

}  // namespace rackform::nvos
