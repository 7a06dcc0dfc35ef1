#include "providers/node/read_host.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "engine/base/digest.hpp"
#include "engine/base/text.hpp"
#include "engine/contract/provider.hpp"

namespace rackform::node {
namespace {

const std::string kRdmaDevices = "/sys/class/infiniband";
const std::string kOsRelease = "/etc/os-release";
const std::string kKernelRelease = "/proc/sys/kernel/osrelease";
const std::string kKernelArguments = "/proc/cmdline";
const std::string kDriverParameters = "/proc/driver/nvidia/params";

/// Boot loaders write these, and they may differ from one boot to the next.
constexpr std::array<std::string_view, 5> kPassingArguments{
    "BOOT_IMAGE=", "BOOTIF=", "initrd=", "ip=", "systemd.machine_id="};

using Lines = std::vector<std::string>;
using LinesByFile = std::map<std::string, Lines>;

Lines linesOf(std::string_view text) {
  Lines lines;
  for (const std::string& line : split(text, '\n')) {
    if (!trimmed(line).empty()) lines.emplace_back(trimmed(line));
  }
  return lines;
}

std::string shortDigest(const Lines& lines) {
  return lines.empty() ? "none" : sha256(joined(lines, "\n")).substr(0, 8);
}

std::string portFile(const std::string& device, std::string_view name) {
  return fmt::format("{}/{}/ports/1/{}", kRdmaDevices, device, name);
}

std::string firmwareFile(const std::string& device) {
  return fmt::format("{}/{}/fw_ver", kRdmaDevices, device);
}

Lines listRdmaDevices(Shell& shell) {
  const process::Result result = shell.run({{"ls", kRdmaDevices}});
  if (result.ending != process::Result::Ending::Exited) {
    throw Unreachable(describeFailure("ls", result), {});
  }
  Lines devices = result.succeeded() ? linesOf(result.output) : Lines();
  std::ranges::sort(devices);
  return devices;
}

LinesByFile readFiles(Shell& shell, const Lines& files) {
  Lines arguments{"grep", "-sH", "^"};
  arguments.insert(arguments.end(), files.begin(), files.end());
  const process::Result result = shell.run({arguments});
  LinesByFile found;
  for (const std::string& line : linesOf(result.output)) {
    const auto file = std::ranges::find_if(
        files, [&](const std::string& name) { return line.starts_with(name + ":"); });
    if (file != files.end()) found[*file].push_back(line.substr(file->size() + 1));
  }
  if (result.ending != process::Result::Ending::Exited || !found.contains(kKernelRelease)) {
    throw Unreachable("cannot read " + kKernelRelease + ": " + describeFailure("grep", result), {});
  }
  return found;
}

std::string describeImage(LinesByFile& files) {
  Lines parts;
  for (const std::string_view key : {"PRETTY_NAME=", "IMAGE_ID=", "IMAGE_VERSION=", "BUILD_ID="}) {
    for (const std::string& line : files[kOsRelease]) {
      if (!line.starts_with(key)) continue;
      parts.push_back(line.substr(key.size()));
      std::erase_if(parts.back(), [](char c) { return c == '"' || c == '\''; });
    }
  }
  parts.push_back("kernel " + files[kKernelRelease].front());
  return printable(joined(parts, ", "), 300);
}

std::string describeSettings(LinesByFile& files, const std::string& driver) {
  Lines arguments = split(joined(files[kKernelArguments], " "), ' ');
  std::erase_if(arguments, [](const std::string& argument) {
    return argument.empty() || std::ranges::any_of(kPassingArguments, [&](std::string_view name) {
             return argument.starts_with(name);
           });
  });
  return fmt::format("driver {}, kernel arguments {}, module options {}", driver,
                     shortDigest(arguments), shortDigest(files[kDriverParameters]));
}

std::string describeCabling(LinesByFile& files, const Lines& devices) {
  std::map<std::string, Lines> byRate;
  for (const std::string& device : devices) {
    if (!joined(files[portFile(device, "state")], "").starts_with("4:")) continue;
    const std::string rate = joined(files[portFile(device, "rate")], "");
    byRate[rate.substr(0, rate.find(' '))].push_back(device);
  }
  Lines parts;
  for (const auto& [rate, names] : byRate) {
    parts.push_back(fmt::format("{} at {} Gb/s", joined(names, " "), rate));
  }
  return parts.empty() ? "none" : printable(joined(parts, ", "));
}

std::string describeAdapterFirmware(LinesByFile& files, const Lines& devices) {
  std::set<std::string> versions;
  for (const std::string& device : devices) {
    for (const std::string& version : files[firmwareFile(device)]) versions.insert(version);
  }
  return versions.empty() ? "none" : printable(joined({versions.begin(), versions.end()}, " "));
}

/// Rows of `columns` fields, of which the last may hold commas. Nothing if there is no nvidia-smi.
std::optional<std::vector<Lines>> askNvidiaSmi(Shell& shell, const std::string& query,
                                               std::size_t columns) {
  const process::Result result = shell.run({{"nvidia-smi", query, "--format=csv,noheader"}});
  // The loader exits with the same code for a program that is there and lacks a library.
  if (exitedWith(result, Shell::kNoProgram) &&
      result.errors.find("shared libraries") == std::string::npos) {
    return std::nullopt;
  }
  if (!result.succeeded()) throw Unreachable(describeFailure("nvidia-smi", result), {});
  std::vector<Lines> rows;
  for (const std::string& line : linesOf(result.output)) {
    Lines& row = rows.emplace_back();
    std::string_view rest = line;
    while (row.size() + 1 < columns) {
      const auto comma = rest.find(',');
      if (comma == std::string_view::npos) {
        throw Unreachable("nvidia-smi answered: " + printable(line, 300), {});
      }
      row.push_back(printable(trimmed(rest.substr(0, comma)), 200));
      rest.remove_prefix(comma + 1);
    }
    row.push_back(printable(trimmed(rest), 200));
  }
  return rows;
}

}  // namespace

HostReader::Host readHostThrough(Shell& shell, bool adapters) {
  const Lines devices = listRdmaDevices(shell);
  Lines wanted{kOsRelease, kKernelRelease, kKernelArguments, kDriverParameters};
  for (const std::string& device : devices) {
    wanted.push_back(portFile(device, "state"));
    wanted.push_back(portFile(device, "rate"));
    if (adapters) wanted.push_back(firmwareFile(device));
  }
  LinesByFile files = readFiles(shell, wanted);

  HostReader::Host host;
  std::string driver = "none";
  Lines units;
  if (const auto gpus = askNvidiaSmi(shell, "--query-gpu=uuid,name,driver_version", 3)) {
    for (const Lines& gpu : *gpus) units.push_back(gpu[0]);
    if (!gpus->empty()) {
      host.gpuModel = gpus->front()[1];
      driver = gpus->front()[2];
    }
    const auto processes = askNvidiaSmi(shell, "--query-compute-apps=pid,process_name", 2);
    if (!processes) throw Unreachable("nvidia-smi has just gone", {});
    for (const Lines& process : *processes) {
      const std::string name = joined(process, " ");  // It is listed for each GPU that it uses.
      if (std::ranges::count(host.gpuProcesses, name) == 0) host.gpuProcesses.push_back(name);
    }
  }
  std::ranges::sort(units);
  host.gpus = static_cast<int>(units.size());
  host.traits = {{"image", describeImage(files)},
                 {"settings", describeSettings(files, driver)},
                 {"gpus", units.empty() ? "none"
                                        : fmt::format("{} x {}, units {}", host.gpus, host.gpuModel,
                                                      shortDigest(units))},
                 {"cabling", describeCabling(files, devices)}};
  if (adapters)
    host.traits["settings"] += ", NIC firmware " + describeAdapterFirmware(files, devices);
  return host;
}

}  // namespace rackform::node
