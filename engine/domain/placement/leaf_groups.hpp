#pragma once

#include <cstddef>
#include <vector>

namespace rackform::placement {

struct GroupRoom {
  int pod = 0;
  int room = 0;
};

/// The positions of the fewest groups that have `wanted` room together, and of such sets one in
/// the fewest pods. Earlier groups win ties. Empty if all together have too little.
std::vector<std::size_t> fewestGroups(const std::vector<GroupRoom>& groups, int wanted);

}  // namespace rackform::placement
