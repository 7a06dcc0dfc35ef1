#include "engine/kinds/layers.hpp"

namespace rackform::kinds {

void lowerDelivery(const Document& document, Lowering& lowering) {
  Delivery delivery{.document = &document};
  for (const auto& entry : document.spec()["devices"].entries) {
    delivery.devices[entry.key->text] = {&entry, readLayer(*entry.value, lowering)};
  }
  if (document.name().isScalar()) {
    lowering.deliveries.emplace(document.name().text, std::move(delivery));
  }
}

}  // namespace rackform::kinds
