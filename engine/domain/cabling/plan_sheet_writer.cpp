#include <fmt/format.h>

#include "engine/base/text.hpp"
#include "engine/domain/cabling/pattern_graph.hpp"
#include "engine/domain/cabling/plan_sheet.hpp"
#include "engine/domain/delivery/csv.hpp"

namespace rackform::cabling {
namespace plans {
namespace {

/// Empty where the port's name is on the panel. From NDR on, an InfiniBand cage holds two ports.
/// It is in words, since a spreadsheet takes "3/1" for a date.
std::string panelLabel(const fabric::Design& design, const fabric::End& end, int gbps) {
  constexpr int kTwinPortGbps = 400;
  const inference::NumberedName name(end.port);
  const int last = name.last();
  if (!design.nodeAt(end).isSwitch() || last < 0) return "";
  if (name.words == std::vector<std::string>{"swp", "s", ""}) {
    return fmt::format("cage {} port {}", name.numbers[0], last + 1);
  }
  const bool twin = design.medium == fabric::Medium::InfiniBand && gbps >= kTwinPortGbps;
  if (!twin || last == 0 || end.port != name.numbers[0]) return "";
  return fmt::format("cage {} port {}", (last + 1) / 2, 2 - last % 2);
}

std::string unlessZero(int number) {
  return number > 0 ? std::to_string(number) : "";
}

}  // namespace
}  // namespace plans

std::string planSheet(const fabric::Design& design) {
  std::string text =
      "from rack,from device,from port,from panel,from tier,to rack,to device,to port,to panel,"
      "to tier,speed (Gb/s),rail,plane,link address,status,label\r\n";
  std::vector<std::string> cells;
  for (const auto& cable : design.cables) {
    const auto presence = design.presenceOf(cable);
    if (presence == fabric::Presence::Room) continue;
    cells.clear();
    for (const fabric::End* end : {&cable.lower, &cable.upper}) {
      const auto& node = design.nodeAt(*end);
      cells.insert(cells.end(),
                   {node.rack, node.name, end->port, plans::panelLabel(design, *end, cable.gbps),
                    std::string(fabric::nameOf(node.tier))});
    }
    cells.insert(cells.end(),
                 {plans::unlessZero(cable.gbps), plans::unlessZero(cable.rail),
                  plans::unlessZero(cable.plane),
                  cable.hostAddress != 0 ? ipv4Text(cable.hostAddress) + "/31" : "",
                  presence == fabric::Presence::Planned ? "planned" : "expected",
                  fmt::format("{}:{} to {}:{}", design.nodeAt(cable.lower).name, cable.lower.port,
                              design.nodeAt(cable.upper).name, cable.upper.port)});
    for (auto& cell : cells) cell = delivery::csvCell(cell);
    text += joined(cells, ",") + "\r\n";
  }
  return text;
}

}  // namespace rackform::cabling
