#include "engine/kinds/import/placement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "engine/domain/delivery/vocabulary.hpp"
#include "engine/kinds/rack_groups.hpp"

namespace rackform::delivery {
namespace {

using kinds::RackModel;

constexpr const char* kNumerals = "0123456789";

bool isNumeral(char c) {
  return c >= '0' && c <= '9';
}

/// The same for "R001" and "r1".
std::string withoutPaddingZeros(const std::string& name) {
  std::string plain;
  for (std::size_t at = 0; at < name.size(); ++at) {
    const bool leads = plain.empty() || !isNumeral(plain.back());
    if (!leads || name[at] != '0' || !isNumeral(name[at + 1])) plain += name[at];
  }
  return lowercase(plain);
}

std::string lastNumberIn(const std::string& name) {
  const auto head = name.substr(0, name.find_last_of(kNumerals) + 1);
  return withoutPaddingZeros(head.substr(head.find_last_not_of(kNumerals) + 1));
}

bool isBareNumber(const std::string& typed) {
  return typed.find_first_not_of(kNumerals) == std::string::npos;
}

const kinds::RackGroup& groupOf(Role role) {
  return *std::ranges::find(kinds::kRackGroups, role, &kinds::RackGroup::role);
}

/// The device's number in its group under each way of counting; 0 where there is no such device.
struct Readings {
  Role role = Role::Compute;
  int asSlot = 0;
  int inGroup = 0;
};

int numberAtSlot(const RackModel::Group& group, int slot) {
  const auto found = std::ranges::find(group.slots, slot);
  if (slot == 0 || found == group.slots.end()) return 0;
  return static_cast<int>(found - group.slots.begin()) + 1;
}

bool hasSlots(const RackModel::Group& group) {
  return !group.slots.empty() && group.slots.front() != 0;
}

Readings readingsOf(const SheetRow& row, const RackModel& model) {
  Readings readings{row.role.value_or(Role::Compute)};
  if (!row.role && row.counting != Counting::Group) {
    for (const auto role : {Role::Compute, Role::Switch, Role::PowerShelf}) {
      if (const int number = numberAtSlot(model.groups.at(role), row.number)) return {role, number};
    }
    if (hasSlots(model.groups.at(Role::Compute))) return readings;
  }
  const auto& group = model.groups.at(readings.role);
  if (row.counting != Counting::Group) readings.asSlot = numberAtSlot(group, row.number);
  if ((row.counting != Counting::Slots || !hasSlots(group)) && row.number <= group.count) {
    readings.inGroup = row.number;
  }
  return readings;
}

struct Candidate {
  const SheetRow* row;
  const DeliveredRack* rack;
  const RackModel* model;
  Readings readings;
};

/// Builders mean by "slot" either the rack's slots or a count within each kind of device. The rows
/// that fit only one meaning decide for the others.
class SlotMeaning {
 public:
  SlotMeaning(const std::vector<Candidate>& candidates, config::Diagnostics& errors)
      : errors_(errors) {
    for (const auto& [row, rack, model, readings] : candidates) {
      if (row->counting != Counting::Unknown || !row->role) continue;
      if (!hasSlots(model->groups.at(readings.role))) continue;
      if (readings.asSlot != 0 && readings.inGroup == 0) asSlots_.emplace(readings.role, row);
      if (readings.asSlot == 0 && readings.inGroup != 0) asCounts_.emplace(readings.role, row);
    }
    for (const auto& [role, row] : asCounts_) {
      if (!asSlots_.contains(role)) continue;
      errors.add(
          row->origin,
          fmt::format("{} fits only as a count of {}, but on line {}, {} fits only as a slot",
                      row->number, kinds::pluralOf(role), asSlots_.at(role)->origin.line,
                      asSlots_.at(role)->number));
    }
    checkUntyped(candidates);
  }

