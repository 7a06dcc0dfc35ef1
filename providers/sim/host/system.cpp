#include "providers/sim/host/system.hpp"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <algorithm>

#include "engine/base/digest.hpp"
#include "engine/base/text.hpp"
#include "providers/sim/stored.hpp"

namespace rackform::sim {

BOOST_DESCRIBE_STRUCT(HostFile, (), (sha256, content, mode, owner))
BOOST_DESCRIBE_STRUCT(HostUnit, (), (enabled, masked, active))
BOOST_DESCRIBE_STRUCT(AdapterFlash, (), (running, flashed, burning, burnEnd))
BOOST_DESCRIBE_STRUCT(SystemState, (),
                      (files, packages, units, ownArguments, grubArguments, initramfsOptions,
                       diskDriver, boots, bootArguments, options, driver, sysctls, mounts, adapters,
                       jobEnd, lostJobEnd))

namespace {

constexpr int kSystemFormat = 1;
constexpr std::size_t kLargestSystemFile = std::size_t{64} << 20U;
constexpr const char* kDeclaredRails = "/etc/rackform/rails.json";
constexpr const char* kLiveRails = "/run/rackform/rails.json";
constexpr const char* kFactoryArguments =
    "iommu.passthrough=1 init_on_alloc=0 numa_balancing=disable";

bool isReadByHost(const std::string& path) {
  static const Words prefixes{"/etc/default/grub.d/", "/etc/modprobe.d/", "/etc/sysctl.d/",
                              "/etc/fstab",           "/run/rackform/",   "/var/lib/rackform/",
                              "/etc/nvidia-imex/",    "/etc/rackform/"};
  return std::ranges::any_of(prefixes,
                             [&](const auto& prefix) { return path.starts_with(prefix); });
}

std::string fromBase64(std::string_view text) {
  std::string bytes(text.size(), '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                   reinterpret_cast<const unsigned char*>(text.data()),
                                   static_cast<int>(text.size()));
  bytes.resize(static_cast<std::size_t>(std::max<long>(0, size - std::ranges::count(text, '='))));
  return bytes;
}

}  // namespace

Words bareCommand(Words words) {
  if (words.size() > 2 && words[0] == "sudo" && words[1] == "-n") {
    words.erase(words.begin(), words.begin() + 2);
  }
  if (words.empty() || words[0] != "env") return words;
  return {std::find_if(words.begin() + 1, words.end(),
                       [](const auto& word) { return word.find('=') == std::string::npos; }),
          words.end()};
}

Words wordsOfLine(const std::string& line) {
  Words words = split(line, ' ');
  std::erase(words, "");
  return words;
}

void System::catchUp() {
  const bool first = !std::exchange(loaded_, true);
  if (first) stored_ = std::filesystem::exists(file_);
  if (first && stored_) {
    const json::value stored =
        json::parse(readFile(file_, kLargestSystemFile), {}, {.allow_invalid_utf8 = true});
    if (JsonView(stored)["format"].integer() != kSystemFormat) {
      throw Error(file_.string() + " is of another format");
    }
    fromStored(stored.at("system"), state_);
  }
  catchUpAdapters();
  if (state_.boots == machine_.boots()) return;
  if (machine_.state().host.bootStart < state_.jobEnd) {
    machine_.violation("a boot while the host was being changed");
    state_.lostJobEnd = std::exchange(state_.jobEnd, {});
  }
  boot();
  if (stored_) save();
}

void System::save() {
  if (!std::exchange(stored_, true)) std::filesystem::create_directories(file_.parent_path());
  replaceFile(file_, json::serialize(
                         json::object{{"format", kSystemFormat}, {"system", toStored(state_)}}));
}

void System::boot() {
  state_.boots = machine_.boots();
  std::erase_if(state_.files, [](const auto& file) { return file.first.starts_with("/run/"); });
  state_.bootArguments =
      trimmed(state_.ownArguments.value_or(kFactoryArguments) + " " + state_.grubArguments);
  state_.options = state_.initramfsOptions;
  for (const auto& argument : wordsOfLine(state_.bootArguments)) {
    const auto equals = argument.find('=');
    if (equals == std::string::npos || argument.find('.') > equals) continue;
    state_.options[argument.substr(0, equals)] = argument.substr(equals + 1);
  }
  state_.driver = state_.diskDriver;
  state_.sysctls.clear();
  for (const auto& [path, file] : state_.files) {
    if (path.starts_with("/etc/sysctl.d/")) setSysctls(path);
  }
  state_.mounts.clear();
  for (const auto& line : split(textOf("/etc/fstab"), '\n')) {
    const Words words = wordsOfLine(line);
    if (words.size() >= 4) mount({"mount", "-t", words[2], "-o", words[3], words[0], words[1]});
  }
  for (auto& [name, unit] : state_.units) unit.active = unit.enabled && !unit.masked;
  if (state_.units.contains(kRailsUnit) && state_.units.at(kRailsUnit).active) setRails();
}

void System::setRails() {
  writeFile(kLiveRails, textOf(kDeclaredRails), 0644, "root:root");
}

void System::install(const std::string& kernelArguments, std::string_view cloudConfig) {
  catchUp();
  state_ = {.ownArguments = kernelArguments, .adapters = std::move(state_.adapters)};
  boot();
  json::error_code malformed;
  const json::value parsed =
      json::parse(cloudConfig.substr(std::min(cloudConfig.find('{'), cloudConfig.size())),
                  malformed, {}, {.allow_invalid_utf8 = true});
  for (const JsonView file : JsonView(parsed)["write_files"].items()) {
    const auto encoding = file["encoding"].view();
    const auto content = file["content"].view();
    const std::string mode = file["permissions"].exists() ? file["permissions"].text() : "0644";
    writeFile(
        file["path"].text(),
        encoding == "b64" || encoding == "base64" ? fromBase64(content) : std::string(content),
        static_cast<int>(std::strtol(mode.c_str(), nullptr, 8)),
        file["owner"].exists() ? file["owner"].text() : "root:root");
  }
  for (const JsonView command : JsonView(parsed)["runcmd"].items()) {
    try {
      change(command.texts());
    } catch (const Error&) {
      // cloud-init goes on with the next.
    }
  }
  save();
}

void System::writeFile(const std::string& path, std::string_view content, int mode,
                       std::string owner) {
  state_.files[path] = {sha256(content), isReadByHost(path) ? std::string(content) : "", mode,
                        std::move(owner)};
}

std::string System::textOf(const std::string& path) const {
  const auto found = state_.files.find(path);
  return found == state_.files.end() ? "" : found->second.content;
}

std::optional<std::string> System::read(const std::string& path) const {
  if (state_.files.contains(path)) {
    std::string text = textOf(path);
    if (text.ends_with('\n')) text.pop_back();
    return text;
  }
  if (path == "/proc/cmdline") {
    return fmt::format("BOOT_IMAGE=/boot/vmlinuz-{} ro {}", kKernelRelease, state_.bootArguments);
  }
  if (path == "/proc/uptime") {
    const auto up = machine_.now() - machine_.state().host.bootStart - kFirmwareTime;
    return fmt::format("{:.2f} 0.00", std::chrono::duration<double>(up).count());
  }
  if (path == "/proc/self/mounts") {
    std::string table = "/dev/nvme0n1p2 / ext4 rw,relatime 0 0";
    for (const auto& [point, line] : state_.mounts) table += '\n' + line;
    return table;
  }
  if (path == "/proc/driver/nvidia/params") {
    Variables shown{{"RmProfilingAdminOnly", "1"}, {"CreateImexChannel0", "0"}};
    for (const auto& [option, value] : state_.options) {
      if (option.starts_with("nvidia.NVreg_")) shown[option.substr(option.find('_') + 1)] = value;
    }
    Words lines;
    lines.reserve(shown.size());
    for (const auto& [name, value] : shown) lines.push_back(name + ": " + value);
    return joined(lines, "\n");
  }
  if (path == "/sys/module/nvidia/version") return state_.driver;
  // Every parameter and module that a site may name is taken to exist.
  if (path.starts_with("/proc/sys/")) {
    return state_.sysctls.contains(path) ? state_.sysctls.at(path) : "1";
  }
  const Words parts = split(path, '/');
  if (path.starts_with("/sys/module/") && parts.back() == "initstate") return "live";
  if (path.starts_with("/sys/module/") && parts.size() == 6 && parts[3] != "nvidia") {
    const auto option = state_.options.find(parts[3] + "." + parts[5]);
    if (option != state_.options.end()) return option->second;
  }
  if (path.starts_with("/sys/class/infiniband/") && parts.back() == "fw_ver") {
    const auto all = adapters();
    const auto index = std::strtoul(parts[4].c_str() + parts[4].find('_') + 1, nullptr, 10);
    if (!all.empty()) return flashOf(all[index % all.size()]).running;
  }
  return std::nullopt;
}

std::optional<Completed> System::query(const Words& words) const {
  const std::string& program = words.front();
  if (program == "lspci") return listAdapters();
  if (program == "flint") return queryAdapter(words);
  if (program == "pgrep") return Completed{1};
  if (words.size() == 4 && words[2].ends_with("/rails.py") && words[3] == "check")
    return Completed{0,
                     textOf(kLiveRails) == textOf(kDeclaredRails) ? "" : "its ports are unset\n"};
  const auto after = [&](std::size_t count) {
    return std::span(words).subspan(std::min(count, words.size()));
  };
  Completed result;
  if (program == "stat" || program == "sha256sum") {
    for (const auto& path : after(program == "stat" ? 3 : 1)) {
      const auto found = state_.files.find(path);
      if (found == state_.files.end()) {
        result.status = 1;
        result.errors += fmt::format("{}: {}: No such file or directory\n", program, path);
      } else if (const HostFile& file = found->second; program == "stat") {
        const Words owner = split(file.owner, ':');
        result.output += fmt::format("{0:x} {1} {2} {1} {2} {3}\n", 0100000 | file.mode,
                                     owner.front(), owner.back(), path);
      } else {
        result.output += file.sha256 + "  " + path + '\n';
      }
    }
  } else if (program == "dpkg-query") {
    for (const auto& name : after(4)) {
      const auto found = state_.packages.find(name);
      if (found == state_.packages.end()) result.status = 1;
      if (found != state_.packages.end())
        result.output += name + " installed " + found->second + '\n';
    }
  } else if (program == "systemctl" && words.size() > 1 && words[1] == "show") {
    for (const auto& name : after(3)) {
      const HostUnit unit = state_.units.contains(name) ? state_.units.at(name) : HostUnit();
      result.output += fmt::format(
          "{}LoadState={}\nActiveState={}\nUnitFileState={}\n", result.output.empty() ? "" : "\n",
          unit.masked ? "masked" : "loaded", unit.active ? "active" : "inactive",
          unit.masked ? "masked" : (unit.enabled ? "enabled" : "disabled"));
    }
  } else {
    return std::nullopt;
  }
  return result;
}

}  // namespace rackform::sim
