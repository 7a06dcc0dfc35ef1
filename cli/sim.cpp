#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/simulation.hpp"
#include "cli/views/output.hpp"
#include "cli/workspace.hpp"
#include "engine/base/text.hpp"

namespace rackform::cli {
namespace {

void announce(const sim::Description& description, const sim::Addresses& addresses,
              const std::filesystem::path& directory, bool asJson) {
  json::array devices;
  std::vector<std::vector<std::string>> rows;
  for (const auto& device : description.devices) {
    const auto& [host, port, tls] = addresses.at(device.name);
    const auto url = Endpoint{tls, host, port}.origin();
    devices.emplace_back(
        json::object{{"name", device.name}, {"url", url}, {"username", device.username}});
    rows.push_back({device.name, url, device.username});
  }
  const auto certificate = (directory / "certificate.pem").string();
  if (asJson) {
    printJsonLine({{"devices", devices},
                   {"factoryPassword", sim::kFactoryPassword},
                   {"certificate", certificate}});
    return;
  }
  printResult(fmt::format(
      "{}\nServing {} until Ctrl-C. A new one takes the password {}, and then demands another.\n"
      "Their certificate is {}\n",
      table(rows), counted(rows.size(), "simulated device"), sim::kFactoryPassword, certificate));
}

}  // namespace

int runSim(const Options& options) {
  Options simulated = options;
  simulated.sim = true;
  const Workspace workspace(simulated);
  auto description = describeHardware(workspace.site(), options.faults);
  // A device that is declared on loopback is served there, so that the same site can be applied.
  for (auto& device : description.devices) {
    const Endpoint& bmc = workspace.site().inventory.at(device.name).bmc;
    if (bmc.isLoopback())
      device.address = {bmc.host == "localhost" ? "127.0.0.1" : bmc.host, bmc.port, bmc.tls};
  }
  const auto directory = workspace.stateRoot() / "served";
  sim::serve(directory, description, options.timeScale.value_or(1),
             [&](const sim::Addresses& addresses) {
               announce(description, addresses, directory, options.json);
             });
  return kExitSuccess;
}

}  // namespace rackform::cli
