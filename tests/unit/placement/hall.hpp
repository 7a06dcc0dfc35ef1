#pragma once

#include <doctest/doctest.h>
#include <fmt/format.h>

#include "engine/contract/topology.hpp"
#include "tests/unit/kinds/memory_site.hpp"

namespace rackform::testing {

/// NVL72 racks from r001 on, with a Fabric of that `spec` unless it is empty.
inline Site hallOf(int racks, const std::string& spec, const std::string& more = {}) {
  return loadBesideSite(document("Rack", fmt::format("r[001-{:03}]", racks),
                                 "{model: gb200-nvl72, compute: {bmc: '10.0.{rack}.[1-18]'}}") +
                        (spec.empty() ? "" : document("Fabric", "compute", spec)) + more);
}

/// What the call throws; empty if it does not.
template <typename Call>
std::string refusalOf(Call call) {
  try {
    call();
  } catch (const InvalidInput& invalid) {
    return invalid.diagnostics().front().message;
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

}  // namespace rackform::testing
