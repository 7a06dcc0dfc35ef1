#include "providers/cumulus/diff_switch.hpp"

#include <fmt/format.h>

#include "engine/base/text.hpp"

namespace rackform::cumulus {
namespace {

using namespace std::chrono_literals;

Step switchStep(const std::string& device, const char* verb, std::string summary,
                Duration estimate) {
  return {.id = device + "/" + verb,
          .owner = kProviderName,
          .verb = verb,
          .summary = std::move(summary),
          .targets = {device},
          .estimate = estimate};
}

Change leftoverChange(const std::string& device, const std::string& revision) {
  Step settle = settleStep(device, {{argument::kLeftover, "true"}}, "");
  settle.id += "-earlier";
  settle.summary = "end the revision that an earlier run left open";
  return {.key = "earlier-revision",
          .fields = {{"revision", printable(revision, 80) + " open", "ended"}},
          .write = std::move(settle)};
}

Change configChange(const ManagedSwitch& managed, const SwitchState& state) {
  Values arguments;
  if (!state.idle) arguments[argument::kInUse] = "true";
  Change change{.key = "config",
                .fields = state.fields,
                .write = proposeStep(managed.name, arguments, state.editDigest),
                .verify = settleStep(managed.name, arguments, state.editDigest),
                .disturbs = !state.idle};
  if (state.idle) {
    change.fields = {{"config", state.assumed ? std::nullopt : std::optional("no ports"),
                      fmt::format("a {} with {}", nameOf(managed.own.tier),
                                  counted(managed.own.ports.size(), "port"))}};
    return change;
  }
  const auto& team = managed.fabric.teams.at(managed.own.team);
  change.write->claims = {{.pool = team.name, .capacity = team.atOnce, .span = Claim::Span::Visit}};
  return change;
}

}  // namespace

Step proposeStep(const std::string& device, const Values& arguments, const std::string& edit) {
  Step step =
      switchStep(device, verb::kPropose, "apply its configuration, with a timed rollback", 5s);
  step.arguments = arguments;
  step.expected[argument::kEdit] = edit;
  return step;
}

Step settleStep(const std::string& device, const Values& arguments, const std::string& edit) {
  Step step = switchStep(device, verb::kSettle, "confirm its configuration", 1min);
  step.arguments = arguments;
  step.expected[argument::kEdit] = edit;
  step.completes = true;
  return step;
}

Diff diffSwitch(const ManagedSwitch& managed, const SwitchState& state) {
  if (!state.ownRevision.empty())
    return {.changes = {leftoverChange(managed.name, state.ownRevision)}};
  if (!managed.fabric.configuresSwitches) return {};
  Diff diff{.notices = state.notices};
  if (!state.obstacle.empty()) diff.obstacle = {Outcome::Blocked, state.obstacle, Remedy::Explain};
  const bool differs = state.assumed || !state.editDigest.empty();
  if (differs) diff.changes.push_back(configChange(managed, state));
  if (differs && !state.idle) diff.notices.emplace_back("its traffic may pause while it reloads");
  if (differs && !state.idle && managed.own.tier != fabric::Tier::Leaf &&
      managed.fabric.teams.at(managed.own.team).members.size() == 1) {
    diff.notices.emplace_back("no other switch can take its traffic while it changes");
  }
  if (!differs && !state.unsaved) return diff;
  Change save{.key = "save",
              .write = switchStep(managed.name, verb::kSave, "save its configuration", 2s),
              .afterActive = {"config"}};
  save.write->completes = differs;
  if (!differs) save.fields = {{"config", "not saved", "saved"}};
  diff.changes.push_back(std::move(save));
  return diff;
}

}  // namespace rackform::cumulus
