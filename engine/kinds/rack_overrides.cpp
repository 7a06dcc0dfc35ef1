#include "engine/kinds/rack_overrides.hpp"

#include <algorithm>

#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "engine/kinds/layers.hpp"

namespace rackform::kinds {
namespace {

bool isAmong(const std::string& key, std::initializer_list<std::string_view> keys) {
  return std::ranges::find(keys, key) != keys.end();
}

/// Why an override of a rack (no `group`) or of a tray cannot set `key`; empty if it can.
std::string misfitOf(const std::string& key, const RackGroup* group) {
  if (isAmong(key, {"labels", "lifecycle", "bmcAccess"})) return "";
  const bool isGroup = std::ranges::any_of(kRackGroups, [&](auto kind) { return key == kind.key; });
  if (group == nullptr) {
    if (isGroup || isAmong(key, {"sshAccess", "cooling"})) return "";
    if (isAmong(key, {"serial", "bmcMac", "hostMac"})) return "a rack; name one of its devices";
    if (key == "hostAccess") return "a rack; put it under 'switches'";
    return key == "bmc" ? "a rack; put it under a group" : "a rack; put it under 'compute'";
  }
  if (isGroup) return "a tray; give its fields directly";
  if (key == "cooling") return "not a rack";
  return misfitOn(group->role, key);
}

}  // namespace

std::string misfitOn(Role role, const std::string& key) {
  if (isAmong(key, {"lifecycle", "bmc", "bmcAccess", "firmware", "builder", "serial", "bmcMac",
                    "imported"})) {
    return "";
  }
  if (key == "hostAccess") return role == Role::Switch ? "" : "not a switch tray";
  if (role == Role::Compute) return "";
  if (key == "power") return role == Role::Dpu ? "a DPU, which its tray powers" : "";
  if (isAmong(key, {"host", "hostMac", "powerOffOnLeak"})) {
    return role == Role::Switch ? "" : "not a compute or switch tray";
  }
  return "not a compute tray";
}

Fields readGroupLayer(const Node& holder, const RackGroup& group, Lowering& lowering) {
  Fields fields = readLayer(holder[group.key], lowering);
  fields.set(Fields::kGroup, holder.find(group.key));
  return fields;
}

RackOverrides::RackOverrides(const Node& overrides, Lowering& lowering)
    : lowering_(lowering), complete_(!overrides.isInvalid()) {
  for (const auto& entry : overrides.entries) {
    const Node& body = *entry.value;
    if (body.isInvalid()) complete_ = false;
    Override parsed{.entry = &entry, .own = readLayer(body, lowering)};
    for (const auto& group : kRackGroups) {
      if (body.find(group.key) == nullptr) continue;
      parsed.groups[group.role] = parsed.own.under(readGroupLayer(body, group, lowering));
    }
    addTargets(*entry.key, overrides_.size());
    overrides_.push_back(std::move(parsed));
  }
}

void RackOverrides::addTargets(const Node& key, std::size_t index) {
  auto patterns = splitPatterns(key.text);
  if (patterns.empty()) patterns.emplace_back();
  for (const auto& pattern : patterns) {
    const auto names = lowering_.fleet.expand(pattern, key);
    if (names.empty()) complete_ = false;
    for (const auto& name : names) {
      auto& matches = unmatched_[name];
      if (matches.empty() || matches.back() != index) matches.push_back(index);
    }
  }
}

bool RackOverrides::checkFieldsFit(const Node& body, const std::string& target,
                                   const RackGroup* group) const {
  bool fit = true;
  for (const auto& [key, value] : body.entries) {
    const auto misfit = misfitOf(key->text, group);
    if (misfit.empty()) continue;
    fit = false;
    if (value->isInvalid()) continue;
    lowering_.errors.addOnce(
        *key, joined({config::inQuotes(key->text), "does not apply:", target, "is", misfit}, " "));
  }
  return fit;
}

RackOverrides::Matches RackOverrides::match(const std::string& target, const RackGroup* group) {
  if (unmatched_.empty()) return {};
  targets_.push_back(target);
  const auto found = unmatched_.extract(target);
  if (found.empty()) return {};
  Matches fitting;
  for (const auto index : found.mapped()) {
    ++overrides_[index].matched;
    if (checkFieldsFit(*overrides_[index].entry->value, target, group)) {
      fitting.push_back(index);
    } else {
      complete_ = false;
    }
  }
  return fitting;
}

Fields RackOverrides::layer(const Matches& matches, const std::string& target,
                            const RackGroup* group) const {
  Fields combined;
  for (const auto index : matches) {
    const auto& matched = overrides_[index];
    const bool hasGroup = group != nullptr && matched.groups.contains(group->role);
    combined.combine(hasGroup ? matched.groups.at(group->role) : matched.own, target,
                     lowering_.errors);
  }
  return combined;
}

void RackOverrides::reportUnmatched() const {
  std::map<std::size_t, std::vector<std::string>> namesByOverride;
  for (const auto& [name, matches] : unmatched_) {
    for (const auto index : matches) namesByOverride[index].push_back(name);
  }
  std::size_t guessesLeft = 20;  // Each one compares a name with every tray's.
  for (const auto& [index, names] : namesByOverride) {
    const Node& key = *overrides_[index].entry->key;
    if (overrides_[index].matched != 0) {
      lowering_.warnings.add(key, "this override also names " +
                                      printable(joined(foldNames(names), ", "), 120) +
                                      ", which its document does not have");
      continue;
    }
    std::string message = config::inQuotes(key.text) + " matches no rack or tray of this document";
    if (guessesLeft > 0) {
      --guessesLeft;
      message += config::suggestion(key.text, targets_);
    }
    lowering_.errors.addOnce(key, std::move(message));
  }
}

}  // namespace rackform::kinds
