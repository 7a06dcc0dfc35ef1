#pragma once

// The stages of reading a plan: rows, then devices and cables, then their places in the fabric.

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/error.hpp"
#include "engine/domain/cabling/plan_sheet.hpp"

namespace rackform::cabling::plans {

struct RowEnd {
  std::string device;
  std::string port;
  std::string place;  // Its rack or location, if the sheet says.
  std::optional<fabric::Tier> tier;
  bool isSwitch = false;  // Known to be one.
  int column = 0;         // Of the port, from 1.
};

struct Row {
  const Sheet* sheet = nullptr;
  int line = 0;
  std::array<RowEnd, 2> ends;
  int gbps = 0;
  int rail = -1;  // As written, so perhaps from 0.
  int plane = -1;
  Ipv4 address = 0;
  std::string status;  // In lower case.
};

/// Adds the sheet's cables to `rows`.
void readRows(const Sheet& sheet, std::vector<Row>& rows, std::vector<Diagnostic>& mistakes);

/// Takes a design whose hosts are told from its switches, and whose cables have their ends in the
/// sheet's order. A switch is a leaf there unless `tiered` says that the sheet gave its tier.
void findStructure(fabric::Design& design, const std::vector<bool>& tiered);

}  // namespace rackform::cabling::plans
