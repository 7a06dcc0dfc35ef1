#include "providers/node/work.hpp"

namespace rackform::node {

Work railsWork(const ManagedNode& node, const HostState& state) {
  Work work;
  if (!node.rails) return work;
  std::string from = state.railsDiffer;
  bool touchesPorts = !from.empty();
  const auto files = node.rails->files();
  for (const auto& file : files) {
    const auto seen = state.files.find(file.path);
    if (seen != state.files.end() && seen->second.sameContent) continue;
    work.write(file);
    if (&file == &files.front()) {
      from = seen == state.files.end() ? "unset" : "other addresses or MTU";
      touchesPorts = true;
    } else if (from.empty()) {
      from = "another " + file.path;
    }
  }
  const auto found = state.units.find(on_host::kRailsUnit);
  const HostState::Unit unit = found == state.units.end() ? HostState::Unit() : found->second;
  const bool active = unit.activity == "active";
  if (from.empty() && !(active && unit.enabled)) from = "not set at boot";
  if (from.empty()) return work;

  work.fields.push_back(
      {"rails", state.assumed ? std::nullopt : std::optional(from), node.rails->summary});
  if (active && touchesPorts) work.disturbing.insert("rails");
  if (!active) work.newcomers.insert("rails");  // A boot may yet start the unit.
  if (unit.masked) work.obstacle = std::string(on_host::kRailsUnit) + " is masked on the host";
  // Directly, so that a refusal is in the job's log and no boot repeats it.
  work.run(on_host::railsCommand("apply"), std::chrono::seconds(8));
  work.run({"systemctl", "daemon-reload"});
  work.run({"systemctl", "enable", on_host::kRailsUnit});
  work.run({"systemctl", "start", on_host::kRailsUnit}, std::chrono::seconds(4));
  return work;
}

}  // namespace rackform::node
