#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "engine/base/digest.hpp"
#include "engine/base/text.hpp"
#include "engine/contract/provider.hpp"
#include "providers/node/host_state.hpp"

namespace rackform::node {
namespace {

using on_host::Arguments;

constexpr const char* kUptimeFile = "/proc/uptime";
constexpr const char* kSystemNameFile = "/etc/os-release";

Arguments systemFilesOf(const ManagedNode& node) {
  std::set<std::string> paths{kUptimeFile};
  const NodeSettings* settings = node.settings;
  if (settings == nullptr) return {paths.begin(), paths.end()};
  paths.insert({kSystemNameFile, kernel::kCommandLine, on_host::kGrubDropIn,
                on_host::kModprobeDropIn, on_host::kSysctlDropIn, on_host::kBootedGrub,
                on_host::kBootedModprobe, marks::kStaleGrub, marks::kStaleInitramfs});
  if (settings->driver) paths.insert({kernel::kDriverVersion, marks::kNewDriver});
  if (!settings->mounts.empty()) {
    paths.insert({kernel::kMounts, on_host::kFstab, on_host::kStatelessFstab});
  }
  for (const auto& [option, value] : settings->moduleOptions) {
    paths.insert({kernel::optionFile(option), kernel::moduleStateFile(option)});
    if (option.starts_with("nvidia.")) paths.insert(kernel::kDriverOptions);
  }
  for (const auto& [key, value] : settings->sysctls) paths.insert(kernel::sysctlFile(key));
  for (const auto& unit : settings->units) paths.insert(marks::kRestart + unit.name);
  return {paths.begin(), paths.end()};
}

std::string foreignSystemIn(const std::string& release) {
  std::string name = "a system with no /etc/os-release";
  for (std::string line : split(release, '\n')) {
    std::erase_if(line, [](char c) { return c == '"' || c == '\''; });
    const std::string value = line.substr(line.find('=') + 1);
    if (line.starts_with("PRETTY_NAME=")) name = printable(value, 100);
    if (!line.starts_with("ID=") && !line.starts_with("ID_LIKE=")) continue;
    for (const auto& id : wordsIn(value)) {
      if (id == "debian" || id == "ubuntu") return "";
    }
  }
  return name;
}

/// These programs exit with 1 when some of what they are asked about is not there.
std::vector<std::string> linesFrom(const ManagedNode& node, Shell& shell, Arguments command,
                                   const Arguments& subjects, int worstCode = 1) {
  if (subjects.empty()) return {};
  command.insert(command.end(), subjects.begin(), subjects.end());
  const process::Result result = node.read(shell, command);
  if (result.code > worstCode) throw Unreachable(describeFailure(command.front(), result), {});
  return split(result.output, '\n');
}

void readPackageStates(const ManagedNode& node, Shell& shell, HostState& state) {
  Arguments names;
  names.reserve(node.settings->packages.size() + 1);
  for (const auto& package : node.settings->packages) names.push_back(package.name);
  if (node.settings->driver) names.push_back(node.settings->driver->name);
  const Arguments query{"dpkg-query", "-W", "-f", R"(${Package} ${db:Status-Status} ${Version}\n)"};
  for (const auto& line : linesFrom(node, shell, query, names)) {
    const auto words = wordsIn(line);
    if (words.size() != 3 || words[1] == "not-installed" || words[1] == "config-files") continue;
    state.packages[words[0]] = {words[2],
                                words[1] == "installed" || words[1].starts_with("triggers-")};
  }
}

void readFileStates(const ManagedNode& node, Shell& shell, Secrets& secrets, HostState& state) {
  auto files = on_host::filesOf(node.site, node.device);
  if (node.rails) std::ranges::move(node.rails->files(), std::back_inserter(files));
  Arguments paths;
  paths.reserve(files.size());
  for (const auto& file : files) paths.push_back(file.path);
  const auto declaredIn = [&](const std::string& line) {
    const auto path = line.substr(std::min(line.find('/'), line.size()));
    return std::ranges::find(files, path, &NodeSettings::File::path);
  };

  Arguments regular;  // Reading anything else might never end.
  for (const auto& line : linesFrom(node, shell, {"stat", "-c", "%f %u %g %U %G %n"}, paths)) {
    const auto words = wordsIn(line);
    const auto file = declaredIn(line);
    if (words.size() < 6 || file == files.end()) continue;
    const auto bits = std::strtoul(words[0].c_str(), nullptr, 16);
    const auto owner = split(file->owner, ':');
    using enum HostState::File::Type;
    state.files[file->path] = {.type = S_ISREG(bits) ? Regular : (S_ISDIR(bits) ? Folder : Other),
                               .mode = fmt::format("{:04o}", bits & 07777U),
                               .owner = (owner[0] == words[1] ? words[1] : words[3]) + ":" +
                                        (owner[1] == words[2] ? words[2] : words[4])};
    if (S_ISREG(bits)) regular.push_back(file->path);
  }
  for (const auto& line : linesFrom(node, shell, {"sha256sum"}, regular)) {
    const auto file = declaredIn(line);
    if (file == files.end()) continue;
    state.files[file->path].sameContent = line.starts_with(sha256(contentOf(*file, secrets)));
  }
}

void readUnitStates(const ManagedNode& node, Shell& shell, HostState& state) {
  Arguments names;
  if (node.rails) names.emplace_back(on_host::kRailsUnit);
  if (node.settings != nullptr) {
    for (const auto& unit : node.settings->units) names.push_back(unit.name);
  }
  static const std::set<std::string> kStartsAtBoot{"enabled", "static", "alias", "indirect",
                                                   "generated"};
  // The answers come in the order of the names, and an alias answers under another name.
  std::size_t at = 0;
  std::set<std::string> seen;
  const Arguments show{"systemctl", "show", "--property=LoadState,ActiveState,UnitFileState"};
  for (const auto& line : linesFrom(node, shell, show, names, 0)) {
    if (line.empty() && !seen.empty()) {
      ++at;
      seen.clear();
    }
    const auto equals = line.find("State=");
    if (equals == std::string::npos || at >= names.size()) continue;
    const std::string key = line.substr(0, equals);
    const std::string value = line.substr(line.find('=') + 1);
    seen.insert(key);
    HostState::Unit& unit = state.units[names[at]];
    if (key == "Load") unit.installed = value != "not-found";
    if (key == "Active") unit.activity = printable(value, 30);
    if (key == "UnitFile") {
      unit.masked = value == "masked";
      unit.enabled = kStartsAtBoot.contains(value);
    }
  }
  if (state.units.size() != names.size()) {
    throw Unreachable("systemctl did not describe every unit; is systemd running?", {});
  }
}

/// The host's copy of the program is run only if it is this release's.
void readRailsState(const ManagedNode& node, Shell& shell, HostState& state) {
  for (const auto& file : node.rails->files()) {
    if (!state.files.contains(file.path) || !state.files.at(file.path).sameContent) return;
  }
  const process::Result result = node.read(shell, on_host::railsCommand("check"));
  state.railsDiffer = printable(result.output.substr(0, result.output.find('\n')), 200);
  if (result.code != 0 && state.railsDiffer.empty())
    state.railsDiffer = describeFailure("rails.py", result);
}

}  // namespace

/// As in sysctl.conf, a '/' in a key stands for a '.' in the path.
std::string kernel::sysctlFile(const std::string& key) {
  std::string path = key;
  for (char& c : path) c = c == '.' ? '/' : (c == '/' ? '.' : c);
  return "/proc/sys/" + path;
}

std::string kernel::optionFile(const std::string& option) {
  const auto dot = option.find('.');
  return "/sys/module/" + option.substr(0, dot) + "/parameters/" + option.substr(dot + 1);
}

std::string kernel::moduleStateFile(const std::string& option) {
  return "/sys/module/" + option.substr(0, option.find('.')) + "/initstate";
}

std::string HostState::text(const std::string& path) const {
  const auto found = texts.find(path);
  return found == texts.end() ? "" : found->second;
}

std::vector<std::string> wordsIn(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  std::vector<std::string> words;
  for (auto at = text.find_first_not_of(kSpace); at != std::string_view::npos;) {
    const auto end = text.find_first_of(kSpace, at);
    words.emplace_back(text.substr(at, end - at));
    at = text.find_first_not_of(kSpace, end);
  }
  return words;
}

std::string contentOf(const NodeSettings::File& file, Secrets& secrets) {
  if (!file.secret) return file.content;
  // A secret comes without its last newline, and OpenSSH for one refuses a key like that.
  std::string value = secrets.reveal(*file.secret);
  const bool text = std::ranges::none_of(
      value, [](unsigned char c) { return c < ' ' && c != '\n' && c != '\r' && c != '\t'; });
  return text && value.find('\n') != std::string::npos ? value + '\n' : value;
}

HostState readSystem(const ManagedNode& node, Shell& shell) {
  Arguments command{"grep", "-asHZ", "^"};
  std::ranges::copy(systemFilesOf(node), std::back_inserter(command));
  const process::Result result = node.read(shell, command);
  HostState state;
  for (const auto& line : split(result.output, '\n')) {
    const auto end = line.find('\0');
    if (end != std::string::npos) state.texts[line.substr(0, end)] += line.substr(end + 1) + '\n';
  }
  if (!state.has(kUptimeFile)) {
    if (node.root) throw Unreachable(describeFailure("grep", result), {});
    throw Unreachable("its account must be root, or have sudo with no password: " +
                          describeFailure("sudo -n", result),
                      {.transient = false, .remedy = Remedy::Explain});
  }
  state.uptime = std::chrono::seconds(std::strtol(state.text(kUptimeFile).c_str(), nullptr, 10));
  if (node.settings != nullptr) state.system = foreignSystemIn(state.text(kSystemNameFile));
  return state;
}

void readSettings(const ManagedNode& node, Shell& shell, Secrets& secrets, HostState& state) {
  if ((node.settings == nullptr && !node.rails) || !state.system.empty()) return;
  if (node.settings != nullptr) readPackageStates(node, shell, state);
  readFileStates(node, shell, secrets, state);
  readUnitStates(node, shell, state);
  if (node.rails) readRailsState(node, shell, state);
}

}  // namespace rackform::node
