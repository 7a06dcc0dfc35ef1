#include "engine/contract/node_settings_host.hpp"

#include <algorithm>

#include "engine/base/text.hpp"
#include "engine/contract/fabric_nvlink.hpp"

namespace rackform::on_host {
namespace {

std::string asDropIn(const std::string& lines) {
  return lines.empty() ? "" : "# Written by rackform, which undoes any edit.\n" + lines;
}

/// Trays that are out keep their lines: IMEX refuses peers whose lists differ, so a list that
/// followed the lifecycle would restart the whole rack's daemons for each repair.
std::string imexPeersOf(const Site& site, const Device& device) {
  auto trays = site.inventory.devicesIn(device.rack, Role::Compute);
  std::erase_if(trays, [&](const Device* tray) {
    return nvlinkPartitionOf(site, tray->name) != nvlinkPartitionOf(site, device.name);
  });
  std::ranges::stable_sort(trays, {}, &Device::slot);
  std::string peers;
  for (const Device* tray : trays) {
    if (const auto& host = site.machines.at(tray->name).host) peers += host->address.host + '\n';
  }
  return peers;
}

}  // namespace

std::vector<NodeSettings::File> filesOf(const Site& site, const Device& device) {
  const auto& settings = site.machines.at(device.name).settings;
  if (!settings) return {};
  std::vector<NodeSettings::File> files = settings->files;
  if (settings->imexPeers && !device.rack.empty()) {
    files.push_back({.path = kImexPeers, .content = imexPeersOf(site, device)});
  }
  return files;
}

/// The _DEFAULT variable comes last on the command line, and stays out of the recovery entries.
std::string grubDropIn(const NodeSettings& settings) {
  if (settings.kernelArguments.empty()) return "";
  return asDropIn("GRUB_CMDLINE_LINUX_DEFAULT=\"$GRUB_CMDLINE_LINUX_DEFAULT " +
                  joined(settings.kernelArguments, " ") + "\"\n");
}

std::string modprobeDropIn(const NodeSettings& settings) {
  std::string lines;
  for (const auto& [option, value] : settings.moduleOptions) {
    const auto dot = option.find('.');
    lines += "options " + option.substr(0, dot) + " " + option.substr(dot + 1) + "=" + value + '\n';
  }
  return asDropIn(lines);
}

std::string sysctlDropIn(const NodeSettings& settings) {
  std::string lines;
  for (const auto& [key, value] : settings.sysctls) lines += key + " = " + value + '\n';
  return asDropIn(lines);
}

std::string fstabLine(const NodeSettings::Mount& mount) {
  Arguments options = mount.options;
  if (std::ranges::count(options, "nofail") == 0) options.emplace_back("nofail");
  options.emplace_back(kOwnMount);
  return joined({mount.source, mount.path, mount.type, joined(options, ","), "0", "0"}, " ");
}

Arguments mountCommand(const NodeSettings::Mount& mount) {
  // With nofail, mount would hide a missing device from us.
  Arguments options = mount.options;
  std::erase(options, "nofail");
  if (options.empty()) options = {"defaults"};
  return {"mount", "-t", mount.type, "-o", joined(options, ","), mount.source, mount.path};
}

bool liesUnderMount(const NodeSettings& settings, const std::string& path) {
  return std::ranges::any_of(settings.mounts,
                             [&](const auto& mount) { return path.starts_with(mount.path + '/'); });
}

Arguments aptGet(const Arguments& arguments) {
  // Ubuntu's needrestart would restart every service that uses an upgraded library.
  Arguments command{"env", "DEBIAN_FRONTEND=noninteractive", "NEEDRESTART_SUSPEND=1", "apt-get",
                    "-qy"};
  for (const char* option : {"DPkg::Lock::Timeout=900", "DPkg::Options::=--force-confold",
                             "APT::Cmd::Pattern-Only=true"}) {
    command.insert(command.end(), {"-o", option});
  }
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

std::string aptName(const NodeSettings::Package& package) {
  return package.version.empty() ? package.name : package.name + "=" + package.version;
}

}  // namespace rackform::on_host
