#pragma once

#include <memory>

#include "providers/infiniband/subnet_manager.hpp"

namespace rackform::infiniband {

/// It edits OpenSM's two files, has them reloaded, and reads the ports back.
std::unique_ptr<SubnetManager> makeOpenSm(const Context& context);

}  // namespace rackform::infiniband
