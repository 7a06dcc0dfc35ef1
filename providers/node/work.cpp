#include "providers/node/work.hpp"

#include <algorithm>

#include "engine/base/text.hpp"

namespace rackform::node {
namespace {

class SettingsComparer {
 public:
  SettingsComparer(const ManagedNode& node, const HostState& state)
      : node_(node),
        settings_(*node.settings),
        state_(state),
        files_(on_host::filesOf(node.site, node.device)) {}

  std::map<Part, Work> compare() && {
    compareFiles(Part::Sources);
    const auto before = in(Part::Packages).actions.size();
    comparePackages(node_, state_, in(Part::Packages), in(Part::Boot));
    installs_ = in(Part::Packages).actions.size() > before;
    compareFiles(Part::Files);
    compareBoot(node_, state_, in(Part::Boot));
    compareMounts(node_, state_, in(Part::Services));
    compareFiles(Part::Services);
    compareSysctls(in(Part::Services));
    for (const auto& unit : settings_.units) compareUnit(unit, in(Part::Services));
    std::erase_if(parts_, [](const auto& part) { return part.second.fields.empty(); });
    for (auto& [part, work] : parts_) {
      for (auto& field : work.fields) {
        field.from = state_.assumed ? std::nullopt : std::optional(printable(*field.from, 200));
      }
    }
    return std::move(parts_);
  }

 private:
  Work& in(Part part) {
    return parts_[node_.stateless && part != Part::Boot ? Part::Services : part];
  }

  HostState::Unit stateOf(const NodeSettings::Unit& unit) const {
    const auto found = state_.units.find(unit.name);
    return found == state_.units.end() ? HostState::Unit{.activity = "inactive"} : found->second;
  }

  static bool isUp(const HostState::Unit& unit) {
    return unit.activity != "inactive" && unit.activity != "failed";
  }

  Part partOf(const std::string& path) const {
    if (path.starts_with("/etc/apt/") || path.starts_with("/usr/share/keyrings/")) {
      return Part::Sources;
    }
    return on_host::liesUnderMount(settings_, path) ? Part::Services : Part::Files;
  }

  void compareFiles(Part part) {
    for (const auto& file : files_) {
      if (partOf(file.path) == part) compareFile(file, in(part));
    }
  }

  /// No digest is shown, since what the host has now may be a secret whatever the site says.
  void compareFile(const NodeSettings::File& file, Work& work) {
    using enum HostState::File::Type;
    const auto found = state_.files.find(file.path);
    const HostState::File* seen = found == state_.files.end() ? nullptr : &found->second;
    const bool sameContent = seen != nullptr && seen->sameContent;
    if (sameContent && seen->mode == file.mode && seen->owner == file.owner) return;

    FieldChange field{"files." + file.path, "absent", file.mode + " " + file.owner};
    if (seen != nullptr) field.from = seen->mode + " " + seen->owner;
    if (!sameContent) {
      if (seen != nullptr) field.from = seen->type == Regular ? "other content" : "not a file";
      field.to = (file.secret ? file.secret->describe() : counted(file.content.size(), "byte")) +
                 ", " + field.to;
    }
    if (seen != nullptr && seen->type == Folder) {
      work.obstacle = file.path + " is a folder on the host, and the settings make it a file";
    }
    work.fields.push_back(std::move(field));
    for (const auto& unit : settings_.units) {
      if (sameContent || std::ranges::count(unit.restartOn, file.path) == 0) continue;
      outdatedUnits_.insert(unit.name);
      if (isUp(stateOf(unit))) work.mark(marks::kRestart + unit.name);
    }
    work.write(file);
    if (file.path.starts_with("/etc/systemd/system/")) work.run({"systemctl", "daemon-reload"});
  }

  void compareSysctls(Work& work) const {
    const std::string dropIn = on_host::sysctlDropIn(settings_);
    const std::string written = state_.text(on_host::kSysctlDropIn);
    const auto before = work.fields.size();
    for (const auto& [key, value] : settings_.sysctls) {
      const std::string file = kernel::sysctlFile(key);
      const auto live = wordsIn(state_.text(file));
      const bool active = live == wordsIn(value);
      if (active && written.find("\n" + key + " = " + value + "\n") != std::string::npos) continue;
      const std::string from = state_.has(file) ? joined(live, " ") : "no such parameter";
      work.fields.push_back({"sysctls." + key, from + (active ? ", until a boot" : ""), value});
    }
    if (work.fields.size() == before) {
      if (written == dropIn) return;
      work.fields.push_back({"sysctls", "more than is declared", "as declared"});
    }
    if (written != dropIn) work.writeDropIn(on_host::kSysctlDropIn, dropIn);
    if (!dropIn.empty()) work.run({"sysctl", "-p", on_host::kSysctlDropIn});
  }

