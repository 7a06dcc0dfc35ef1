#pragma once

// What a healthy group reaches, going by the figures of groups like it.

#include <cstddef>
#include <vector>

#include "engine/domain/isolation/ruling.hpp"

namespace rackform::isolation {

/// The figures of one shape that passed their thresholds.
class Peers {
 public:
  void addElsewhere(const std::vector<double>& figures);
  /// A control is a group whose nodes had all passed before. `nodes` must outlive this.
  void add(double figure, const Group& nodes, bool control);

  /// Different groups, however often each was tested.
  std::size_t groups() const;
  /// The middle of the fastest cluster. Faults only slow a group, and one spoils all of it, so
  /// the healthy ones may be few; a lone fast figure among many is set aside. Needs a figure.
  double healthy(double tolerance) const;

 private:
  struct Entry {
    double figure = 0;
    const Group* nodes = nullptr;  // Null if it was measured elsewhere.
    bool control = false;
  };

  double anchor() const;

  std::vector<Entry> entries_;
};

bool isUsableFigure(double figure);

}  // namespace rackform::isolation
