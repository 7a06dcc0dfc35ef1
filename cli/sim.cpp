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
    if (!sim::isComputeTray(device.hardware)) continue;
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

void announce(const sim::Description& description, const sim::Listening& listening,
              const std::filesystem::path& directory, bool asJson) {
  json::array devices;
  std::vector<std::vector<std::string>> rows;
  const auto origin = [](const sim::Address& at) {
    return Endpoint{at.tls, at.host, at.port}.origin();
  };
  for (const auto& device : description.devices) {
    json::object entry{{"name", device.name}};
    auto& row = rows.emplace_back(std::vector<std::string>{device.name, "-", "-"});
    if (const auto found = listening.bmcs.find(device.name); found != listening.bmcs.end()) {
      entry["url"] = row[1] = origin(found->second);
      entry["username"] = row[2] = device.username;
    }
    if (sim::hasApiAlone(device.hardware)) {
      entry["url"] = row[1] = origin(listening.switchApis.at(device.name));
      entry["username"] = row[2] = device.username;
      entry["password"] = device.password;
      row.push_back("password " + device.password);
    }
    if (const auto found = listening.hosts.find(device.name); found != listening.hosts.end()) {
      const sim::Address& ssh = found->second;
      entry["host"] = {
          {"address", ssh.host}, {"port", ssh.port}, {"username", device.hostUsername}};
      const auto shown = ssh.host.find(':') == std::string::npos ? ssh.host : '[' + ssh.host + ']';
      row.push_back(fmt::format("ssh://{}@{}:{}", device.hostUsername, shown, ssh.port));
    }
    if (device.switchOs) {
      entry["switchOsUrl"] = row.emplace_back(origin(listening.switchApis.at(device.name)));
    }
    devices.push_back(std::move(entry));
  }
  const auto certificate = (directory / "certificate.pem").string();
  if (asJson) {
    printJsonLine({{"devices", devices},
                   {"switchOsFactoryPassword", sim::kSwitchOsFactoryPassword},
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
      loginAdvice(description, listening.hosts, directory)));
}

std::optional<sim::Address> onLoopback(const Endpoint& declared) {
  if (!declared.isLoopback()) return std::nullopt;
  return sim::Address{declared.host == "localhost" ? "127.0.0.1" : declared.host, declared.port,
                      declared.tls};
}

/// What is declared on loopback is served there, so that the same site can be applied.
void placeAsDeclared(sim::DeviceDescription& device, const Site& site) {
  const bool bmc = sim::hasBmc(device.hardware);
  const MachineIntent& intent = site.machines.at(device.name);
  if (bmc) device.address = onLoopback(site.inventory.at(device.name).bmc);
  if (intent.api) device.switchApiAddress = onLoopback(intent.api->endpoint);
  if (const auto& host = bmc ? intent.host : intent.serviceHost) {
    device.hostAddress = onLoopback({false, host->address.host, host->address.port});
  }
  if (const auto& system = intent.switchOs) {
    device.switchApiAddress = onLoopback(system->api);
    device.hostAddress = onLoopback({false, system->api.host, system->sshPort});
  }
}

}  // namespace

int runSim(const Options& options) {
  Options simulated = options;
  simulated.sim = true;
  const Workspace workspace(simulated);
  auto description = describeHardware(workspace.site(), options.faults, false);
  const Site& site = workspace.site();
  // A service with no host is this machine's own dnsmasq or OpenSM.
  std::erase_if(description.devices, [&](const sim::DeviceDescription& device) {
    const MachineIntent& intent = site.machines.at(device.name);
    return !sim::hasBmc(device.hardware) && !intent.api && !intent.serviceHost;
  });
  for (auto& device : description.devices) placeAsDeclared(device, site);
  const auto directory = workspace.stateRoot() / "served";
  sim::serve(directory, description, options.timeScale.value_or(1),
             [&](const sim::Listening& listening) {
               announce(description, listening, directory, options.json);
             });
  return kExitSuccess;
}

}  // namespace rackform::cli