  /// systemctl's verbs, in order, that give a unit its state.
  static std::vector<std::string> verbsFor(const NodeSettings::Unit& unit,
                                           const HostState::Unit& seen) {
    using enum NodeSettings::Unit::State;
    std::vector<std::string> verbs;
    if (unit.state == Masked) {
      if (isUp(seen)) verbs.emplace_back("stop");
      if (!seen.masked) verbs.emplace_back("mask");
    } else if (unit.state != AsItIs) {
      if (seen.masked) verbs.emplace_back("unmask");
      if (!seen.enabled) verbs.emplace_back("enable");
      if (unit.state == Running && seen.activity != "active") verbs.emplace_back("start");
    }
    return verbs;
  }

  void compareUnit(const NodeSettings::Unit& unit, Work& work) {
    using enum NodeSettings::Unit::State;
    const HostState::Unit seen = stateOf(unit);
    const std::string name = "units." + unit.name;
    const std::string mark = marks::kRestart + unit.name;
    const bool outdated = outdatedUnits_.contains(unit.name) || state_.has(mark);
    const bool newcomer = !seen.installed && installs_;  // Its package may start it.
    const bool restarts = outdated && unit.state != Masked && (isUp(seen) || newcomer);
    auto verbs = verbsFor(unit, seen);
    if (restarts) verbs.insert(verbs.begin(), "try-restart");
    if (verbs.empty() && !state_.has(mark)) return;

    const char* setUp = seen.masked ? "masked" : (seen.enabled ? "enabled" : "disabled");
    std::vector<std::string> to;
    if (unit.state != AsItIs) {
      to.emplace_back(unit.state == Masked ? "masked"
                                           : (unit.state == Running ? "running" : "enabled"));
    }
    if (restarts && !newcomer) to.emplace_back("restarted");
    work.fields.push_back({name, seen.installed ? setUp + (", " + seen.activity) : "not installed",
                           to.empty() ? "with its new files" : joined(to, ", ")});
    if (isUp(seen) && (restarts || unit.state == Masked)) work.disturbing.insert(name);
    if (newcomer) work.newcomers.insert(name);
    if (!std::exchange(reloaded_, true)) work.run({"systemctl", "daemon-reload"});
    for (const auto& verb : verbs) {
      if (verb == "try-restart" && !isUp(seen)) continue;
      work.run({"systemctl", verb, unit.name}, std::chrono::seconds(2));
    }
    if (outdated) work.remove(mark);
  }

  const ManagedNode& node_;
  const NodeSettings& settings_;
  const HostState& state_;
  const std::vector<NodeSettings::File> files_;
  std::map<Part, Work> parts_;
  std::set<std::string> outdatedUnits_;
  bool installs_ = false;
  bool reloaded_ = false;
};

}  // namespace

void Work::write(NodeSettings::File file, bool unlessPresent) {
  actions.push_back(
      {.kind = Action::Kind::Write, .file = std::move(file), .optional = unlessPresent});
}

void Work::writeDropIn(const std::string& path, const std::string& content) {
  content.empty() ? remove(path) : write({.path = path, .content = content});
}

void Work::remove(const std::string& path) {
  actions.push_back({.kind = Action::Kind::Delete, .file = {.path = path}});
}

void Work::run(on_host::Arguments command, Duration takes, bool mayFail) {
  actions.push_back({.command = std::move(command), .optional = mayFail});
  estimate += takes;
}

std::map<Part, Work> settingsWork(const ManagedNode& node, const HostState& state) {
  std::map<Part, Work> parts;
  if (!state.system.empty()) return parts;
  if (node.settings != nullptr) parts = SettingsComparer(node, state).compare();
  if (Work rails = railsWork(node, state); !rails.fields.empty())
    parts[Part::Rails] = std::move(rails);
  return parts;
}

}  // namespace rackform::node
