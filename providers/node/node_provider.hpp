#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "engine/contract/provider.hpp"
#include "engine/contract/secrets.hpp"
#include "engine/contract/site.hpp"
#include "engine/contract/store.hpp"

namespace rackform::node {

/// Offers Launcher and HostReader, over SSH, for each device that has a host. It connects to none
/// until it is asked. The arguments must outlive it.
std::unique_ptr<Provider> makeSshProvider(const Site& site, Secrets& secrets, Notes& notes,
                                          const Clock& clock);

/// The same for this machine, under the name `device`. Jobs have their folders in `workDirectory`.
std::unique_ptr<Provider> makeLocalProvider(std::string device,
                                            std::filesystem::path workDirectory);

}  // namespace rackform::node
