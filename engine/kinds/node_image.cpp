#include "engine/contract/node_image.hpp"

#include "engine/kinds/lowering.hpp"

namespace rackform::kinds {

void lowerNodeImage(const Document& document, Lowering& lowering) {
  const auto& name = document.name().text;
  lowering.site.images[name] = std::make_shared<const NodeImage>(NodeImage{.name = name});
}

}  // namespace rackform::kinds
