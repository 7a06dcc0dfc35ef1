#pragma once

#include <string>

#include "engine/contract/fabric.hpp"
#include "providers/cumulus/config.hpp"
#include "tests/unit/kinds/memory_site.hpp"

namespace rackform::testing {

/// The racks r1 and r2, of three trays each.
inline std::string smallRacks() {
  return document("RackModel", "small",
                  "{compute: {count: 3, slots: [1, 2, 3], gpusPerTray: 4, "
                  "builder: nvidia-gb200}}") +
         document("Rack", "r[1-2]",
                  "{model: small, compute: {bmc: '10.0.{rack}.[1-3]', host: '10.1.{rack}.[1-3]'}}");
}

inline constexpr const char* kRailDesign =
    "type: spectrum-x, switch: sn5600, capacity: 2, rails: 2";
inline constexpr const char* kFrontDesign =
    "type: ethernet, switch: sn5600, capacity: 2, prefix: '', hostPorts: [ens1, ens2]";

/// A fabric `f` whose two leaves and two spines have addresses. `more` joins its `ethernet`.
inline Site ethernetSite(const std::string& design, const std::string& more = "") {
  return loadBesideSite(
      smallRacks() +
      document("Fabric", "f",
               "{" + design +
                   ", ethernet: {access: {password: {env: P}}, switches: "
                   "{'leaf-[01-02]-01': '10.2.0.[1-2]', 'spine-[01-02]': '10.2.1.[1-2]'}, " +
                   more + "}}"));
}

inline cumulus::ManagedSwitch switchIn(const Site& site, const std::string& name = "leaf-01-01") {
  const EthernetIntent& intent = *site.fabrics.at("f")->ethernet;
  return {name, intent, intent.switches.at(name)};
}

}  // namespace rackform::testing
