// The mistakes that show only between documents: what a device needs of the rest of the site.

#include <algorithm>

#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "engine/contract/node_image.hpp"
#include "engine/contract/node_settings.hpp"
#include "engine/kinds/lowering.hpp"

namespace rackform::kinds {
namespace {

std::string briefList(std::vector<std::string> names) {
  return printable(joined(foldNames(std::move(names)), ", "), 120);
}

/// Says each thing once for all the devices that it concerns.
class Complaints {
 public:
  /// The names go between `before` and `after`.
  void add(const Node& cause, std::string before, const std::string& name, std::string after) {
    names_[{&cause, std::move(before), std::move(after)}].push_back(name);
  }

  void reportTo(config::Diagnostics& diagnostics) const {
    for (const auto& [complaint, names] : names_) {
      const auto& [cause, before, after] = complaint;
      diagnostics.add(*cause, before + briefList(names) + after);
    }
  }

 private:
  std::map<std::tuple<const Node*, std::string, std::string>, std::vector<std::string>> names_;
};

bool isLeftOut(const Node& node) {
  return node.isAbsent() || node.isNull();
}

void checkImageNeeds(const Device& device, const Lowering& lowering, Complaints& complaints) {
  const auto& source = lowering.fleet.sourceOf(device);
  const auto& fields = source.profile->fields;
  const auto& intent = source.profile->intent;
  const auto lacks = [&](const std::string& what, const std::string& remedy) {
    complaints.add(fields["image"], "an image needs " + what + ", and there is none for ",
                   device.name, remedy);
  };
  if (isLeftOut(fields["host"])) {
    lacks("a 'host'", "");
  } else if (source.hostSource != nullptr && !parseIpv4(source.host.host)) {
    lacks("an IPv4 address as 'host'", "");
  }
  if (isLeftOut(fields["hostMac"])) {
    lacks("a 'hostMac' to know its node by", "; import it, or set it in an override");
  }
  if (isLeftOut(fields["sshAccess.key"])) {
    lacks("an SSH key to install", "; set spec.ssh.key in the Site, or sshAccess.key");
  }
  if (!lowering.site.network.bootServer && !lowering.documents.mightDeclare("Network")) {
    lacks("a boot server", "; set spec.bootServer in a Network");
  }
  if (intent.image->stateless && intent.settings && intent.settings->hasSecrets) {
    complaints.add(fields["settings"],
                   "the settings " + config::inQuotes(intent.settings->name) +
                       " hold secrets, which cannot go with the stateless image of ",
                   device.name, ": it would fetch them over plain HTTP at every boot");
  }
}

void checkHostNeeds(const Device& device, const Lowering& lowering, Complaints& complaints) {
  const auto& profile = *lowering.fleet.sourceOf(device).profile;
  const auto& fields = profile.fields;
  if (profile.intent.image) checkImageNeeds(device, lowering, complaints);
  if (!isLeftOut(fields["host"])) return;
  if (profile.intent.settings) {
    complaints.add(fields["settings"], "settings need a 'host', and there is none for ",
                   device.name, "");
  }
  const auto baseline = lowering.site.baselines.find(profile.intent.firmware);
  if (baseline == lowering.site.baselines.end()) return;
  for (const auto& bundle : baseline->second.bundles) {
    if (bundle.device != device.role || bundle.route == Route::Bmc) continue;
    complaints.add(fields["firmware"],
                   "the bundle " + config::inQuotes(bundle.role) +
                       " goes through the operating system, and there is no 'host' for ",
                   device.name, "");
    return;
  }
}

/// Checks that DHCP can give each MAC its address, and DNS its name.
class LeaseCheck {
 public:
  LeaseCheck(Lowering& lowering, Complaints& complaints)
      : lowering_(lowering), complaints_(complaints) {
    const auto& network = lowering.site.network;
    for (const auto& subnet : network.subnets) {
      if (!subnet.gateway.empty()) holders_[subnet.gateway] = "the gateway";
    }
    if (network.bootServer) holders_.emplace(network.bootServer->address, "the boot server");
  }

  void check(const Device& device) {
    const auto& source = lowering_.fleet.sourceOf(device);
    const auto& fields = source.profile->fields;
    if (!device.bmcMac.empty() && source.address != nullptr) {
      checkAddress(device, *source.address, device.bmc.host, "bmc", &Subnet::holdsBmcs);
      checkName(device, *source.name, device.name + "-bmc");
    } else if (source.address != nullptr && isAtGateway(device)) {
      complaints_.add(*source.address, "the 'bmc' of ", device.name, " is at a gateway's address");
    }
    if (device.hostMac.empty()) return;
    if (source.hostSource != nullptr) {
      checkAddress(device, *source.hostSource, source.host.host, "host", &Subnet::holdsHosts);
      checkName(device, *source.name, device.name);
    } else if (isLeftOut(fields["host"])) {
      complaints_.add(*source.name, "DHCP has no address for the 'hostMac' of ", device.name,
                      "; give a 'host'");
    }
  }

