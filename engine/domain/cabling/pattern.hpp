#pragma once

#include <string>
#include <vector>

#include "engine/domain/cabling/problem.hpp"
#include "engine/domain/cabling/seen.hpp"

namespace rackform::cabling {

struct Pattern {
  std::vector<std::string> rules;  // What most of the fabric does, a sentence each.
  std::vector<Problem> problems;   // What breaks them.
};

/// For a fabric with no design.
Pattern inferPattern(const Seen& seen);

}  // namespace rackform::cabling
