#pragma once

// The files of a NoCloud seed. They are JSON, which is YAML, so that no text can become structure.

#include <string>

#include "providers/boot/order.hpp"

namespace rackform::boot {

/// `instance` differs from one boot to the next.
std::string metaData(const Order& order, const std::string& instance);

/// For the installer, unless the order is stateless. `seed` is the folder that the node reports to.
std::string userData(const Order& order, const std::string& seed);

}  // namespace rackform::boot
