#pragma once

#include <string>

namespace rackform {

/// A well-known model, and the results that have been published for it.
struct Workload {
  std::string name;    // "llama31-8b"
  std::string digest;  // Changes when a figure does.
};

}  // namespace rackform
