#include <algorithm>

#include "engine/kinds/lowering.hpp"

namespace rackform::kinds {
namespace {

Activation activationOf(const Node& node) {
  if (node.text == "none") return Activation::None;
  if (node.text == "bmcRestart") return Activation::BmcRestart;
  return node.text == "reboot" ? Activation::Reboot : Activation::AuxCycle;
}

RecipeStage::Push pushOf(const Node& node) {
  if (node.text == "raw") return RecipeStage::Push::Raw;
  return node.text == "rawToService" ? RecipeStage::Push::RawToService
                                     : RecipeStage::Push::Multipart;
}

Role builtDeviceOf(const Node& node) {
  for (const Role role : {Role::Switch, Role::PowerShelf, Role::Dpu}) {
    if (node.text == nameOf(role)) return role;
  }
  return Role::Compute;
}

RecipeStage stageOf(const Node& spec, Role device, config::Diagnostics& errors) {
  RecipeStage stage{.role = textOf(spec["role"]),
                    .targets = textsOf(spec["targets"]),
                    .activation = activationOf(spec["activation"]),
                    .restartsBmc = isTrue(spec["restartsBmc"]),
                    .afterActivation = isTrue(spec["afterActivation"])};
  stage.flashTime = durationOf(spec["flashTime"]).value_or(stage.flashTime);
  stage.push = pushOf(spec["push"]);
  for (const auto& [key, value] : spec["oemParameters"].entries) {
    stage.oemParameters[key->text] = value->text;
  }
  for (const auto* key : {"targets", "oemParameters"}) {
    const Entry* entry = spec.find(key);
    if (entry == nullptr || stage.push == RecipeStage::Push::Multipart) continue;
    errors.add(*entry->key, config::inQuotes(key) + " can be sent only with a multipart push");
  }
  const bool hasHost = device == Role::Compute || device == Role::Switch;
  if (!hasHost && stage.activation >= Activation::Reboot) {
    errors.add(spec["activation"].isScalar() ? spec["activation"] : spec,
               "a " + std::string(nameOf(device)) +
                   " has no host to restart; its 'activation' must be none or bmcRestart");
  }
  return stage;
}

/// A bundle's role is all that says which kind of device it is for.
void checkRoleHasOneDevice(const Node& role, const Builder& builder, Lowering& lowering) {
  for (const auto& [name, other] : lowering.site.builders) {
    if (name == builder.name || other.device == builder.device) continue;
    if (std::ranges::count(other.recipe, role.text, &RecipeStage::role) == 0) continue;
    lowering.errors.add(role, "the role " + config::inQuotes(role.text) + " is for " +
                                  std::string(nameOf(other.device)) + " devices in " +
                                  config::inQuotes(name) + "; give this one another name");
    return;
  }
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
  builder.device = builtDeviceOf(spec["device"]);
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
    checkRoleHasOneDevice(role, builder, lowering);
    builder.recipe.push_back(stageOf(*item, builder.device, lowering.errors));
  }
  if (!builder.name.empty()) lowering.site.builders[document.name().text] = std::move(builder);
}

}  // namespace rackform::kinds
