#pragma once

// Writes synthetic PLDM packages, whose images are filler.

#include <cstdint>
#include <string>
#include <vector>

namespace rackform::testing {

struct SyntheticPackage {
  struct Component {
    std::uint16_t identifier;
    std::string version;
  };
  struct Record {
    std::string names;
    std::vector<int> components;
    std::uint32_t apSku = 0;  // 0 for none.
    std::uint32_t ecSku = 0;
  };

  std::string name;
  std::vector<Record> records;
  std::vector<Component> components;
  int minorRevision = 0;

  /// It has every optional field that its revision allows.
  std::string bytes() const;
};

/// For the HMC of the captured GB300 tray, whose GPUs have two SKUs.
SyntheticPackage gb300HmcPackage(int minorRevision = 0);

/// Makes the header's checksum right again after an edit, if its size still makes sense.
void resealHeader(std::string& bytes, int minorRevision);

}  // namespace rackform::testing
