#pragma once

#include <string>

#include "engine/base/files.hpp"

namespace rackform::boot {

/// A name that any process on this machine can see to be in use, until this object or its process
/// ends, however that happens. An arming counts only while its attendant is present.
class Attendant {
 public:
  Attendant();

  const std::string& name() const { return name_; }
  static bool isPresent(const std::string& name);

 private:
  std::string name_;
  Descriptor socket_;
};

}  // namespace rackform::boot
