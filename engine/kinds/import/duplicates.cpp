#include <set>

#include "engine/base/text.hpp"
#include "engine/kinds/import/ledger.hpp"

namespace rackform::delivery {
namespace {

/// Who has each serial and each MAC.
class Holders {
 public:
  struct Holder {
    std::string device;
    const Identifier* field;
    SourcePosition origin;
    bool isRow = false;
  };

  explicit Holders(config::Diagnostics& errors) : errors_(errors) {}

  /// Rows come last, and are the ones to blame.
  void add(const std::string& value, const Holder& holder) {
    if (value.empty()) return;
    const bool serial = holder.field == &kIdentifiers.front();
    const auto [first, fresh] = holders_.emplace(std::pair(serial, lowercase(value)), holder);
    const Holder& other = first->second;
    if (fresh || !holder.isRow) return;
    if (other.device == holder.device && other.field == holder.field) return;
    // A serial is not quoted: in a sheet whose headings have slipped, it may be a password.
    std::string message = (serial ? "this serial" : "the MAC " + value) +
                          " is listed twice: here for " + holder.device + ", and at " +
                          other.origin.file + ":" + std::to_string(other.origin.line) + " for " +
                          other.device;
    if (!other.isRow) message += "; if the device has moved, delete its serial and MACs there";
    errors_.add(holder.origin, std::move(message));
  }

  void addDeclared(const std::string& device, const Identifier& field, const kinds::Node& node) {
    const auto text = kinds::textOf(node);
    add(&field == &kIdentifiers.front() ? text : normalMac(text).value_or(""),
        {device, &field, node.place.position()});
  }

 private:
  config::Diagnostics& errors_;
  std::map<std::pair<bool, std::string>, Holder> holders_;
};

}  // namespace

void checkRowsDiffer(const std::vector<PlacedRow>& rows, config::Diagnostics& errors) {
  Holders holders(errors);
  for (const auto& row : rows) {
    for (const auto& field : kIdentifiers) {
      holders.add(row.particulars.*field.delivered, {row.device, &field, row.origin, true});
    }
  }
}

void checkDevicesDiffer(const Ledger& ledger, const kinds::Lowering& site,
                        config::Diagnostics& errors) {
  std::set<const kinds::Node*> outdated;
  std::vector<std::pair<std::string, Holders::Holder>> fromRows;
  for (const auto& rack : ledger) {
    for (const auto& device : rack.devices) {
      for (const auto& field : kIdentifiers) {
        const auto& value = device.after.*field.listed;
        if (value == device.before.*field.listed) continue;
        if (device.listed != nullptr) outdated.insert(&(*device.listed)[field.key]);
        for (const auto* row : device.rows) {
          if (row->particulars.*field.delivered != value) continue;
          fromRows.push_back({value, {device.name, &field, row->origin, true}});
        }
      }
    }
  }

  Holders holders(errors);
  const auto addAll = [&](const std::string& device, const kinds::Fields& fields) {
    for (const auto& field : kIdentifiers) {
      const auto& node = fields[field.key];
      if (!outdated.contains(&node)) holders.addDeclared(device, field, node);
    }
  };
  for (const auto& delivery : site.deliveries) {
    for (const auto& [name, item] : delivery.second.devices) addAll(name, item.fields);
  }
  for (const auto& device : site.fleet.devices()) {
    addAll(device.name, site.fleet.sourceOf(device).profile->fields);
  }
  for (const auto& [value, holder] : fromRows) holders.add(value, holder);
}

}  // namespace rackform::delivery
