#include "providers/sim/host/system_files.hpp"

#include <fmt/format.h>

#include <set>

#include "engine/base/text.hpp"

namespace rackform::sim {

SystemFiles systemFiles(const Tray& tray, const Description& site) {
  SystemFiles files{
      {"/etc/os-release", "PRETTY_NAME=\"Ubuntu 24.04 LTS (simulated)\"\nID=ubuntu"},
      {"/proc/sys/kernel/osrelease", kKernelRelease},
      {"/proc/cmdline", fmt::format("BOOT_IMAGE=/boot/vmlinuz-{} ro iommu.passthrough=1 "
                                    "init_on_alloc=0 numa_balancing=disable",
                                    kKernelRelease)},
      {"/proc/driver/nvidia/params", "RmProfilingAdminOnly: 1\nCreateImexChannel0: 1"},
  };
  for (const auto& [name, gbps] : tray.ports(site.network)) {
    const std::string port = "/sys/class/infiniband/" + name + "/ports/1/";
    files[port + "state"] = "4: ACTIVE";
    const char* speed = gbps > 400 ? "XDR" : (gbps > 200 ? "NDR" : "HDR");
    files[port + "rate"] = fmt::format("{:g} Gb/sec (4X {})", gbps, speed);
  }
  return files;
}

Completed listSystemFiles(const SystemFiles& files, const Words& words) {
  const std::string folder = words.back() + (words.back().ends_with('/') ? "" : "/");
  std::set<std::string> names;
  for (const auto& [path, text] : files) {
    if (!path.starts_with(folder)) continue;
    names.insert(path.substr(folder.size(), path.find('/', folder.size()) - folder.size()));
  }
  if (names.empty()) {
    return {2, "",
            fmt::format("ls: cannot access '{}': No such file or directory\n", words.back())};
  }
  return {0, joined({names.begin(), names.end()}, "\n") + '\n'};
}

Completed grepSystemFiles(const SystemFiles& files, const Words& words) {
  if (words.size() < 4 || words[1] != "-sH" || words[2] != "^") {
    return {2, "", "grep: only grep -sH ^ FILE... is simulated\n"};
  }
  Completed result;
  for (const auto& path : std::span(words).subspan(3)) {
    const auto found = files.find(path);
    if (found == files.end()) {
      result.status = 2;
      continue;
    }
    for (const auto& line : split(found->second, '\n')) result.output += path + ':' + line + '\n';
  }
  return result;
}

}  // namespace rackform::sim
