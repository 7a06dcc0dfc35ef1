#include "providers/sim/host/system_files.hpp"

#include <fmt/format.h>

#include <set>

#include "engine/base/text.hpp"

namespace rackform::sim {

SystemFiles systemFiles(const Tray& tray, const System& system, const Description& site) {
  SystemFiles files{
      {"/etc/os-release", "PRETTY_NAME=\"Ubuntu 24.04 LTS (simulated)\"\nID=ubuntu"},
      {"/proc/sys/kernel/osrelease", kKernelRelease},
  };
  for (const RdmaPort& port : tray.ports(site.network)) {
    const std::string folder = "/sys/class/infiniband/" + port.name + "/ports/1/";
    files[folder + "state"] = port.up() ? "4: ACTIVE" : "1: DOWN";
    const double gbps = shownGbps(port, site.network);
    const char* speed = gbps > 400 ? "XDR" : (gbps > 200 ? "NDR" : "HDR");
    if (!port.up()) speed = site.network.ethernet ? "QDR" : "SDR";
    files[folder + "rate"] = fmt::format("{:g} Gb/sec (4X {})", gbps, speed);
  }
  // Whatever a design calls them, they are on the tray's four ConnectX adapters, rail by rail.
  for (std::size_t nth = 0; nth < tray.cabled.size(); ++nth) {
    const auto version =
        system.read(fmt::format("/sys/class/infiniband/mlx5_{}/fw_ver", nth % kTrayGpus));
    if (version) files["/sys/class/infiniband/" + tray.cabled[nth].name + "/fw_ver"] = *version;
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

Completed printSystemFiles(const SystemFiles& files, const System& system, const Words& words) {
  const bool cat = words[0] == "cat";
  if (!cat && (words.size() < 4 || (words[1] != "-sH" && words[1] != "-asHZ") || words[2] != "^")) {
    return {2, "", "grep: only grep -sH ^ FILE... is simulated\n"};
  }
  Completed result;
  for (const auto& path : std::span(words).subspan(cat ? 1 : 3)) {
    const auto text = files.contains(path) ? files.at(path) : system.read(path);
    if (!text) {
      result.status = cat ? 1 : 2;
      if (cat) result.errors += "cat: " + path + ": No such file or directory\n";
      continue;
    }
    const std::string label = cat ? "" : path + (words[1] == "-sH" ? ':' : '\0');
    for (const auto& line : split(*text, '\n')) result.output += label + line + '\n';
  }
  return result;
}

}  // namespace rackform::sim
