#include "engine/kinds/layers.hpp"

namespace rackform::kinds {

void lowerSiteDefaults(const Document& document, Lowering& lowering) {
  auto defaults = readLayer(document.metadata(), lowering)
                      .under(readAccessLayer(document.spec()["bmc"], lowering))
                      .under(readAccessLayer(document.spec()["nvos"], lowering, "hostAccess"))
                      .under(readSshLayer(document.spec()["ssh"], lowering));
  if (lowering.siteDocument != nullptr) {
    lowering.errors.add((*document.root)["kind"],
                        "a site has one Site document; the other is at " +
                            (*lowering.siteDocument->root)["kind"].place.position().text());
    return;
  }
  lowering.siteDocument = &document;
  lowering.site.name = textOf(document.name());
  lowering.defaults = std::move(defaults);
}

}  // namespace rackform::kinds
