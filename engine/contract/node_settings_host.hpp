#pragma once

// The files and commands that a node's settings stand for, whether they arrive over SSH or with a
// boot. All of it is pure.

#include <string>
#include <vector>

#include "engine/contract/node_settings.hpp"

namespace rackform::on_host {

using Arguments = std::vector<std::string>;

inline constexpr const char* kGrubDropIn = "/etc/default/grub.d/zz-rackform.cfg";
inline constexpr const char* kModprobeDropIn = "/etc/modprobe.d/zz-rackform.conf";
inline constexpr const char* kSysctlDropIn = "/etc/sysctl.d/zz-rackform.conf";
inline constexpr const char* kFstab = "/etc/fstab";
inline constexpr const char* kImexPeers = "/etc/nvidia-imex/nodes_config.cfg";
inline constexpr const char* kImexUnit = "nvidia-imex.service";

// A boot empties /run. These are the first two drop-ins as this boot saw them, if they have
// changed since or the node is stateless.
inline constexpr const char* kBootedGrub = "/run/rackform/booted/grub.cfg";
inline constexpr const char* kBootedModprobe = "/run/rackform/booted/modprobe.conf";
/// Stands for /etc/fstab on a stateless node.
inline constexpr const char* kStatelessFstab = "/run/rackform/fstab";
/// Marks rackform's own lines in an fstab.
inline constexpr const char* kOwnMount = "x-rackform";

/// The declared files, and the IMEX peers if the device is in a rack.
std::vector<NodeSettings::File> filesOf(const Site& site, const Device& device);

/// Each is empty if the settings have nothing for it.
std::string grubDropIn(const NodeSettings& settings);
std::string modprobeDropIn(const NodeSettings& settings);
std::string sysctlDropIn(const NodeSettings& settings);

/// Without a newline. The mount may fail at boot without holding the boot up.
std::string fstabLine(const NodeSettings::Mount& mount);
Arguments mountCommand(const NodeSettings::Mount& mount);
bool liesUnderMount(const NodeSettings& settings, const std::string& path);

/// apt-get with these arguments, so that it asks nothing, keeps edited configuration files, and
/// waits for another apt to finish.
Arguments aptGet(const Arguments& arguments);
/// "name" or "name=version".
std::string aptName(const NodeSettings::Package& package);

}  // namespace rackform::on_host
