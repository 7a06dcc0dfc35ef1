#include "providers/infiniband/host_membership.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/text.hpp"
#include "engine/domain/cabling/host_ports.hpp"

namespace rackform::infiniband {
namespace {

/// A host's settings may be installing its driver while the step looks for its ports.
constexpr Duration kLongestDriverInstall = std::chrono::minutes(15);
/// Each one that is down costs a timeout.
constexpr std::size_t kMostUnseenHostsAsked = 16;

std::string keysArgument(const PKeys& keys) {
  return fmt::format("{:#x}", fmt::join(keys, ","));
}

}  // namespace

struct HostMembership::Seen {
  bool assumed = false;
  std::string noPorts;    // Why the host showed none.
  std::string noManager;  // Why its manager could not be read.
  bool settled = false;   // When last seen, it was where it now belongs.
  PKeys listed;           // The managed keys that list its ports.
  Edit edit;
  std::size_t formerPorts = 0;  // That have yet to leave.
  bool defaultIsFull = false;   // For its own ports.
  bool defaultNamesIt = false;
  ReadBack ports;
};

HostMembership::HostMembership(const Context& context, SubnetManager& manager, EditSteps& steps,
                               PortLedger& ledger, const Providers& others)
    : context_(context), manager_(manager), steps_(steps), ledger_(ledger), others_(others) {
  if (context.intent.partitions.empty()) return;
  const auto& design = context.fabric.design;
  for (const auto& cable : design.cables) {
    const auto& node = design.nodeAt(cable.lower);
    const Device* host = node.isSwitch() ? nullptr : context.site.inventory.find(node.name);
    if (host != nullptr && host->lifecycle == Lifecycle::Active &&
        context.site.machines.at(node.name).host) {
      adapters_[node.name].insert(cable.lower.port);
    }
  }
}

std::vector<Resource> HostMembership::declare() const {
  std::vector<Resource> resources;
  resources.reserve(adapters_.size());
  for (const auto& entry : adapters_)
    resources.push_back({.owner = kProviderName, .device = entry.first, .hosted = true});
  return resources;
}

PKey HostMembership::keyOf(const std::string& host) const {
  const auto found = context_.fabric.partitionOf.find(host);
  return found == context_.fabric.partitionOf.end() ? 0
                                                    : context_.intent.partitions.at(found->second);
}

/// Returns why the host shows no port, if it answers and shows none.
std::string HostMembership::learnPorts(const std::string& host) {
  auto* probe = others_.capability<HostProbe>(host);
  if (probe == nullptr || !adapters_.contains(host)) return "it has no host on this fabric";
  std::string output;
  std::string trouble;
  for (const char* program :
       {"ibstat", "/usr/sbin/ibstat"}) {  // An ordinary PATH lacks the second.
    try {
      output = probe->probe(host, {program});
      trouble.clear();
      break;
    } catch (const Unreachable&) {
      if (keyOf(host) != 0) throw;
      return {};  // It can leave a partition by the ports that it last showed.
    } catch (const Error& error) {
      if (trouble.empty()) trouble = error.what();
    }
  }
  Guids all;
  Guids designed;
  for (const auto& port : cabling::readHostPorts(output)) {
    if (port.medium != fabric::Medium::InfiniBand || port.portGuid == 0) continue;
    all.insert(port.portGuid);
    if (adapters_.at(host).contains(port.adapter)) designed.insert(port.portGuid);
  }
  if (all.empty()) return trouble.empty() ? "ibstat lists no InfiniBand port" : trouble;
  ledger_.sighted(host, designed.empty() ? all : designed);
  return {};
}

/// A partition that is no longer declared keeps its members, until one is to join another.
Belonging HostMembership::belongingOf(const std::string& host) {
  auto entry = ledger_.entryOf(host);
  Belonging belonging{.host = host,
                      .ports = std::move(entry.ports),
                      .former = std::move(entry.former),
                      .key = keyOf(host),
                      .managed = context_.declaredKeys()};
  if (belonging.key == 0) return belonging;
  belonging.name = context_.fabric.partitionOf.at(host);
  belonging.managed.merge(entry.keys);
  return belonging;
}

Goal HostMembership::goalOf(const Belonging& host) {
  return {editFor(host, *manager_.partitions()), host.ports, host.managed};
}

void HostMembership::settle(const Belonging& host) {
  ledger_.edit(host.host, [&](PortLedger::Entry& entry) {
    std::erase_if(entry.keys, [&](PKey key) { return host.managed.contains(key); });
    if (host.key != 0) entry.keys.insert(host.key);
    if (entry.keys.empty() || host.key != 0) entry.former.clear();
    entry.settled = true;
  });
}

void HostMembership::readManager(const Belonging& host, Seen& seen) {
  const auto table = manager_.partitions();
  seen.edit = editFor(host, *table);
  seen.listed = table->keysListing(host.ports, host.managed);
  for (const Guid port : host.former)
    seen.formerPorts += table->keysListing({port}, host.managed).size();
  seen.defaultIsFull = table->defaultMembership() == Membership::Full;
  if (const auto usual = table->partitions.find(kDefaultPKey); usual != table->partitions.end()) {
    seen.defaultNamesIt = !seen.defaultIsFull && std::ranges::any_of(host.ports, [&](Guid port) {
      const auto member = usual->second.find(port);
      return member && member->membership == Membership::Full;
    });
  }
  if (!seen.edit.empty() || host.ports.empty()) return;
  seen.ports = manager_.readBack(host.ports, host.managed, SubnetManager::Reach::OnePort);
  if (!seen.ports.isWrong()) settle(host);
}

/// A manager that is down holds up this change alone, and not the host's firmware.
Observation HostMembership::observe(const std::string& host) {
  Seen seen{.noPorts = learnPorts(host)};
  const Belonging belonging = belongingOf(host);
  if (belonging.ports.empty() && belonging.key == 0) return {.detail = Seen{}};
  try {
    readManager(belonging, seen);
  } catch (const Error& error) {
    seen.noManager = context_.secrets.scrub(error.what());
    auto entry = ledger_.entryOf(host);
    std::erase_if(entry.keys, [&](PKey key) { return !belonging.managed.contains(key); });
    seen.settled = belonging.key == 0 ? entry.keys.empty()
                                      : entry.settled && entry.keys == PKeys{belonging.key};
    seen.listed = std::move(entry.keys);
  }
  return {.detail = std::move(seen)};
}

Observation HostMembership::assumeFactory() const {
  return {.detail = Seen{.assumed = true}};
}

std::string HostMembership::describe(const PKeys& keys) const {
  std::vector<std::string> names;
  for (const PKey key : keys) {
    if (key != 0) names.push_back(context_.describe(key));
  }
  return names.empty() ? "none" : joined(names, " and ");
}

std::vector<FieldChange> HostMembership::differences(const std::string& host,
                                                     const Seen& seen) const {
  constexpr const char* kField = "infiniband.partition";
  const std::string wanted = describe({keyOf(host)});
  const std::string listed = describe(seen.listed);
  if (!seen.noManager.empty()) {
    if (seen.settled) return {};
    return {{kField, std::nullopt, wanted}};
  }
  std::vector<FieldChange> fields;
  if (listed != wanted) {
    fields.push_back({kField, seen.assumed ? std::nullopt : std::optional(listed), wanted});
  } else if (!seen.edit.joining.empty()) {
    fields.push_back({kField, listed + ", in part", wanted});
  }
  if (seen.formerPorts > 0)
    fields.push_back({"infiniband.formerPorts", counted(seen.formerPorts, "member"), "none"});
  if (seen.ports.isWrong())
    fields.push_back({"infiniband.portKeys", "not as configured", "as configured"});
  return fields;
}

Diff HostMembership::diff(const std::string& host, const Observation& observation) const {
  const auto& seen = std::any_cast<const Seen&>(observation.detail);
  const std::string& manager = context_.intent.device;
  const PKey key = keyOf(host);
  Diff diff;
  if (!seen.noPorts.empty()) diff.notices.push_back("its ports cannot be read: " + seen.noPorts);
  if (!seen.noManager.empty()) {
    diff.notices.push_back(
        fmt::format("its partition cannot be read from {}: {}", manager, seen.noManager));
  }
  if (seen.defaultNamesIt && key != 0) {
    diff.notices.push_back(manager +
                           " names it as a full member of the default partition, so "
                           "it can talk to every host");
  }
  Change change{.key = "infiniband", .fields = differences(host, seen)};
  if (change.fields.empty()) {
    if (key != 0 && seen.defaultIsFull && context_.intent.defaultMembership == Membership::Limited)
      diff.notices.push_back("any host can reach it until " + manager + " is as declared");
    return diff;
  }

  PKeys left = seen.listed;
  left.erase(key);
  if (!left.empty()) {
    diff.notices.push_back("this cuts it off from the other hosts of " + describe(left));
  } else if (seen.defaultIsFull && !seen.edit.joining.empty()) {
    diff.notices.emplace_back("its first key changes, which breaks its open connections");
  }
  const bool rejoins = std::ranges::any_of(seen.edit.joining, [&](Guid port) {
    return seen.edit.leaving.contains(key) && seen.edit.leaving.at(key).contains(port);
  });
  change.disturbs = !left.empty() || rejoins || (seen.defaultIsFull && !seen.edit.joining.empty());
  change.lostAtBoot = !seen.noPorts.empty();  // A boot in this plan may bring the driver.
  change.write = Step{.id = host + "/infiniband",
                      .owner = kProviderName,
                      .verb = verbs::kMembership,
                      .summary = key == 0 ? "take its ports out of " + describe(left)
                                          : "put its ports in " + describe({key}),
                      .targets = {host},
                      .arguments = {{"pkey", pkeyText(key)}},
                      .estimate = std::chrono::seconds(5),
                      .cuts = {manager}};  // So a hold on the manager stops it.
  if (!seen.assumed) change.write->expected["leaves"] = keysArgument(left);
  diff.changes.push_back(std::move(change));
  return diff;
}

Report HostMembership::check(const Step& step, const Attempt& attempt) {
  const std::string& host = step.targets.front();
  if (valueOf(step.arguments, "pkey") != pkeyText(keyOf(host))) {
    return step.carriedFrom ? Report::ready()
                            : Report::movedOn("its partition has changed since the plan");
  }
  if (auto held = steps_.admit(host, attempt)) return std::move(*held);
  // Once written, the step must be seen to its end even if the host goes down.
  if (attempt.writes == 0) {
    const std::string trouble = learnPorts(host);
    if (!trouble.empty() && keyOf(host) != 0 && ledger_.entryOf(host).ports.empty()) {
      const bool mayCome = context_.site.machines.at(host).settings != nullptr &&
                           context_.clock.now() < attempt.firstLook + kLongestDriverInstall;
      return mayCome ? Report::waiting(std::chrono::seconds(30), trouble) : Report::failed(trouble);
    }
  }
  const Belonging belonging = belongingOf(host);
  if (const auto shown = step.expected.find("leaves"); shown != step.expected.end()) {
    const auto planned = split(shown->second, ',');
    for (const PKey key : manager_.partitions()->keysListing(belonging.ports, belonging.managed)) {
      if (key == belonging.key || std::ranges::count(planned, pkeyText(key)) > 0) continue;
      return Report::movedOn(
          fmt::format("it is in {}, which the plan did not show", context_.describe(key)));
    }
  }
  Report report = steps_.check(goalOf(belonging), attempt);
  if (report.state == Report::State::Done) settle(belonging);
  return report;
}

Report HostMembership::start(const Step& step) {
  const Belonging belonging = belongingOf(step.targets.front());
  ledger_.edit(belonging.host, [&](PortLedger::Entry& entry) {
    if (belonging.key != 0) entry.keys.insert(belonging.key);
    entry.settled = false;
  });
  return steps_.start(goalOf(belonging));
}

bool HostMembership::hasJoined(const std::string& host) {
  return !manager_.partitions()->keysListing(ledger_.entryOf(host).ports, {keyOf(host)}).empty();
}

std::string HostMembership::findLeftBehind() {
  std::vector<std::string> asked;
  std::vector<std::string> unseen;
  for (const auto& entry : adapters_) {
    const std::string& host = entry.first;
    if (keyOf(host) == 0 || hasJoined(host)) continue;
    (ledger_.entryOf(host).ports.empty() ? unseen : asked).push_back(host);
  }
  const std::size_t sampled = std::min(unseen.size(), kMostUnseenHostsAsked);
  for (std::size_t at = 0; at < sampled; ++at)
    asked.push_back(unseen[at * unseen.size() / sampled]);
  for (const auto& host : asked) {
    try {
      if (!learnPorts(host).empty()) continue;
    } catch (const Unreachable&) {
      continue;  // A dead tray must not keep the fabric open.
    }
    if (!hasJoined(host)) return host;
  }
  return {};
}

}  // namespace rackform::infiniband
