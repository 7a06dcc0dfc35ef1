// BIOS attributes and the boot order: both are written as pending, and applied by the next boot.

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/text.hpp"
#include "providers/redfish/diff_machine.hpp"
#include "providers/redfish/make_steps.hpp"

namespace rackform::redfish {
namespace {

constexpr Duration kPendingWrite = std::chrono::seconds(3);

/// A host that stays off is not started for its settings: they apply whenever it next boots.
bool hostWillBoot(const Differ& differ) {
  return differ.finalPower() == Power::On ||
         std::ranges::any_of(differ.diff.changes, [](const Change& change) {
           return change.activation >= Activation::Reboot;
         });
}

/// Settings share the last power cycle of the firmware, so that new BIOS code cannot undo them.
void addHostChange(Differ& differ, Change change) {
  for (const auto& other : differ.diff.changes) {
    if (other.key.starts_with(kFirmwareKey) && other.activation >= Activation::Reboot) {
      change.afterWritten.push_back(other.key);
    }
  }
  change.afterWritten.emplace_back(kPowerUpKey);
  differ.diff.changes.push_back(std::move(change));
}

/// Plans the reboot that brings written settings into effect, unless it is already under way.
void activateByBoot(const Differ& differ, Change& change, Step verify) {
  if (!hostWillBoot(differ)) return;
  if (change.write || !differ.state.booting) change.activation = Activation::Reboot;
  change.verify = std::move(verify);
}

/// The declared value as the BIOS would spell it. Blocks the device if there is no such value.
std::optional<std::string> typedBiosValue(Differ& differ, const BiosState& bios,
                                          const std::string& name, const std::string& declared) {
  if (const auto unknown = bios.unknown.find(name); unknown != bios.unknown.end()) {
    differ.block(
        fmt::format("its BIOS has no readable attribute {}{}", name,
                    unknown->second.empty() ? "" : "; did you mean " + unknown->second + "?"));
    return std::nullopt;
  }
  const auto type = bios.current.at(name).type;
  auto typed = asBiosType(declared, type);
  if (!typed) {
    differ.block(fmt::format("its BIOS attribute {} takes {}, not '{}'", name,
                             type == BiosValue::Type::Boolean ? "true or false" : "a whole number",
                             declared));
  }
  return typed;
}

void noteForeignPending(Differ& differ, const BiosState& bios) {
  std::vector<std::string> names;
  for (const auto& [name, value] : bios.pending) {
    if (!differ.intent.bios.contains(name)) names.push_back(name + "=" + value);
  }
  if (names.empty()) return;
  differ.diff.notices.push_back(
      "its next boot also applies pending BIOS values that are not declared: " +
      printable(joined(names, ", "), 200));
}

void noteUnmatched(Differ& differ, const BootState& boot, const std::vector<std::string>& entries) {
  for (const auto& entry : entries) {
    if (isBootKind(entry) || boot.order.empty()) {
      differ.diff.notices.push_back("it has no boot option for '" + entry + "' yet");
      continue;
    }
    std::vector<std::string> options;
    options.reserve(boot.options.size());
    for (const auto& option : boot.options) options.push_back(option.reference + " " + option.name);
    differ.block(
        fmt::format("no boot option matches '{}'; give disk, pxe, http, shell, or one of: {}",
                    entry, joined(options, "; ")));
  }
}

}  // namespace

void diffBios(Differ& differ) {
  if (differ.intent.bios.empty()) return;
  const auto& bios = differ.state.bios;
  if (!bios && !differ.state.assumed) differ.block("it shows no BIOS settings");
  Step step = writeStep(differ.device, "bios", verb::kBios, "set the BIOS", kPendingWrite);
  Change change{.key = "bios"};
  bool unwritten = !bios;
  bool inactive = !bios;
  for (const auto& [name, declared] : differ.intent.bios) {
    step.arguments[kSet + name] = declared;
    if (!bios) {
      change.fields.push_back({"bios." + name, {}, declared});
      continue;
    }
    const auto wanted = typedBiosValue(differ, *bios, name, declared);
    if (!wanted) continue;
    const auto& current = bios->current.at(name).text;
    const auto& next = bios->pending.contains(name) ? bios->pending.at(name) : current;
    step.expected[kWas + name] = current;
    unwritten = unwritten || next != *wanted;
    inactive = inactive || current != *wanted;
    if (current == *wanted && next != *wanted) {
      change.fields.push_back({"bios." + name, next + " (pending)", *wanted});
    } else if (next != *wanted || (current != *wanted && hostWillBoot(differ))) {
      change.fields.push_back({"bios." + name, current, *wanted});
    }
  }
  if (bios) noteForeignPending(differ, *bios);
  if (inactive && !hostWillBoot(differ)) {
    differ.diff.notices.emplace_back("it stays off, so its BIOS settings wait for the next boot");
  }
  if (change.fields.empty()) return;
  if (unwritten) change.write = step;
  if (inactive)
    activateByBoot(differ, change, verifyStep(step, verb::kVerifyBios, "verify the BIOS"));
  addHostChange(differ, std::move(change));
}

void diffBootOrder(Differ& differ) {
  const auto& entries = differ.intent.bootOrder;
  if (entries.empty()) return;
  const auto& boot = differ.state.boot;
  if (!boot && !differ.state.assumed) differ.block("it shows no boot order");
  Step step =
      writeStep(differ.device, "boot-order", verb::kBootOrder, "set the boot order", kPendingWrite);
  step.arguments["entries"] = joined(entries, "\n");
  Change change{.key = "boot-order", .fields = {{"bootOrder", {}, joined(entries, ", ")}}};
  bool written = false;
  if (boot) {
    const auto wanted = arrangeBoot(*boot, entries);
    noteUnmatched(differ, *boot, wanted.unmatched);
    step.arguments["absent"] = joined(wanted.unmatched, "\n");
    if (wanted.order == boot->order) {
      const BootState pending{differ.state.pendingBootOrder, boot->options};
      if (arrangeBoot(pending, entries).order == pending.order) return;
      change.fields[0].from = joined(describeBoot(pending), ", ") + " (pending)";
      step.arguments["revert"] = "true";
      change.write = std::move(step);
      addHostChange(differ, std::move(change));
      return;
    }
    change.fields[0].from = joined(describeBoot(*boot), ", ");
    // A boot may add options, so the order is expected to stand only if none comes first.
    if (!differ.startsHost() || differ.keys(kFirmwareKey).empty()) {
      step.expected["order"] = joined(boot->order, " ");
    }
    written = differ.state.pendingBootOrder == wanted.order;
  }
  if (!hostWillBoot(differ)) {
    differ.diff.notices.emplace_back("it stays off, so its boot order waits for the next boot");
    if (written) return;
  }
  if (!written) change.write = step;
  activateByBoot(differ, change, verifyStep(step, verb::kVerifyBootOrder, "verify the boot order"));
  addHostChange(differ, std::move(change));
}

}  // namespace rackform::redfish
