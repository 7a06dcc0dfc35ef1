#include "providers/boot/nodes.hpp"

#include "providers/boot/keys.hpp"
#include "providers/boot/scripts.hpp"

namespace rackform::boot {

std::vector<const Device*> nodesOf(const Site& site) {
  std::vector<const Device*> nodes;
  for (const Device& device : site.inventory.devices()) {
    const MachineIntent& machine = site.machines.at(device.name);
    if (device.lifecycle == Lifecycle::Active && machine.image && machine.host) {
      nodes.push_back(&device);
    }
  }
  return nodes;
}

const NodeImage& imageOf(const Site& site, const std::string& device) {
  const auto machine = site.machines.find(device);
  if (machine == site.machines.end() || !machine->second.image || !machine->second.host) {
    throw Error("the site no longer gives " + device + " an image");
  }
  return *machine->second.image;
}

std::optional<std::string> whyNotBootable(const Site& site, const Device& device) {
  imageOf(site, device.name);
  const SshAccess& access = *site.machines.at(device.name).host->access;
  if (!site.network.bootServer) return "its image needs a Network with a bootServer";
  if (device.hostMac.empty()) return "its image needs its hostMac";
  if (!access.knownHosts.empty()) {
    return "a node that boots an image makes a new host key, which knownHosts cannot list; give "
           "these nodes sshAccess: {knownHosts: null}, and the key that they report is pinned";
  }
  try {
    nodeScript(orderFor(site, device, ""), site.network.bootServer->url(), std::string(32, '0'));
  } catch (const Error& error) {
    return error.what();
  }
  return std::nullopt;
}

std::string siteKeyOf(const Site& site, const std::string& device, Secrets& secrets) {
  const SshAccess& access = *site.machines.at(device).host->access;
  if (!access.key) throw Error("the site names no SSH key to put on " + device);
  const auto key = publicHalfOf(secrets.reveal(*access.key),
                                access.passphrase ? secrets.reveal(*access.passphrase) : "");
  if (key) return *key;
  throw Error("the SSH key " + access.key->describe() +
              " is no private key in OpenSSH's format or in PEM, or its passphrase is wrong");
}

}  // namespace rackform::boot
