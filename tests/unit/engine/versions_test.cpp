#include "engine/domain/versions.hpp"

#include <doctest/doctest.h>

#include <string>
#include <vector>

namespace rackform {
namespace {

struct VersionPair {
  std::string declared;
  std::string reported;
};

TEST_CASE("a version is the same as release notes spell it and as its device does") {
  const std::vector<VersionPair> pairs{
      {"25.06-A", "GB200Nvl-25.06-A"},
      {"GB200Nvl-24.12-8", "GB200Nvl-24.12-8"},
      {"25.06-2_NV_WW_02", "25.06-2_NV_WW_02"},
      {"2.04.12", "02.04.12"},
      {"82", "00000082"},
      {"97.00.b9.00.69", "97.00.B9.00.69"},
      {"G548.0201.00.03", "G548.0201.00.03"},
      {"01.04.0031.0000", "01.04.0031.0000_n04"},
      {"0A", "0a"},
      {"0.b.3.4", "0x00 0x0b 0x03 0x04"},
      {"35.2014.4652", "35_2014_4652"},
      {"CPLD000370_REV0600", "CPLD000370_REV0600"},
      {"0x1 / 0x1", "0x1 / 0x1"},
  };
  for (const auto& pair : pairs) {
    INFO(pair.declared, " and ", pair.reported);
    CHECK(sameVersion(pair.declared, pair.reported));
    CHECK_FALSE(isUpgrade(pair.declared, pair.reported));
  }
}

TEST_CASE("a later version is an upgrade, field by field and in hex") {
  const std::vector<VersionPair> pairs{
      {"25.06-A", "GB200Nvl-24.12-8"},
      {"25.08-B", "GB200Nvl-25.08-9"},
      {"2.05.13", "02.03.13"},
      {"97.10.4A.00.0C", "97.00.B9.00.69"},
      {"01.04.0032.0000", "01.04.0031.0000_n04"},
      {"1.60", "1.1C"},
      {"1.60", "1.6"},
      {"10", "0a"},
      {"28.46.3048", "28.46.999"},
      {"88.0002.1958", "88.0002.1301"},
  };
  for (const auto& pair : pairs) {
    INFO(pair.declared, " and ", pair.reported);
    CHECK_FALSE(sameVersion(pair.declared, pair.reported));
    CHECK(isUpgrade(pair.declared, pair.reported));
    CHECK_FALSE(isUpgrade(pair.reported, pair.declared));
  }
}

TEST_CASE("versions that cannot be ordered are neither the same nor an upgrade") {
  const std::vector<VersionPair> pairs{
      {"02.05.06", "02.05.06_alt"},
      {"25.06-2", "25.06-2_NV_WW_02"},
      {"01.04.0031.0000_n05", "01.04.0031.0000_n04"},
      {"GB300Nvl-25.06-A", "GB200Nvl-25.06-A"},
      {"70.01.00.09", "3.00.0"},
      {"1.0", "buildbrain-gcid-38635631"},
      {"1.0", "    "},
      {"", ""},
  };
  for (const auto& pair : pairs) {
    INFO(pair.declared, " and ", pair.reported);
    CHECK_FALSE(sameVersion(pair.declared, pair.reported));
    CHECK_FALSE(isUpgrade(pair.declared, pair.reported));
  }
}

}  // namespace
}  // namespace rackform
