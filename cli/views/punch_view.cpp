#include "cli/views/punch_view.hpp"

#include <fmt/format.h>

#include <map>

#include "cli/views/output.hpp"
#include "engine/base/text.hpp"
#include "engine/domain/delivery/csv.hpp"

namespace rackform::cli {

std::string punchCsv(const std::vector<floor::PunchItem>& items) {
  std::string text = "rack,slot,serial,port,what to do,name,mac,reason\r\n";
  for (const auto& [device, slot, serial, mac, chore, standIn] : items) {
    std::vector cells{device->rack, slot > 0 ? std::to_string(slot) : "",
                      serial,       chore.port,
                      chore.action, device->name,
                      mac,          chore.reason};
    for (auto& cell : cells) cell = delivery::csvCell(cell);
    text += joined(cells, ",") + "\r\n";
  }
  return text;
}

std::string punchText(const std::vector<floor::PunchItem>& items) {
  std::vector<std::string> actions;
  std::map<std::string, floor::Names> devices;
  for (const auto& item : items) {
    if (!devices.contains(item.chore.action)) actions.push_back(item.chore.action);
    devices[item.chore.action].push_back(item.device->name);
  }
  std::string text;
  for (const auto& action : actions)
    text += fmt::format("  {}: {}\n", folded(devices.at(action)), printable(action));
  return text.empty() ? text : "\nOn the floor (--format csv adds slots and serials)\n" + text;
}

json::array punchJson(const std::vector<floor::PunchItem>& items) {
  json::array rows;
  for (const auto& [device, slot, serial, mac, chore, standIn] : items) {
    rows.emplace_back(json::object{{"rack", textOrNull(device->rack)},
                                   {"slot", slot > 0 ? json::value(slot) : nullptr},
                                   {"serial", textOrNull(serial)},
                                   {"port", textOrNull(chore.port)},
                                   {"action", chore.action},
                                   {"name", device->name},
                                   {"mac", textOrNull(mac)},
                                   {"reason", chore.reason}});
  }
  return rows;
}

}  // namespace rackform::cli
