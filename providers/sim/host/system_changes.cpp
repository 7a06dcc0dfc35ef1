#include <fmt/format.h>

#include <algorithm>

#include "engine/base/error.hpp"
#include "engine/base/text.hpp"
#include "providers/sim/host/system.hpp"

namespace rackform::sim {
namespace {

constexpr std::size_t kLargestStagedFile = std::size_t{16} << 20U;

bool isDriverPackage(const std::string& name) {
  static const Words prefixes{"nvidia-open",     "nvidia-driver", "nvidia-dkms",
                              "nvidia-headless", "nvidia-kernel", "cuda-drivers"};
  return std::ranges::any_of(prefixes,
                             [&](const auto& prefix) { return name.starts_with(prefix); });
}

std::string wordAfter(const Words& words, const char* flag) {
  const auto found = std::ranges::find(words, flag);
  return words.end() - found < 2 ? "" : *(found + 1);
}

int octalOf(const std::string& mode) {
  return static_cast<int>(std::strtol(mode.c_str(), nullptr, 8));
}

std::filesystem::path stagedFile(JsonView action, const std::filesystem::path& work) {
  return work / "files" / std::filesystem::path(action["from"].text()).filename();
}

}  // namespace

System::Configured System::configure(const std::filesystem::path& work) {
  // Its effects show at once, but for a burn's. It waits for any earlier run.
  state_.jobEnd = std::max(state_.jobEnd, machine_.now()) + std::chrono::seconds(2);
  Configured result;
  try {
    json::error_code malformed;
    const json::value order =
        json::parse(readFile(work / "actions.json", kLargestStagedFile), malformed);
    if (JsonView(order)["version"].integer() != 1) throw Error("actions.json is not of version 1");
    for (const JsonView action : JsonView(order)["actions"].items()) {
      const Words command = bareCommand(action["command"].texts());
      machine_.note("write",
                    {{"method", "SSH"},
                     {"action", action["do"].view()},
                     {"path", command.empty() ? action["path"].text() : joined(command, " ")}});
      try {
        state_.jobEnd += play(action, work);
      } catch (const Error&) {
        if (!action["mayFail"].boolean().value_or(false)) throw;
      }
    }
  } catch (const Error& error) {
    result = {1, std::string(error.what()) + '\n'};
  }
  result.end = state_.jobEnd;
  save();
  return result;
}

const char* System::stateOfJob(Time end) const {
  if (end == state_.lostJobEnd) return "lost";
  return machine_.now() < end ? "running" : "exited";
}

Duration System::play(JsonView action, const std::filesystem::path& work) {
  const std::string verb = action["do"].text();
  const std::string path = action["path"].text();
  if (verb == "run") return change(action["command"].texts());
  if (verb == "burn") return burn(action, stagedFile(action, work));
  if (verb == "delete") {
    state_.files.erase(path);
  } else if (verb == "fstab") {
    editFstab(path, action["line"].text());
  } else if (verb != "write") {
    throw Error("there is no action '" + verb + "'");
  } else if (!action["keep"].boolean().value_or(false) || !state_.files.contains(path)) {
    writeFile(path, readFile(stagedFile(action, work), kLargestStagedFile),
              octalOf(action["mode"].text()), action["owner"].text());
  }
  return {};
}

void System::editFstab(const std::string& path, const std::string& line) {
  const Words added = wordsOfLine(line);
  if (added.size() < 4) throw Error("that is no line of an fstab");
  std::string table;
  for (const auto& old : split(textOf(path), '\n')) {
    const Words words = wordsOfLine(old);
    if (words.size() > 1 && words[1] != added[1]) table += old + '\n';
  }
  writeFile(path, table + line + '\n', 0644, "root:root");
}

Duration System::change(const Words& command) {
  using std::chrono::seconds;
  const Words words = bareCommand(command);
  const std::string program = words.empty() ? "" : words.front();
  const auto eachLineIn = [&](const char* folder, const auto& consume) {
    for (const auto& [path, file] : state_.files) {
      if (path.starts_with(folder)) std::ranges::for_each(split(file.content, '\n'), consume);
    }
  };
  if (program == "apt-get") return aptGet(words);
  if (program == "update-grub") {
    state_.grubArguments.clear();
    eachLineIn("/etc/default/grub.d/", [&](const std::string& line) {
      const Words quoted = split(line, '"');
      if (!line.starts_with("GRUB_CMDLINE_LINUX") || quoted.size() < 2) return;
      for (const auto& word : wordsOfLine(quoted[1])) {
        if (!word.starts_with('$')) state_.grubArguments += " " + word;
      }
    });
    return seconds(9);
  }
  if (program == "update-initramfs") {
    state_.initramfsOptions.clear();
    eachLineIn("/etc/modprobe.d/", [&](const std::string& line) {
      const Words parts = wordsOfLine(line);
      for (std::size_t at = 2; at < parts.size() && parts[0] == "options"; ++at) {
        const auto equals = parts[at].find('=');
        state_.initramfsOptions[parts[1] + "." + parts[at].substr(0, equals)] =
            parts[at].substr(equals + 1);
      }
    });
    return seconds(38);
  }
  if (program == "systemctl") {
    systemctl(words);
  } else if (words.size() == 4 && words[2].ends_with("/rails.py") && words[3] == "apply") {
    setRails();
  } else if (program == "sysctl") {
    setSysctls(wordAfter(words, "-p"));
  } else if (program == "mount") {
    mount(words);
  } else if (program == "umount") {
    state_.mounts.erase(words.back());
  } else if (program == "modprobe") {
    if (words == Words{"modprobe", "nvidia"}) state_.driver = state_.diskDriver;
  } else if (program == "install" && words.size() > 2) {
    writeFile(words.back(), textOf(*(words.end() - 2)), octalOf(wordAfter(words, "-m")),
              wordAfter(words, "-o") + ":" + wordAfter(words, "-g"));
  } else if (program != "dpkg" && program != "mkdir") {
    throw Error("the host has no " + printable(program));
  }
  return program == "mkdir" ? seconds(0) : seconds(1);
}

/// Its repositories have every package, in every version.
Duration System::aptGet(const Words& words) {
  using std::chrono::seconds;
  const auto verb = std::ranges::find_if(words, [](const std::string& word) {
    return word == "update" || word == "install" || word == "remove";
  });
  if (verb == words.end()) throw Error("apt-get: these arguments are not simulated");
  if (*verb == "update") return seconds(14);
  if (machine_.has(Trap::PackageFails)) {
    throw Error(
        "E: Sub-process /usr/bin/dpkg returned an error code (1)\n"
        "apt-get exited with code 100");
  }
  Duration takes{0};
  for (const std::string& word : std::span(verb + 1, words.end())) {
    if (word.starts_with('-')) continue;
    if (*verb == "remove" || word.ends_with('-')) {
      state_.packages.erase(*verb == "remove" ? word : word.substr(0, word.size() - 1));
      takes += seconds(9);
      continue;
    }
    const auto equals = word.find('=');
    const std::string name = word.substr(0, equals);
    std::string version = equals == std::string::npos ? "1.0-1" : word.substr(equals + 1);
    if (version.ends_with('*')) version.back() = '1';
    if (std::exchange(state_.packages[name], version) == version) continue;
    takes += seconds(isDriverPackage(name) ? 175 : 9);
    if (!isDriverPackage(name) || equals == std::string::npos) continue;
    version.erase(0, version.find(':') + 1);
    state_.diskDriver = version.substr(0, version.rfind('-'));
  }
  return takes;
}

void System::systemctl(const Words& words) {
  if (words.size() < 3) return;  // daemon-reload
  const std::string& verb = *(words.end() - 2);
  HostUnit& unit = state_.units[words.back()];
  if (unit.masked && (verb == "start" || verb == "enable")) {
    throw Error("Unit " + words.back() + " is masked.\nsystemctl exited with code 1");
  }
  if (verb == "mask" || verb == "unmask") unit.masked = verb == "mask";
  if (verb == "start" || verb == "stop") unit.active = verb == "start";
  if (verb == "start" && words.back() == kRailsUnit) setRails();
  if (verb == "enable") unit.enabled = true;
  if (verb == "try-restart" && unit.active) machine_.note("unit-restart", {{"unit", words.back()}});
}

void System::setSysctls(const std::string& path) {
  for (const auto& line : split(textOf(path), '\n')) {
    const auto equals = line.find('=');
    if (line.starts_with('#') || equals == std::string::npos) continue;
    std::string key(trimmed(line.substr(0, equals)));
    for (char& c : key) c = c == '.' ? '/' : (c == '/' ? '.' : c);
    state_.sysctls["/proc/sys/" + key] = trimmed(line.substr(equals + 1));
  }
}

void System::mount(const Words& words) {
  if (words.size() < 3) throw Error("mount: these arguments are not simulated");
  const Words options = split(wordAfter(words, "-o"), ',');
  std::string& line = state_.mounts[words.back()];
  std::string type = wordAfter(words, "-t");
  if (type.empty()) type = line.empty() ? "auto" : wordsOfLine(line).at(2);
  line = fmt::format("{} {} {} {} 0 0", *(words.end() - 2), words.back(),
                     type == "nfs" ? "nfs4" : type,
                     std::ranges::count(options, "ro") > 0 ? "ro" : "rw");
}

}  // namespace rackform::sim
