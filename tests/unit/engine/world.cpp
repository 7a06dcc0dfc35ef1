#include "tests/unit/engine/world.hpp"

#include <algorithm>
#include <set>
#include <stdexcept>

namespace rackform::testing {
namespace {

bool activates(const Write& write, Activation awaited) {
  return write.key == kAux || (write.key == kRestart && awaited == Activation::BmcRestart) ||
         (write.text() == "power=on" && awaited == Activation::Reboot);
}

std::vector<Write> underWayAt(const std::vector<Write>& writes, Time time) {
  std::vector<Write> found;
  for (const auto& write : writes) {
    if (write.began <= time && time < write.ends) found.push_back(write);
  }
  return found;
}

}  // namespace

void FakeDevice::finishWritesDue(Time now) {
  std::erase_if(running, [&](const Write& write) {
    if (write.ends > now) return false;
    if (drops[write.key] > 0) {
      --drops[write.key];
    } else if (write.activation != Activation::None) {
      staged[write.key] = write;
    } else {
      live[write.key] = write.value;
      if (write.text() == "power=on") poweredOnAt = write.ends;
      std::erase_if(staged, [&](const auto& one) {
        if (!activates(write, one.second.activation)) return false;
        live[one.first] = one.second.value;
        return true;
      });
    }
    return true;
  });
}

FakeDevice& World::operator[](const std::string& device) {
  FakeDevice& found = devices_[device];
  found.finishWritesDue(clock.now());
  return found;
}

Lines World::seenBy(const std::string& device) const {
  Lines lines;
  for (const auto& write : log) {
    if (write.device == device) lines.push_back(write.text());
  }
  return lines;
}

std::vector<Write> World::writesOf(const std::string& text) const {
  auto writes = log;
  std::erase_if(writes, [&](const Write& write) { return write.text() != text; });
  return writes;
}

Lines World::whoSaw(const std::string& text) const {
  Lines devices;
  for (const auto& write : writesOf(text)) devices.push_back(write.device);
  std::ranges::sort(devices);
  return devices;
}

Write World::only(const std::string& device, const std::string& text) const {
  auto writes = writesOf(text);
  std::erase_if(writes, [&](const Write& write) { return write.device != device; });
  if (writes.size() != 1) {
    throw std::logic_error(device + " saw " + text + " " + std::to_string(writes.size()) + "x");
  }
  return writes.front();
}

std::vector<Write> World::outages() const {
  std::vector<Write> outages;
  std::map<std::string, std::size_t> open;
  for (const auto& write : log) {
    if (write.text() == "drained=yes" && open.emplace(write.device, outages.size()).second) {
      outages.push_back(write);
    }
    if (open.contains(write.device)) outages[open[write.device]].ends = write.ends;
    if (write.text() == "drained=no") open.erase(write.device);
  }
  return outages;
}

std::string rackOf(const std::string& device) {
  return device.substr(0, device.find('-'));
}

std::size_t mostAtOnce(const std::vector<Write>& writes) {
  std::size_t most = 0;
  for (const auto& write : writes) most = std::max(most, underWayAt(writes, write.began).size());
  return most;
}

std::size_t mostRacksAtOnce(const std::vector<Write>& writes) {
  std::size_t most = 0;
  for (const auto& write : writes) {
    std::set<std::string> racks;
    for (const auto& other : underWayAt(writes, write.began)) racks.insert(rackOf(other.device));
    most = std::max(most, racks.size());
  }
  return most;
}

}  // namespace rackform::testing
