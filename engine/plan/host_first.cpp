#include "engine/plan/host_first.hpp"

#include <algorithm>
#include <set>

#include "engine/plan/bundles.hpp"

namespace rackform {
namespace {

bool onlyPowersOn(const NeedyChange& one) {
  return one.change.leavesHost == Power::On && one.change.activation == Activation::None;
}

bool restartsHost(const NeedyChange& one) {
  return one.change.activation >= Activation::Reboot;
}

std::set<std::string> keysThatWait(const DeviceChanges& device) {
  std::set<std::string> keys;
  // A network boot may need the BIOS settings that would otherwise follow a flash.
  const bool installs = std::ranges::any_of(
      device.changes, [](const NeedyChange& one) { return one.change.replacesHost; });
  const bool underWay = isBeingInstalled(device);
  const auto waits = [&](const std::string& key) { return keys.contains(key); };
  for (bool grew = true; grew;) {
    grew = false;
    for (const auto& one : device.changes) {
      const Change& change = one.change;
      if (one.hosted || change.lostAtBoot || (underWay && restartsHost(one)) ||
          rollsOutFirmware(change) ||
          (!installs && std::ranges::any_of(change.afterWritten, waits)) ||
          std::ranges::any_of(change.afterActive, waits)) {
        grew = keys.insert(change.key).second || grew;
      }
    }
  }
  return keys;
}

}  // namespace

bool isBeingInstalled(const DeviceChanges& device) {
  return std::ranges::any_of(device.changes, [](const NeedyChange& one) {
    return one.change.replacesHost && !restartsHost(one);
  });
}

DeviceChanges hostFirst(const DeviceChanges& device) {
  DeviceChanges first = device;
  const auto waiting = keysThatWait(device);
  std::erase_if(first.changes, [&](const auto& one) { return waiting.contains(one.change.key); });
  // The boot that activates a change also switches the host on.
  if (std::ranges::any_of(first.changes, restartsHost)) std::erase_if(first.changes, onlyPowersOn);
  return first;
}

DeviceChanges remainder(const DeviceChanges& all, const DeviceChanges& made) {
  DeviceChanges rest = all;
  const bool booted = bootsHost(made);
  if (booted) rest.host = Power::On;
  std::set<std::string> seen;
  std::set<std::string> written;
  for (const auto& one : made.changes) {
    seen.insert(one.change.key);
    if (one.change.write) written.insert(one.change.write->id);
  }
  std::erase_if(rest.changes, [&](NeedyChange& one) {
    if (!seen.insert(one.change.key).second) return true;
    return booted && onlyPowersOn(one) && one.change.fields.empty();
  });
  for (auto& one : rest.changes) {
    // A power-on that an activation has made needless is still a difference to show.
    if (booted && onlyPowersOn(one)) one.change.write.reset();
    if (!one.change.write) continue;
    std::erase_if(one.change.write->afterEnd,
                  [&](const std::string& step) { return written.contains(step); });
  }
  return rest;
}

}  // namespace rackform