 private:
  /// On another port, the gateway may be forwarding to it.
  bool isAtGateway(const Device& device) const {
    constexpr int kHttpsPort = 443;
    return device.bmc.port == kHttpsPort &&
           std::ranges::count(lowering_.site.network.subnets, device.bmc.host, &Subnet::gateway) >
               0;
  }

  void checkAddress(const Device& device, const Node& source, const std::string& text,
                    const std::string& key, bool Subnet::* holds) {
    const auto address = parseIpv4(text);
    if (!address) {
      complaints_.add(source, "DHCP needs an IPv4 address as the '" + key + "' of ", device.name,
                      "");
      return;
    }
    const bool held =
        std::ranges::any_of(lowering_.site.network.subnets, [&](const Subnet& subnet) {
          const auto range = rangeOf(subnet);
          return subnet.*holds && *address > range.first && *address < range.last;
        });
    if (!held) {
      complaints_.add(source, "DHCP cannot give ", device.name,
                      " this address: no subnet that holds '" + key + "' has it to give");
      return;
    }
    const auto holder = "the " + key + " of " + device.name;
    if (const auto [first, fresh] = holders_.emplace(text, holder); !fresh) {
      lowering_.errors.addOnce(
          source, "DHCP cannot give " + text + " to " + holder + ": " + first->second + " has it");
    }
  }

  void checkName(const Device& device, const Node& source, const std::string& name) {
    if (name.size() > 63 || name.find_first_of("_.") != name.npos || name.ends_with('-')) {
      complaints_.add(source, "DNS cannot carry the name of ", device.name,
                      ": use letters, digits and '-', up to 59 of them");
    } else if (const auto [first, fresh] = names_.emplace(lowercase(name), device.name); !fresh) {
      lowering_.errors.addOnce(source, "in DNS, " + device.name + " and " + first->second +
                                           " would both be " + config::inQuotes(first->first));
    }
  }

  Lowering& lowering_;
  Complaints& complaints_;
  std::map<std::string, std::string> holders_;  // By address.
  std::map<std::string, std::string> names_;    // Devices, by a name of theirs in DNS.
};

void checkCooling(Lowering& lowering) {
  std::set<std::string> units;
  for (const auto& device : lowering.fleet.devices()) {
    if (device.role == Role::Cooling) units.insert(device.name);
  }
  if (lowering.documents.mightDeclare("CoolingUnit")) return;
  std::set<const Node*> reported;
  for (const auto& [name, source] : lowering.coolingReferences) {
    if (units.contains(name) || !reported.insert(source).second) continue;
    lowering.errors.add(*source, "no CoolingUnit is named " + config::inQuotes(name) +
                                     config::suggestion(name, {units.begin(), units.end()}));
  }
}

/// Deleting a Rack, or a group of one, is no mistake: its Delivery just keeps the addresses.
void warnOfUnusedDeliveries(Lowering& lowering) {
  for (const auto& [rack, delivery] : lowering.deliveries) {
    std::vector<std::string> unused;
    for (const auto& [name, item] : delivery.devices) {
      if (!item.used) unused.push_back(name);
    }
    if (unused.empty()) continue;
    lowering.warnings.add(delivery.document->name(),
                          "no Rack has " + briefList(unused) +
                              ", so they are not managed; their "
                              "addresses stay taken while they are here");
  }
}

void settleAwaited(Lowering& lowering, Complaints& complaints) {
  std::set<std::string> present;
  for (const auto& device : lowering.fleet.devices()) {
    present.insert(device.rack);
    if (lowering.awaited.contains(device.parent)) {
      complaints.add(*lowering.fleet.sourceOf(device).name, "there is no address for the trays of ",
                     device.name, "");
    }
  }
  Complaints notes;
  std::set<std::string> undelivered;
  for (const auto& [name, device] : lowering.awaited) {
    if (!present.contains(device.rack)) {
      undelivered.insert(device.rack);  // That is normal for months, so it is no warning.
    } else if (device.profile->lifecycle == Lifecycle::Active) {
      notes.add(*device.name, "no address yet for ", name,
                ", which rackform leaves out; `rackform import` a delivery, or set 'bmc'");
    }
  }
  lowering.fleet.markUndelivered(undelivered);
  notes.reportTo(lowering.warnings);
}

}  // namespace

void checkAcrossDocuments(Lowering& lowering) {
  if (lowering.fleet.full()) return;
  lowering.fleet.checkIdentities();
  // A subnet with a mistake in it is missing, and its devices would all be blamed.
  const auto& network = lowering.site.network;
  const bool checksLeases =
      network.dhcp && !network.subnets.empty() &&
      network.subnets.size() == lowering.networkDocument->spec()["subnets"].entries.size();
  Complaints complaints;
  LeaseCheck leases(lowering, complaints);
  for (const auto& device : lowering.fleet.devices()) {
    if (device.lifecycle != Lifecycle::Active || !device.hasBmc()) continue;
    checkHostNeeds(device, lowering, complaints);
    if (checksLeases) leases.check(device);
  }
  settleAwaited(lowering, complaints);
  complaints.reportTo(lowering.errors);
  checkCooling(lowering);
  warnOfUnusedDeliveries(lowering);
}

}  // namespace rackform::kinds
