#pragma once

// Point-to-point plans, as spreadsheets save them.

#include <string>
#include <vector>

#include "engine/domain/fabric/design.hpp"

namespace rackform::cabling {

struct Sheet {
  std::string name;  // For messages.
  std::string content;
};

/// The design that the sheets give together. Tiers, rails, planes, leaf groups and pods are worked
/// out from the cables. No node has a rack. One is planned if a cut sheet says so of all its
/// cables. Throws InvalidInput with every mistake, each at its row.
fabric::Design readPlan(const std::vector<Sheet>& sheets);

/// The cut sheet: a row for each cable that is planned or expected. readPlan reads it back.
std::string planSheet(const fabric::Design& design);

}  // namespace rackform::cabling
