#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "providers/sim/bmc/boot_loader.hpp"
#include "providers/sim/bmc/machine.hpp"

namespace rackform::sim {

/// iPXE, an installer and cloud-init, as far as a boot server can tell. It keeps its state in
/// `folder`, and reports `hostKey`, an OpenSSH public key. The references must outlive it.
std::unique_ptr<BootLoader> makeNetworkBoot(Machine& machine, Installable& system,
                                            const Description& site,
                                            const std::filesystem::path& folder,
                                            const std::string& hostKey);

}  // namespace rackform::sim
