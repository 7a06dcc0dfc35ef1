#include "engine/contract/node_settings.hpp"

#include "engine/kinds/lowering.hpp"

namespace rackform::kinds {

void lowerNodeSettings(const Document& document, Lowering& lowering) {
  const auto& name = document.name().text;
  lowering.site.nodeSettings[name] =
      std::make_shared<const NodeSettings>(NodeSettings{.name = name});
}

}  // namespace rackform::kinds
