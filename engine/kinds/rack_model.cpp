#include <set>

#include "engine/base/text.hpp"
#include "engine/kinds/lowering.hpp"
#include "engine/kinds/rack_groups.hpp"

namespace rackform::kinds {

void lowerRackModel(const Document& document, Lowering& lowering) {
  const Node& builder = document.spec()["compute"]["builder"];
  lowering.checkReference(builder, "Builder", lowering.site.builders);
  lowering.checkReference(document.spec()["compute"]["gpu"], "GpuModel",
                          lowering.site.catalog.gpus);
  RackModel model{.builder = textOf(builder)};
  std::set<int> takenSlots;
  for (const auto& kind : kRackGroups) {
    const Node& spec = document.spec()[kind.key];
    auto& group = model.groups[kind.role];
    if (spec["count"].isInvalid()) model.usable = false;
    group.count = integerOf(spec["count"]).value_or(0);
    group.gpus = integerOf(spec["gpusPerTray"]).value_or(0);
    group.gpuModel = textOf(spec["gpu"]);
    for (const auto& slot : spec["slots"].items) {
      group.slots.push_back(integerOf(*slot).value_or(0));
      if (slot->isScalar() && !takenSlots.insert(group.slots.back()).second) {
        lowering.errors.add(*slot, "slot " + slot->text + " is used twice");
      }
    }
    if (spec["slots"].isList() && group.count != 0 && std::ssize(group.slots) != group.count) {
      lowering.errors.add(spec["slots"], "'slots' lists " + counted(group.slots.size(), "slot") +
                                             ", but 'count' is " + std::to_string(group.count));
    }
    group.slots.resize(static_cast<std::size_t>(group.count));
  }
  if (document.name().isScalar()) lowering.rackModels[document.name().text] = std::move(model);
}

}  // namespace rackform::kinds
