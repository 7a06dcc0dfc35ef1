#include "engine/workflows/cabling/check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "engine/domain/cabling/dump.hpp"
#include "engine/domain/cabling/host_ports.hpp"
#include "engine/run/workers.hpp"
#include "engine/workflows/cabling/findings.hpp"

namespace rackform::cabling {
namespace {

using Failures = std::map<std::string, std::string>;

std::string foldedText(std::vector<std::string> names) {
  constexpr std::size_t kLongestList = 400;
  return printable(joined(foldNames(std::move(names)), ","), kLongestList);
}

Identities declaredIdentities(const Site& site) {
  Identities known;
  for (const auto& device : site.inventory.devices()) {
    if (!device.hostMac.empty()) known.byMac[device.hostMac] = {device.name, ""};
    if (device.role == Role::Server || device.role == Role::Service)
      known.guests.insert(device.name);
  }
  return known;
}

/// An Ethernet port's GUID is its MAC in the modified EUI-64 form. Empty if this one is not.
std::string macInGuid(Guid guid) {
  const auto byte = [&](unsigned nth) { return guid >> (56 - nth * 8) & 0xffU; };
  if (byte(3) != 0xff || byte(4) != 0xfe) return {};
  return fmt::format("{:02x}:{:02x}:{:02x}:{:02x}:{:02x}:{:02x}", byte(0) ^ 2U, byte(1), byte(2),
                     byte(5), byte(6), byte(7));
}

void learnPorts(const std::string& host, const std::vector<HostPort>& ports, Identities& known) {
  for (const auto& port : ports) {
    if (port.medium == fabric::Medium::Ethernet) {
      if (const auto mac = macInGuid(port.portGuid); !mac.empty()) known.byMac[mac] = {host, ""};
      continue;
    }
    if (port.nodeGuid != 0) known.byGuid.try_emplace(port.nodeGuid, NamedPort{host, port.adapter});
    if (port.portGuid != 0) known.byGuid[port.portGuid] = {host, port.adapter};
  }
}

template <typename Wanted>
std::vector<std::string> activeWith(std::vector<std::string> names,
                                    const Environment& environment) {
  std::erase_if(names, [&](const std::string& name) {
    const Device* device = environment.site.inventory.find(name);
    return device == nullptr || device->lifecycle != Lifecycle::Active ||
           environment.providers.capability<Wanted>(name) == nullptr;
  });
  return names;
}

/// Side by side, and logs out of each.
Failures askEach(const std::vector<std::string>& devices, const Environment& environment,
                 const std::function<void(std::size_t)>& ask) {
  Failures failures;
  std::mutex mutex;
  forEachInParallel(devices.size(), [&](std::size_t at) {
    if (environment.interrupts > 0) throw Error("interrupted");
    try {
      ask(at);
    } catch (const Error& error) {
      const std::scoped_lock lock(mutex);
      failures[devices[at]] = environment.safe(error.what());
    }
    for (Provider* provider : environment.providers.all()) provider->leave(devices[at]);
  });
  return failures;
}

Failures learnFromHosts(const Fabric& fabric, const Focus& focus, const Environment& environment,
                        Identities& known) {
  std::vector<std::string> hosts;
  for (const auto& node : fabric.design.nodes) {
    if (!node.isSwitch() && focus.has(node.name)) hosts.push_back(node.name);
  }
  hosts = activeWith<HostProbe>(std::move(hosts), environment);
  std::vector<std::vector<HostPort>> ports(hosts.size());
  auto failures = askEach(hosts, environment, [&](std::size_t at) {
    auto* host = environment.providers.capability<HostProbe>(hosts[at]);
    ports[at] = readHostPorts(host->probe(hosts[at], {"ibstat"}));
  });
  for (std::size_t at = 0; at < hosts.size(); ++at) learnPorts(hosts[at], ports[at], known);
  return failures;
}

/// A host with no link is a problem already.
void remarkOnSilentHosts(Failures silent, Comparison& comparison) {
  for (const auto& problem : comparison.problems) {
    for (const auto& [node, port] : problem.ports) {
      if (port.empty()) silent.erase(node);
    }
  }
  if (silent.empty()) return;
  std::vector<std::string> names;
  for (const auto& entry : silent) names.push_back(entry.first);
  comparison.remarks.push_back(
      fmt::format("Known by name alone, since ibstat gave no answer: {} ({}: {}).",
                  foldedText(names), names.front(), silent.begin()->second));
}

CheckResult compared(const Fabric& fabric, const Seen& seen, const Identities& known,
                     const Focus& focus) {
  CheckResult result = resultFor(seen);
  result.fabric = fabric.name;
  result.comparison = compare(fabric.design, seen, known, focus);
  return result;
}

}  // namespace

CheckResult resultFor(const Seen& seen) {
  const auto count = [&](SeenNode::Kind kind) {
    return static_cast<int>(std::ranges::count(seen.nodes, kind, &SeenNode::kind));
  };
  return {.switches = count(SeenNode::Kind::Switch), .adapters = count(SeenNode::Kind::Adapter)};
}

CheckResult checkDump(const Fabric& fabric, const Seen& seen, const Focus& focus,
                      const Site& site) {
  return compared(fabric, seen, declaredIdentities(site), focus);
}

std::string whyUnaskable(const Fabric& fabric, const Environment& environment) {
  if (!activeWith<LinkReader>(fabric.devices, environment).empty()) return {};
  return fabric.type == Fabric::Type::InfiniBand ? "the site names no subnet manager to ask"
                                                 : "none of its active switches has an address";
}

CheckResult checkLive(const Fabric& fabric, const Focus& focus, const Environment& environment) {
  const auto devices = activeWith<LinkReader>(fabric.devices, environment);
  std::vector<std::optional<Seen>> answers(devices.size());
  auto unreachable = askEach(devices, environment, [&](std::size_t at) {
    answers[at] = environment.providers.capability<LinkReader>(devices[at])->readLinks(devices[at]);
  });
  std::vector<Seen> parts;
  for (auto& answer : answers) {
    if (answer) parts.push_back(std::move(*answer));
  }

  Identities known = declaredIdentities(environment.site);
  Failures silent;
  if (!parts.empty() && fabric.isScaleOut())
    silent = learnFromHosts(fabric, focus, environment, known);
  // An empty list would say that every switch was asked.
  const Seen seen = parts.empty() ? Seen{.asked = {""}} : merged(std::move(parts));
  CheckResult result = compared(fabric, seen, known, focus);
  remarkOnSilentHosts(std::move(silent), result.comparison);

  const auto& unseen = result.comparison.unseenSwitches;
  std::erase_if(unreachable, [&](const auto& entry) {
    const bool isSwitch = environment.site.inventory.at(entry.first).role == Role::FabricSwitch;
    const bool missed = isSwitch ? std::ranges::count(unseen, entry.first) != 0 : !unseen.empty();
    return !missed && !focus.has(entry.first);
  });
  result.unreachable = std::move(unreachable);
  return result;
}

std::vector<std::string> gapsOf(const CheckResult& result) {
  const Comparison& comparison = result.comparison;
  std::vector<std::string> gaps;
  if (comparison.unseen > 0) {
    gaps.push_back(fmt::format("Unknown: {} of {}, since neither end was read.",
                               counted(std::size_t(comparison.unseen), "cable"),
                               foldedText(comparison.unseenSwitches)));
  }
  if (comparison.unverified > 0) {
    gaps.push_back(fmt::format(
        "Unverified: {} in the places of {}. They do not name their host and port as the design "
        "does, so a swap between them would not show.",
        counted(std::size_t(comparison.unverified), "adapter"),
        foldedText(comparison.unverifiedHosts)));
  }
  if (comparison.unmeasured > 0) {
    gaps.push_back(fmt::format("Not shown: the speed of {}.",
                               counted(std::size_t(comparison.unmeasured), "cable")));
  }
  return gaps;
}

void remember(const CheckResult& result, const Focus& focus, Time now, bool simulated,
              Notes& notes) {
  const Comparison& comparison = result.comparison;
  std::set<std::string> unseen(comparison.unseenHosts.begin(), comparison.unseenHosts.end());
  unseen.insert(comparison.unseenSwitches.begin(), comparison.unseenSwitches.end());
  const auto stays = [&](const Problem& earlier) {
    const auto isUnseen = [&](const NamedPort& port) {
      const bool cameUp = port.port.empty() && comparison.linkedUnseenHosts.contains(port.node);
      return unseen.contains(port.node) && !cameUp;
    };
    if (!focus.covers(earlier)) return true;
    // What the design lacks is never among the unseen, so the switch that it is on decides.
    if (earlier.kind == Problem::Kind::Unexpected) {
      return std::ranges::any_of(earlier.ports, isUnseen);
    }
    return std::ranges::all_of(earlier.ports, isUnseen);
  };
  keepFindings(result.fabric, {now, simulated, comparison.problems, gapsOf(result)},
               comparison.partial, stays, notes);
}

}  // namespace rackform::cabling
