#include "engine/workflows/nvlink/reading.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/text.hpp"
#include "engine/contract/fabric.hpp"
#include "engine/run/workers.hpp"

namespace rackform::nvlink {
namespace {

using Standing = Tray::Standing;

Verdict blockedBy(std::string reason) {
  return {Outcome::Blocked, "NVLink: " + std::move(reason), Remedy::Apply};
}

std::vector<Guid> guidsOf(const TrayReading& tray) {
  constexpr Guid kStandInsPerTray = 1024;
  std::vector<Guid> guids;
  for (int at = 0; tray.assumed && at < std::max(tray.device->gpus, 1); ++at) {
    guids.push_back(Guid(tray.device->number) * kStandInsPerTray + Guid(at));
  }
  if (tray.assumed || !tray.gpus) return guids;
  for (const Gpu& gpu : *tray.gpus) guids.push_back(gpu.guid);
  return guids;
}

class RackAssessor {
 public:
  RackAssessor(const RackReading& reading, const Site& site)
      : reading_(reading),
        site_(site),
        situation_{reading.domain.partitions, nvlinkFabricOf(site)->nvlink->partitions,
                   reading.made} {}

  Findings run() && {
    for (const TrayReading& tray : reading_.trays) addTray(tray);
    const auto members = membersExcept({});
    findings_.cluster = clusterOf(members);
    // What a restart cannot mend also says that its GUIDs are not to be trusted.
    for (const auto& [name, misfit] : findMisfits(members)) {
      if (!misfit.stale) giveUp(name, verdictOf(misfit));
    }
    if (known()) planPartitions();
    judgeCliques();
    noteStrangers();
    return std::move(findings_);
  }

 private:
  bool known() const { return reading_.domain.trouble.empty(); }
  std::string controller() const { return "its controller, on " + reading_.leader + ", "; }

  void addTray(const TrayReading& tray) {
    const std::string& name = tray.device->name;
    situation_.trays.push_back(
        {name, nvlinkPartitionOf(site_, name), guidsOf(tray), tray.standing, tray.why});
    if (!tray.gpus && !tray.assumed) giveUp(name, tray.trouble);
    for (Partition& partition : situation_.partitions) {
      if (!tray.assumed || partition.id != kDefaultId) continue;
      for (const Guid guid : guidsOf(tray)) partition.gpus[guid];
    }
  }

  void giveUp(const std::string& name, const Verdict& verdict) {
    Tray& tray = *std::ranges::find(situation_.trays, name, &Tray::name);
    if (tray.standing != Standing::Free) return;
    tray.standing = Standing::Lost;
    if (!verdict.ok()) findings_.wrong.emplace(name, verdict);
  }

  void planPartitions() {
    Moves& moves = findings_.moves = planMoves(situation_);
    for (const auto& [name, why] : moves.refused) giveUp(name, blockedBy(why));
    for (const Move& move : moves.moves) moving_.insert(move.tray);
    if (reading_.frozen.empty()) return;
    for (const Move& move : moves.moves) {
      giveUp(move.tray, blockedBy(fmt::format("its GPUs must move to partition '{}', and {} {}",
                                              move.toName, reading_.leader, reading_.frozen)));
    }
    moves = {};
  }

  /// Without the controller's word, the trays are compared as the site groups them.
  std::vector<Member> membersExcept(const std::set<std::string>& unplaced) const {
    std::vector<Member> members;
    for (const TrayReading& tray : reading_.trays) {
      if (!tray.gpus || tray.assumed) continue;
      Member& member = members.emplace_back(
          Member{tray.device->name, *tray.gpus, static_cast<std::size_t>(tray.device->gpus)});
      if (unplaced.contains(member.tray)) continue;
      if (!known()) {
        member.partition = nvlinkPartitionOf(site_, member.tray);
      } else if (const auto* partition = partitionWith(situation_.partitions, guidsOf(tray))) {
        member.partition = partition->name.empty() ? "?" : partition->name;
        member.id = partition->id;
      }
    }
    return members;
  }

  void judgeCliques() {
    const auto misfits = findMisfits(membersExcept(moving_));
    for (std::size_t at = 0; at < reading_.trays.size(); ++at) {
      const Tray& tray = situation_.trays[at];
      if (tray.standing != Standing::Free || moving_.contains(tray.name)) continue;
      const auto misfit = misfits.find(tray.name);
      judgeTray(tray, reading_.trays[at], misfit == misfits.end() ? nullptr : &misfit->second);
    }
  }

  void judgeTray(const Tray& tray, const TrayReading& seen, const Misfit* misfit) {
    const Partition* partition = partitionWith(situation_.partitions, tray.gpus);
    if (seen.assumed) {
      if (known()) findings_.restarts[tray.name] = {};
    } else if (!known()) {
      const auto why = controller() + reading_.domain.trouble;
      if (misfit == nullptr) {
        findings_.notices[tray.name] = "only its host was asked about NVLink: " + why;
      } else {
        findings_.wrong[tray.name] = blockedBy(misfit->finding + ", and " + why);
      }
    } else if (partition == nullptr) {
      findings_.wrong[tray.name] =
          blockedBy("no one partition has all its GPUs; name it under the Fabric's 'partitions'");
    } else if (misfit != nullptr && misfit->finding == seen.futile) {
      findings_.wrong[tray.name] = verdictOf(*misfit);
    } else if (misfit != nullptr) {
      findings_.restarts[tray.name] = *misfit;
    } else if (tray.partition.empty() && partition->id != kDefaultId &&
               partition->name != kUnassigned) {
      findings_.notices[tray.name] =
          fmt::format("it stays in the NVLink partition '{}', which the site does not declare",
                      partition->name);
    }
  }

