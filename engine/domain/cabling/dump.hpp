#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/domain/cabling/seen.hpp"

namespace rackform::cabling {

/// Reads `ibnetdiscover` in either form, `iblinkinfo`, UFM's links or LLDP neighbours, and tells
/// which by the content. Throws an Error that starts with `source` if it is none, or is cut off.
/// LLDP that does not say whose it is is named after `source`. An excerpt has one empty name in
/// `asked`, since no switch of it is known to be whole.
Seen readDump(std::string_view text, const std::string& source);

/// One switch's answer to NVUE's `/interface`, with its LLDP neighbours and link speeds.
Seen readNvueNeighbours(std::string_view text, const std::string& switchName);

/// What several dumps of one network show together.
Seen merged(std::vector<Seen> parts);

}  // namespace rackform::cabling
