#include "engine/kinds/stage.hpp"

namespace rackform::kinds {

void lowerBurnInSuite(const Document& document, Lowering& lowering) {
  const auto name = textOf(document.name());
  const Node& stages = document.spec()["stages"];
  Suite suite{.name = name};
  appendStages(suite, stages, lowering);
  if (name == kNoSuite) {
    lowering.errors.add(document.name(),
                        "'none' is how a BurnIn asks for no suite; use another name");
  } else if (!name.empty()) {
    lowering.site.suites[name] = std::move(suite);
    lowering.suiteStages[name] = &stages;
  }
}

}  // namespace rackform::kinds