  /// Such as those of a tray that has been replaced. A silent tray would explain them.
  void noteStrangers() {
    std::set<Guid> guids;
    for (const TrayReading& tray : reading_.trays) {
      if (!tray.gpus || tray.assumed) return;
      for (const Gpu& gpu : *tray.gpus) guids.insert(gpu.guid);
    }
    for (const Partition& partition : situation_.partitions) {
      std::vector<std::string> strangers;
      for (const auto& [guid, place] : partition.gpus) {
        if (!guids.contains(guid)) strangers.push_back(std::to_string(guid));
      }
      if (strangers.empty() || !situation_.declared.contains(partition.name)) continue;
      findings_.notices[reading_.leader] =
          fmt::format("the NVLink partition {} ('{}') also holds GPUs that no active tray has: {}",
                      partition.id, partition.name, joined(strangers, ", "));
    }
  }

  const RackReading& reading_;
  const Site& site_;
  Situation situation_;  // Its trays are in the order of the reading's.
  std::set<std::string> moving_;
  Findings findings_;
};

}  // namespace

RackReading unreadRack(const std::string& rack, const Site& site, const Providers& providers) {
  const auto* domain = nvlinkDomainOf(site, rack);
  if (domain == nullptr) throw Error("the site no longer manages the NVLink of " + rack);
  RackReading reading{.rack = rack, .leader = domain->leader, .domain = {"is not managed now"}};
  for (const Device* tray : site.inventory.devicesIn(rack, Role::Compute)) {
    if (tray->lifecycle == Lifecycle::Active &&
        providers.capability<HostProbe>(tray->name) != nullptr) {
      reading.trays.push_back({.device = tray});
    }
  }
  return reading;
}

void assumeFactoryDomain(RackReading& reading) {
  reading.domain = {
      .partitions = {{.id = kDefaultId, .name = kDefaultName, .multicastLimit = kMulticastGroups}}};
  for (TrayReading& tray : reading.trays) tray.assumed = tray.standing == Standing::Free;
}

void readDomain(RackReading& reading, const Environment& environment) {
  auto* controller = environment.providers.capability<NvlinkController>(reading.leader);
  if (controller == nullptr) return;
  try {
    reading.domain = controller->readDomain(reading.leader);
  } catch (const Error& error) {
    const auto* outage = dynamic_cast<const Unreachable*>(&error);
    reading.domain = {environment.safe(std::string("cannot be read: ") + error.what()),
                      outage != nullptr && outage->details().transient};
  }
  const Values made = withPrefix(environment.store.notes(reading.leader), kMadeNote);
  for (const Partition& partition : reading.domain.partitions) {
    const auto found = made.find(std::to_string(partition.id));
    if (found != made.end() && found->second == partition.name) reading.made.insert(partition.id);
  }
}

void readTray(TrayReading& tray, const Environment& environment) {
  const std::string& name = tray.device->name;
  const auto why = [&](const Error& error) {
    return environment.safe(std::string("its GPUs cannot be asked about NVLink: ") + error.what());
  };
  tray.futile = valueOf(environment.store.notes(name), kFutileNote);
  try {
    tray.gpus =
        parseGpus(environment.providers.capability<HostProbe>(name)->probe(name, gpuQuery()));
  } catch (const Unreachable& error) {
    tray.trouble = {Outcome::Unreachable, why(error), error.details().remedy};
    tray.passing = error.details().transient;
  } catch (const Error& error) {
    tray.trouble = {Outcome::Blocked, why(error), Remedy::Apply};
  }
}

RackReading readRack(const std::string& rack, const Environment& environment) {
  RackReading reading = unreadRack(rack, environment.site, environment.providers);
  readDomain(reading, environment);
  forEachInParallel(reading.trays.size(),
                    [&](std::size_t at) { readTray(reading.trays[at], environment); });
  return reading;
}

void protectIfInUse(TrayReading& tray, const Environment& environment) {
  const std::string& name = tray.device->name;
  if (environment.providers.capability<WorkScheduler>(name) != nullptr) {
    tray.why = "may be in service";
  } else if (auto* host = environment.providers.capability<HostReader>(name);
             host != nullptr && tray.gpus) {
    try {
      if (!host->readHost(name).gpuProcesses.empty()) tray.why = "is using its GPUs";
    } catch (const Error&) {
      tray.why = "may be using its GPUs";
    }
  }
  tray.standing = tray.why.empty() ? Standing::Lost : Standing::Protected;
}

Findings assessRack(const RackReading& reading, const Site& site) {
  return RackAssessor(reading, site).run();
}

Verdict verdictOf(const Misfit& misfit) {
  return blockedBy(misfit.finding + "; " + misfit.advice);
}

Verdict sharedClusterVerdict(const std::string& cluster, const std::string& otherRack) {
  return blockedBy(
      fmt::format("its GPUs are in cluster {}, and so are those of {}; check the two "
                  "racks' host addresses",
                  cluster, otherRack));
}

}  // namespace rackform::nvlink