  /// 0 after a mistake.
  int numberOf(const Candidate& candidate) const {
    const auto& [row, rack, model, readings] = candidate;
    const auto [role, asSlot, inGroup] = readings;
    if (asSlot == 0 && inGroup == 0) errors_.add(row->origin, noSuchPlace(candidate));
    if (asSlot == 0 || inGroup == 0 || asSlot == inGroup) return std::max(asSlot, inGroup);
    if (asSlots_.contains(role)) return asSlot;
    if (asCounts_.contains(role)) return inGroup;
    if (asSlots_.empty() != asCounts_.empty()) return asCounts_.empty() ? asSlot : inGroup;
    const auto name = [&](int number) {
      return kinds::deviceName(candidate.rack->name, groupOf(candidate.readings.role),
                               static_cast<std::size_t>(number));
    };
    errors_.add(row->origin, fmt::format("slot {} may be {} or {}; call the column 'physical slot' "
                                         "for the first, or 'tray' for the second",
                                         row->number, name(asSlot), name(inGroup)));
    return 0;
  }

 private:
  /// Compute trays that are counted from 1 would be taken for the switch trays among them.
  void checkUntyped(const std::vector<Candidate>& candidates) {
    const Candidate* other = nullptr;
    bool anyCompute = false;
    for (const auto& candidate : candidates) {
      const auto& [row, rack, model, readings] = candidate;
      if (row->role || row->counting != Counting::Unknown || readings.asSlot == 0) continue;
      if (row->number > model->groups.at(Role::Compute).count) return;
      anyCompute = anyCompute || readings.role == Role::Compute;
      if (readings.role != Role::Compute && other == nullptr) other = &candidate;
    }
    if (!anyCompute || other == nullptr) return;
    errors_.add(
        other->row->origin,
        fmt::format("slot {} of {} is one of the {}, but this sheet may be counting "
                    "compute trays; if so, call the column 'tray', and if not, 'physical "
                    "slot'",
                    other->row->number, other->rack->model, kinds::pluralOf(other->readings.role)));
  }

  static std::string noSuchPlace(const Candidate& candidate) {
    const auto& [row, rack, model, readings] = candidate;
    if (!row->role && row->counting != Counting::Group) {
      return fmt::format("{} has no tray in slot {}; other devices need a 'type' column",
                         rack->model, row->number);
    }
    const auto& group = model->groups.at(readings.role);
    const auto* plural = kinds::pluralOf(readings.role);
    if (group.count == 0) return fmt::format("{} has no {}", rack->model, plural);
    std::vector<std::string> slots;
    slots.reserve(group.slots.size());
    for (const int slot : group.slots) slots.push_back(std::to_string(slot));
    const bool showsSlots = hasSlots(group) && row->counting != Counting::Group;
    return fmt::format("{} is none of the {} of {}: they count from 1 to {}{}", row->number, plural,
                       rack->model, group.count,
                       showsSlots ? ", in the slots " + joined(foldNames(slots), ", ") : "");
  }

