#pragma once

// Between a site and the simulator, which know nothing of each other.

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "cli/options.hpp"
#include "engine/contract/secrets.hpp"
#include "engine/contract/site.hpp"
#include "providers/sim/simulator.hpp"

namespace rackform::cli {

/// The hidden first argument that makes this binary the simulator's process.
inline constexpr std::string_view kServeAttached = "--serve-attached-simulator";

int serveAttachedSimulator(const std::filesystem::path& directory);

std::string faultHelp();

/// The hardware that a site declares. Throws Error for a fault or a device that does not exist.
/// `burnsIn` says that the command will run jobs, which decides what the fault `hang` means.
sim::Description describeHardware(const Site& site, const std::vector<std::string>& faults,
                                  bool burnsIn);

/// Starts or joins the simulator in `directory`, and points the site at it: its addresses, its
/// certificate, its factory password, its hosts, and stand-ins for the bundles.
std::unique_ptr<sim::Attachment> rehearse(Site& site, const std::filesystem::path& directory,
                                          const Options& options);

/// Makes up a password for each reference, and a key for the hosts, and reads none.
std::unique_ptr<Secrets> standInSecrets();

}  // namespace rackform::cli
