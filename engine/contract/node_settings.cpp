#include "engine/contract/node_settings.hpp"

#include "engine/contract/node_rails.hpp"

namespace rackform {
namespace {

void addBootPackages(const NodeSettings& settings, BootSettings& boot) {
  on_host::Arguments names;
  for (const auto& package : settings.packages) {
    // One at a time, since apt fails for a name that it has never heard of.
    if (package.absent) boot.commands.push_back(on_host::aptGet({"remove", package.name}));
    if (!package.absent) names.push_back(on_host::aptName(package));
  }
  if (settings.driver) names.push_back(on_host::aptName(*settings.driver));
  if (names.empty()) return;
  names.insert(names.begin(), {"install", "--allow-downgrades"});
  boot.commands.push_back(on_host::aptGet({"update"}));
  boot.commands.push_back(on_host::aptGet(names));
  if (!settings.driver) return;
  // The image may have loaded another version. One that is in use stays.
  boot.commands.push_back(
      {"modprobe", "-r", "nvidia_drm", "nvidia_modeset", "nvidia_uvm", "nvidia"});
  boot.commands.push_back({"modprobe", "nvidia"});
}

void addBootFiles(const Site& site, const Device& device, const NodeSettings& settings,
                  BootSettings& boot) {
  for (const auto& file : on_host::filesOf(site, device)) {
    if (file.secret) continue;
    if (file.owner == "root:root" && !on_host::liesUnderMount(settings, file.path)) {
      boot.files.push_back({file.path, file.content, file.mode, file.owner});
      continue;
    }
    // Its owner may come with a package, and its folder with a mount.
    const std::string staged = "/run/rackform/staged/" + std::to_string(boot.files.size());
    const auto colon = file.owner.find(':');
    boot.files.push_back({staged, file.content, "0600"});
    boot.commands.push_back({"install", "-D", "-m", file.mode, "-o", file.owner.substr(0, colon),
                             "-g", file.owner.substr(colon + 1), staged, file.path});
  }
}

/// Nothing waits for a unit, which may itself be waiting for the end of the boot.
void addBootUnits(const NodeSettings& settings, BootSettings& boot) {
  using enum NodeSettings::Unit::State;
  if (!settings.units.empty()) boot.commands.push_back({"systemctl", "daemon-reload"});
  for (const auto& unit : settings.units) {
    const auto add = [&](const char* verb) {
      boot.commands.push_back({"systemctl", "--no-block", verb, unit.name});
    };
    if (unit.state == Masked) {
      add("stop");
      add("mask");
      continue;
    }
    if (!unit.restartOn.empty()) add("try-restart");
    if (unit.state == AsItIs) continue;
    add("unmask");
    add("enable");
    add("start");  // It would have started with this boot, had it been enabled before.
  }
}

BootSettings declaredAtBoot(const Site& site, const Device& device, const NodeSettings& settings) {
  BootSettings boot{.kernelArguments = settings.kernelArguments};
  for (const auto& [option, value] : settings.moduleOptions) {
    boot.kernelArguments.push_back(option + "=" + value);
  }
  addBootPackages(settings, boot);
  std::string fstab;
  for (const auto& mount : settings.mounts) {
    fstab += on_host::fstabLine(mount) + '\n';
    boot.commands.push_back({"mkdir", "-p", mount.path});
    boot.commands.push_back(on_host::mountCommand(mount));
  }
  addBootFiles(site, device, settings, boot);
  for (const auto& [path, content] :
       {std::pair{on_host::kBootedGrub, on_host::grubDropIn(settings)},
        {on_host::kBootedModprobe, on_host::modprobeDropIn(settings)},
        {on_host::kSysctlDropIn, on_host::sysctlDropIn(settings)},
        {on_host::kStatelessFstab, fstab}}) {
    if (!content.empty()) boot.files.push_back({path, content});
  }
  if (!settings.sysctls.empty()) boot.commands.push_back({"sysctl", "-p", on_host::kSysctlDropIn});
  addBootUnits(settings, boot);
  return boot;
}

}  // namespace

BootSettings bootSettingsOf(const Site& site, const Device& device) {
  const auto machine = site.machines.find(device.name);
  if (machine == site.machines.end()) return {};
  const auto& settings = machine->second.settings;
  BootSettings boot = settings ? declaredAtBoot(site, device, *settings) : BootSettings();
  if (const auto rails = on_host::railsOf(site, device)) {
    for (const auto& file : rails->files()) boot.files.push_back({file.path, file.content});
    using enum NodeSettings::Unit::State;
    addBootUnits({.units = {{.name = on_host::kRailsUnit, .state = Running}}}, boot);
  }
  return boot;
}

}  // namespace rackform
