#pragma once

// Finds the device that each row of a sheet is about.

#include <map>
#include <string>
#include <vector>

#include "engine/kinds/import/sheet.hpp"
#include "engine/kinds/lowering.hpp"

namespace rackform::delivery {

struct PlacedRow {
  SourcePosition origin;
  std::string rack;
  std::string device;
  Role role = Role::Compute;
  Particulars particulars;
};

struct DeliveredRack {
  std::string name;
  std::string model;
  bool declared = false;  // Some Rack document has it.
};

class Placement {
 public:
  /// `model` is for the racks that the site lacks; empty to take the one that its racks have.
  Placement(const kinds::Lowering& site, std::string model, config::Diagnostics& errors);

  /// The rows of one sheet. Reports those that fit no device, or the same one.
  std::vector<PlacedRow> place(const std::vector<SheetRow>& rows);

  /// Those that some row has named.
  const std::map<std::string, DeliveredRack>& racks() const { return delivered_; }

 private:
  const DeliveredRack* rackOf(const SheetRow& row);
  std::vector<std::string> modelNames() const;
  std::vector<const Rack*> declaredAs(const std::string& typed) const;

  const kinds::Lowering& site_;
  std::string model_;
  config::Diagnostics& errors_;
  std::map<std::string, DeliveredRack> delivered_;
  std::map<std::string, const DeliveredRack*> bySpelling_;  // Null after a mistake.
  std::map<std::string, std::string> newNames_;             // By their form without zeros.
};

}  // namespace rackform::delivery
