#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/domain/delivery/csv.hpp"
#include "engine/domain/delivery/vocabulary.hpp"

namespace rackform::delivery {

/// A row, read as headings.
struct Columns {
  explicit Columns(const CsvRow& row);

  /// What a row of headings needs and this lacks, such as "rack". Empty if it is one.
  std::vector<std::string> lacking() const;
  /// The best of those that say where a device is.
  std::optional<Field> position() const;

  std::vector<std::string> headings;
  std::map<Meaning, std::size_t> indexes;
  std::vector<std::pair<std::size_t, std::size_t>> clashes;  // Two that mean the same.
  std::vector<std::string> ignored;
};

}  // namespace rackform::delivery
