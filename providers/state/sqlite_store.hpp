#pragma once

#include <filesystem>
#include <memory>

#include "engine/contract/store.hpp"

namespace rackform::state {

/// Opens the state in `directory`, and creates it if need be. Leases run on `leaseClock`, which is
/// real time outside tests. `who` names this operator in leases and runs.
std::unique_ptr<Store> openSqliteStore(const std::filesystem::path& directory,
                                       const Clock& leaseClock, const std::string& who);

}  // namespace rackform::state
