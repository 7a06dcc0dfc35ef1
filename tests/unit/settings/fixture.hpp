#pragma once

#include <string>

#include "tests/unit/kinds/memory_site.hpp"

namespace rackform::testing {

/// One rack, r1, whose trays have the settings `spec`. `more` is added to the rack's own spec.
inline Site siteWithSettings(const std::string& spec, const std::string& more = "") {
  return loadBesideSite(
      document("NodeSettings", "node", spec) +
      document("RackModel", "small",
               "{compute: {count: 3, slots: [9, 1, 2], gpusPerTray: 4, "
               "builder: nvidia-gb200}}") +
      document(
          "Rack", "r1",
          "{model: small, compute: {bmc: '10.0.0.[1-3]', host: '10.1.0.[1-3]', settings: node}" +
              more + "}"));
}

}  // namespace rackform::testing
