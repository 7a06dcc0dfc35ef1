#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "engine/contract/provider.hpp"
#include "engine/contract/secrets.hpp"
#include "engine/contract/site.hpp"
#include "engine/contract/store.hpp"

namespace rackform::node {

/// Manages node settings and the firmware of ConnectX and BlueField adapters, over SSH. Offers
/// Launcher, HostReader, LogSource and Flasher for each device that has a host. It connects to none
/// until it is asked. The arguments must outlive it.
std::unique_ptr<Provider> makeSshProvider(const Site& site, Secrets& secrets, Notes& notes,
                                          const Clock& clock);

/// Only runs jobs on this machine and reads it, as `device`. Jobs go in `workDirectory`.
std::unique_ptr<Provider> makeLocalProvider(std::string device,
                                            std::filesystem::path workDirectory);

}  // namespace rackform::node
