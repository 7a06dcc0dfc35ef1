#include "engine/domain/versions_fleet.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "engine/base/names.hpp"

namespace rackform {
namespace {

using VersionStanding = RunningVersion::Standing;

/// A BlueField lists these as firmware, and they are addresses that differ on every unit.
bool namesOneUnit(const std::string& id) {
  return id == "DPU_NODE" || id == "DPU_SYS_IMAGE";
}

void markMinorities(std::vector<RunningVersion>& running) {
  const auto compared = [](const RunningVersion& one) {
    return one.standing == VersionStanding::Uncovered && !one.version.empty() &&
           !namesOneUnit(one.id);
  };
  std::map<std::pair<std::string, std::string>, std::map<std::string, int>> counts;
  for (const auto& one : running) {
    if (compared(one)) ++counts[{one.model, one.id}][one.version];
  }
  for (auto& one : running) {
    if (!compared(one)) continue;
    const auto& peers = counts.at({one.model, one.id});
    int most = peers.at(one.version);
    for (const auto& [version, count] : peers) {
      if (version == one.version || count < most) continue;
      one.standing = VersionStanding::Minority;
      one.wanted = version;
      most = count;
    }
  }
}

}  // namespace

std::vector<VersionGroup> groupVersions(std::vector<RunningVersion> running) {
  markMinorities(running);
  using Versions = std::tuple<VersionStanding, std::string, std::string>;
  std::map<std::pair<Versions, std::string>, std::vector<std::string>> devicesById;
  for (const auto& one : running)
    devicesById[{{one.standing, one.version, one.wanted}, one.id}].push_back(one.device);
  std::map<std::pair<Versions, std::vector<std::string>>, std::vector<std::string>> idsByDevices;
  for (auto& [key, devices] : devicesById) {
    std::ranges::sort(devices, naturalLess);
    idsByDevices[{key.first, devices}].push_back(key.second);
  }

  std::vector<VersionGroup> groups;
  groups.reserve(idsByDevices.size());
  for (const auto& [key, ids] : idsByDevices) {
    const auto& [standing, version, wanted] = key.first;
    groups.push_back({standing, key.second, ids, version, wanted});
  }
  std::ranges::sort(groups, {}, [](const VersionGroup& group) {
    return std::tuple(group.standing, group.devices.size(), group.devices.front(),
                      group.ids.front());
  });
  return groups;
}

}  // namespace rackform
