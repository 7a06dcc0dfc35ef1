#include "engine/domain/delivery/columns.hpp"

#include <set>

namespace rackform::delivery {

Columns::Columns(const CsvRow& row) {
  std::map<Meaning, std::vector<std::size_t>> exact;
  std::map<Meaning, std::vector<std::size_t>> vague;
  for (const auto& cell : row.cells) {
    if (const auto heading = headingOf(cell)) {
      (heading->vague ? vague : exact)[heading->meaning].push_back(headings.size());
    }
    headings.emplace_back(withoutPadding(cell));
  }
  exact.merge(vague);
  for (const auto& [meaning, found] : exact) indexes[meaning] = found.front();
  const auto best = position();
  for (const auto field : {Field::PhysicalSlot, Field::Slot, Field::Tray}) {
    if (field != best) indexes.erase({field});
  }
  std::set<std::size_t> used;
  for (const auto& [meaning, index] : indexes) {
    used.insert(index);
    if (const auto& found = exact.at(meaning); found.size() > 1) {
      clashes.emplace_back(index, found[1]);
    }
  }
  for (std::size_t at = 0; at < headings.size(); ++at) {
    if (!used.contains(at) && !headings[at].empty()) ignored.push_back(headings[at]);
  }
}

std::optional<Field> Columns::position() const {
  for (const auto field : {Field::PhysicalSlot, Field::Slot, Field::Tray}) {
    if (indexes.contains({field})) return field;
  }
  return std::nullopt;
}

std::vector<std::string> Columns::lacking() const {
  std::vector<std::string> names;
  if (!indexes.contains({Field::Rack})) names.emplace_back("'rack'");
  if (!position()) names.emplace_back("'slot'");
  if (!indexes.contains({Field::Serial}) && !indexes.contains({Field::BmcMac})) {
    names.emplace_back("'serial' or 'BMC MAC'");
  }
  return names;
}

}  // namespace rackform::delivery
