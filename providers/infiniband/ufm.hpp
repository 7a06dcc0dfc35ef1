#pragma once

#include <memory>

#include "providers/infiniband/subnet_manager.hpp"

namespace rackform::infiniband {

/// It sets members. The default membership and the keys have no setter, so it compares them.
std::unique_ptr<SubnetManager> makeUfm(const Context& context);

}  // namespace rackform::infiniband
