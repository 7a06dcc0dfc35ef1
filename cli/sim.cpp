#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/simulation.hpp"
#include "cli/views/output.hpp"
#include "cli/workspace.hpp"
#include "engine/base/text.hpp"

namespace rackform::cli {
namespace {

std::string loginAdvice(const sim::Description& description, const sim::Addresses& hosts,
                        const std::filesystem::path& directory) {
  for (const auto& device : description.devices) {
    if (!hosts.contains(device.name)) continue;
    const sim::Address& host = hosts.at(device.name);
    return fmt::format(
        "A compute tray's host answers SSH once it has booted, and takes any key. For {}:\n"
        "  ssh -i {} -o UserKnownHostsFile={} -p {} {} nvidia-smi nvlink -s\n",
        device.name, shellWord((directory / "login-key").string()),
        shellWord('"' + (directory / "known_hosts").string() + '"'), host.port,
        shellWord(device.hostUsername + '@' + host.host));
  }
  return {};
}

void announce(const sim::Description& description, const sim::Addresses& addresses,
              const sim::Addresses& hosts, const std::filesystem::path& directory, bool asJson) {
  json::array devices;
  std::vector<std::vector<std::string>> rows;
  for (const auto& device : description.devices) {
    const auto& [host, port, tls] = addresses.at(device.name);
    const auto url = Endpoint{tls, host, port}.origin();
    devices.emplace_back(
        json::object{{"name", device.name}, {"url", url}, {"username", device.username}});
    rows.push_back({device.name, url, device.username});
    if (const auto found = hosts.find(device.name); found != hosts.end()) {
      const sim::Address& ssh = found->second;
      devices.back().as_object()["host"] = {
          {"address", ssh.host}, {"port", ssh.port}, {"username", device.hostUsername}};
      const auto shown = ssh.host.find(':') == std::string::npos ? ssh.host : '[' + ssh.host + ']';
      rows.back().push_back(fmt::format("ssh://{}@{}:{}", device.hostUsername, shown, ssh.port));
    }
  }
  const auto certificate = (directory / "certificate.pem").string();
  if (asJson) {
    printJsonLine({{"devices", devices},
                   {"factoryPassword", sim::kFactoryPassword},
                   {"certificate", certificate},
                   {"loginKey", (directory / "login-key").string()},
                   {"knownHosts", (directory / "known_hosts").string()}});
    return;
  }
  printResult(fmt::format(
      "{}\nServing {} until Ctrl-C. A new one takes the password {}, and then demands another.\n"
      "Their certificate is {}\n{}",
      table(rows), counted(rows.size(), "simulated device"), sim::kFactoryPassword, certificate,
      loginAdvice(description, hosts, directory)));
}

}  // namespace

int runSim(const Options& options) {
  Options simulated = options;
  simulated.sim = true;
  const Workspace workspace(simulated);
  auto description = describeHardware(workspace.site(), options.faults, false);
  // A device that is declared on loopback is served there, so that the same site can be applied.
  for (auto& device : description.devices) {
    const Endpoint& bmc = workspace.site().inventory.at(device.name).bmc;
    if (bmc.isLoopback())
      device.address = {bmc.host == "localhost" ? "127.0.0.1" : bmc.host, bmc.port, bmc.tls};
    if (const auto& host = workspace.site().machines.at(device.name).host) {
      const auto& [name, port] = host->address;
      if (Endpoint{false, name, port}.isLoopback()) device.hostAddress = {name, port, false};
    }
  }
  const auto directory = workspace.stateRoot() / "served";
  sim::serve(directory, description, options.timeScale.value_or(1),
             [&](const sim::Addresses& addresses, const sim::Addresses& hosts) {
               announce(description, addresses, hosts, directory, options.json);
             });
  return kExitSuccess;
}

}  // namespace rackform::cli