  config::Diagnostics& errors_;
  std::map<Role, const SheetRow*> asSlots_;  // The first row of each group that says so.
  std::map<Role, const SheetRow*> asCounts_;
};

/// The number in the rack of the row's DPU, which sits in `tray`. 0 after a mistake.
int dpuNumber(const Candidate& candidate, int tray, config::Diagnostics& errors) {
  const auto& [row, rack, model, readings] = candidate;
  const int perTray = model->groups.at(Role::Dpu).count / model->groups.at(Role::Compute).count;
  const int which = *row->dpu == kUnnumberedDpu && perTray == 1 ? 1 : *row->dpu;
  if (readings.role == Role::Compute && which >= 1 && which <= perTray) {
    return (tray - 1) * perTray + which;
  }
  errors.add(row->origin,
             readings.role != Role::Compute
                 ? "only a compute tray has DPUs"
                 : fmt::format("a tray of {} has {}{}", rack->model,
                               counted(static_cast<std::size_t>(perTray), "DPU"),
                               perTray > 1 ? "; say which this is, as in 'DPU 2'" : ""));
  return 0;
}

}  // namespace

Placement::Placement(const kinds::Lowering& site, std::string model, config::Diagnostics& errors)
    : site_(site), model_(std::move(model)), errors_(errors) {
  if (model_.empty()) {
    std::set<std::string> inUse;
    for (const auto& rack : site.fleet.racks()) inUse.insert(rack.model);
    if (inUse.size() == 1) model_ = *inUse.begin();
  } else if (!site.rackModels.contains(model_)) {
    throw Error("--model: no RackModel is named " + config::inQuotes(model_) +
                config::suggestion(model_, modelNames()));
  }
}

std::vector<std::string> Placement::modelNames() const {
  std::vector<std::string> names;
  names.reserve(site_.rackModels.size());
  for (const auto& model : site_.rackModels) names.push_back(model.first);
  return names;
}

std::vector<const Rack*> Placement::declaredAs(const std::string& typed) const {
  std::vector<const Rack*> alike;
  const auto plain = withoutPaddingZeros(typed);
  for (const auto& rack : site_.fleet.racks()) {
    if (rack.name == typed) return {&rack};
    if ((isBareNumber(typed) ? lastNumberIn(rack.name) : withoutPaddingZeros(rack.name)) == plain) {
      alike.push_back(&rack);
    }
  }
  return alike;
}

const DeliveredRack* Placement::rackOf(const SheetRow& row) {
  const auto [known, fresh] = bySpelling_.emplace(row.rack, nullptr);
  if (!fresh) return known->second;
  const auto alike = declaredAs(row.rack);
  if (alike.size() > 1) {
    errors_.add(row.origin, "this rack may be " + alike[0]->name + " or " + alike[1]->name +
                                "; give its whole name");
    return nullptr;
  }
  DeliveredRack rack{.model = model_};
  if (alike.empty()) {
    const auto name =
        isBareNumber(row.rack) ? fmt::format("r{:0>3}", withoutPaddingZeros(row.rack)) : row.rack;
    rack.name = newNames_.emplace(withoutPaddingZeros(name), name).first->second;
  } else {
    rack = {alike.front()->name, alike.front()->model, true};
  }
  if (rack.model.empty()) {
    throw Error("the rack at " + row.origin.text() + " is new to the site; give its model with " +
                "--model: " + config::alternatives(modelNames()));
  }
  return known->second = &delivered_.emplace(rack.name, rack).first->second;
}

std::vector<PlacedRow> Placement::place(const std::vector<SheetRow>& rows) {
  std::vector<Candidate> candidates;
  for (const auto& row : rows) {
    const auto* rack = rackOf(row);
    if (rack == nullptr) continue;
    const auto& model = site_.rackModels.at(rack->model);
    candidates.push_back({&row, rack, &model, readingsOf(row, model)});
  }
  const SlotMeaning meaning(candidates, errors_);
  std::vector<PlacedRow> placed;
  std::map<std::string, int> lines;
  for (const auto& candidate : candidates) {
    const SheetRow& row = *candidate.row;
    int number = meaning.numberOf(candidate);
    if (number != 0 && row.dpu) number = dpuNumber(candidate, number, errors_);
    if (number == 0) continue;
    const Role role = row.dpu ? Role::Dpu : candidate.readings.role;
    const auto& rack = candidate.rack->name;
    auto device = kinds::deviceName(rack, groupOf(role), static_cast<std::size_t>(number));
    if (const auto [first, fresh] = lines.emplace(device, row.origin.line); !fresh) {
      errors_.add(row.origin, fmt::format("{} is listed twice: here, and at {}:{}", device,
                                          row.origin.file, first->second));
    }
    auto particulars = row.particulars;
    if (role != Role::Switch) particulars.nvosPassword.clear();
    if (role != Role::Switch && role != Role::Compute) particulars.hostMac.clear();
    placed.push_back({row.origin, rack, std::move(device), role, std::move(particulars)});
  }
  return placed;
}

}  // namespace rackform::delivery
