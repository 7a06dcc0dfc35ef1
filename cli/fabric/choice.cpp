#include "cli/fabric/choice.hpp"

#include "engine/base/text.hpp"
#include "engine/contract/site.hpp"

namespace rackform::cli {

std::vector<const Fabric*> cabledFabrics(const Site& site, const std::string& named) {
  std::vector<const Fabric*> chosen;
  std::vector<std::string> names;
  for (const auto& [name, fabric] : site.fabrics) {
    if (fabric->type == Fabric::Type::Nvlink) continue;
    names.push_back(name);
    if (named.empty() || named == name) chosen.push_back(fabric.get());
  }
  if (names.empty()) throw Error("the site has no Fabric with cables between its racks");
  if (chosen.empty()) {
    throw Error("no fabric with cables is named '" + printable(named) + "'; there is " +
                joined(names, ", "));
  }
  return chosen;
}

}  // namespace rackform::cli
