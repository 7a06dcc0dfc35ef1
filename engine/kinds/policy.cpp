#include "engine/kinds/lowering.hpp"

namespace rackform::kinds {
namespace {

std::vector<int> wavesOf(const Node& list, config::Diagnostics& errors) {
  std::vector<int> waves;
  for (std::size_t at = 0; at < list.items.size(); ++at) {
    const Node& wave = *list.items[at];
    const bool all = wave.text == "all";
    if (all && at + 1 < list.items.size()) errors.add(wave, "'all' must be the last wave");
    waves.push_back(all ? 0 : integerOf(wave).value_or(1));
  }
  return waves;
}

RolloutPolicy rolloutOf(const Node& spec, config::Diagnostics& errors) {
  RolloutPolicy rollout;
  const auto take = [](auto& field, const auto& value) { field = value.value_or(field); };
  take(rollout.canary, integerOf(spec["canary"]));
  if (spec["waves"].isList()) rollout.waveRacks = wavesOf(spec["waves"], errors);
  take(rollout.failureLimit, integerOf(spec["failureLimit"]));
  rollout.budgetTrays = integerOf(spec["budget"]["trays"]);
  rollout.budgetRacks = integerOf(spec["budget"]["racks"]);
  take(rollout.powerOnBatch, integerOf(spec["powerOn"]["batch"]));
  take(rollout.powerOnInterval, durationOf(spec["powerOn"]["interval"]));
  take(rollout.parallelUploads, integerOf(spec["upload"]["parallel"]));
  take(rollout.uploadBytesPerSecond, bytesPerSecondOf(spec["upload"]["bandwidth"]));
  if (rollout.uploadBytesPerSecond == 0) {
    errors.add(spec["upload"]["bandwidth"], "'bandwidth' must be more than zero");
  }
  return rollout;
}

}  // namespace

void lowerPolicy(const Document& document, Lowering& lowering) {
  const auto* rollout = document.spec().find("rollout");
  if (rollout == nullptr) return;
  if (lowering.rolloutKey != nullptr) {
    lowering.errors.add(*rollout->key, "only one Policy may have 'rollout'; the other is at " +
                                           lowering.rolloutKey->place.position().text());
  } else {
    lowering.rolloutKey = rollout->key.get();
  }
  lowering.site.rollout = rolloutOf(*rollout->value, lowering.errors);
}

}  // namespace rackform::kinds
