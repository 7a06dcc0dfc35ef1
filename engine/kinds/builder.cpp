#include <algorithm>

#include "engine/kinds/lowering.hpp"

namespace rackform::kinds {
namespace {

Activation activationOf(const Node& node) {
  if (node.text == "none") return Activation::None;
  if (node.text == "bmcRestart") return Activation::BmcRestart;
  return node.text == "reboot" ? Activation::Reboot : Activation::AuxCycle;
}

RecipeStage stageOf(const Node& spec) {
  RecipeStage stage{.role = textOf(spec["role"]),
                    .targets = textsOf(spec["targets"]),
                    .activation = activationOf(spec["activation"]),
                    .restartsBmc = isTrue(spec["restartsBmc"]),
                    .afterActivation = isTrue(spec["afterActivation"])};
  stage.flashTime = durationOf(spec["flashTime"]).value_or(stage.flashTime);
  return stage;
}

}  // namespace

void lowerBuilder(const Document& document, Lowering& lowering) {
  const Node& spec = document.spec();
  const Node& chassis = spec["chassis"];
  Builder builder{.name = textOf(document.name()),
                  .serialChassis = textOf(chassis["serial"]),
                  .slotChassis = textOf(chassis["slot"]),
                  .leakChassis = textOf(chassis["leak"]),
                  .auxPowerChassis = textOf(chassis["auxPower"]),
                  .rootOfTrustChassis = textOf(chassis["rootOfTrust"])};
  builder.maxAuxCycles = integerOf(spec["maxAuxCycles"]).value_or(builder.maxAuxCycles);
  for (const auto& match : spec["matches"].items) {
    builder.matches.push_back({textOf((*match)["vendor"]), textOf((*match)["product"], "*")});
  }
  for (const auto& item : spec["recipe"].items) {
    const Node& role = (*item)["role"];
    if (!role.isScalar()) continue;
    if (std::ranges::count(builder.recipe, role.text, &RecipeStage::role) != 0) {
      lowering.errors.add(role,
                          "the recipe has the role " + config::inQuotes(role.text) + " twice");
    }
    builder.recipe.push_back(stageOf(*item));
  }
  if (!builder.name.empty()) lowering.site.builders[document.name().text] = std::move(builder);
}

}  // namespace rackform::kinds
