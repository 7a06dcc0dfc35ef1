#pragma once

#include <string>

#include "engine/base/json.hpp"
#include "engine/contract/fabric.hpp"

namespace rackform::cli {

/// `shown` is the fabric's design, or a part of it.
std::string designText(const Fabric& fabric, const fabric::Design& shown);
json::object designJson(const Fabric& fabric, const fabric::Design& shown);

}  // namespace rackform::cli
