#include <set>

#include "engine/base/text.hpp"
#include "engine/kinds/lowering.hpp"
#include "engine/kinds/rack_groups.hpp"

namespace rackform::kinds {
namespace {

std::string builderOf(const Node& name, Role role, Lowering& lowering) {
  lowering.checkReference(name, "Builder", lowering.site.builders);
  checkBuilderBuilds(name, role, lowering);
  if (!name.isAbsent()) return textOf(name);
  for (const auto* usual : {"delta", "bluefield-3"}) {
    const auto found = lowering.site.builders.find(usual);
    if (found != lowering.site.builders.end() && found->second.device == role) return usual;
  }
  return "";
}

/// Gives each DPU the slot of its tray.
void seatDpus(const Node& count, RackModel& model, config::Diagnostics& errors) {
  const auto& trays = model.groups.at(Role::Compute).slots;
  auto& dpus = model.groups.at(Role::Dpu).slots;
  if (trays.empty()) return;
  if (dpus.size() % trays.size() != 0) {
    errors.add(count, "every compute tray has as many DPUs, so this must be a multiple of " +
                          std::to_string(trays.size()));
    model.usable = false;
    return;
  }
  for (std::size_t at = 0; at < dpus.size(); ++at)
    dpus[at] = trays[at * trays.size() / dpus.size()];
}

}  // namespace

void lowerRackModel(const Document& document, Lowering& lowering) {
  lowering.checkReference(document.spec()["compute"]["gpu"], "GpuModel",
                          lowering.site.catalog.gpus);
  RackModel model{.nvlinkTopology = textOf(document.spec()["nvlinkTopology"])};
  std::set<int> takenSlots;
  for (const auto& kind : kRackGroups) {
    const Node& spec = document.spec()[kind.key];
    auto& group = model.groups[kind.role];
    if (spec["count"].isInvalid()) model.usable = false;
    group.count = integerOf(spec["count"]).value_or(0);
    group.gpus = integerOf(spec["gpusPerTray"]).value_or(0);
    group.gpuModel = textOf(spec["gpu"]);
    group.builder = builderOf(spec["builder"], kind.role, lowering);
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
  seatDpus(document.spec()["dpus"]["count"], model, lowering.errors);
  if (document.name().isScalar()) lowering.rackModels[document.name().text] = std::move(model);
}

}  // namespace rackform::kinds
