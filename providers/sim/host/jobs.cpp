#include "providers/sim/host/jobs.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "providers/sim/bmc/placement.hpp"
#include "providers/sim/fabric/traffic.hpp"
#include "providers/sim/nvos/nvlink_domain.hpp"
#include "providers/sim/seeded.hpp"

namespace rackform::sim {
namespace {

constexpr std::chrono::duration<double> kWarmUpTime{10};

}  // namespace

Jobs::Jobs(const std::filesystem::path& file, const Description& site, const Clock& clock,
           Record& record)
    : site_(site), clock_(clock), record_(record), journal_(file) {}

void Jobs::enroll(Machine& tray, const NvlinkDomain* domain) {
  if (domain != nullptr) domains_[tray.description().name] = domain;
  machines_[tray.description().name] = &tray;
}

Share Jobs::start(const JobSpec& spec) {
  catchUp();
  const auto latest = latestRun_.find(spec.id);
  const bool joins = latest != latestRun_.end() &&
                     runs_[latest->second].spec().nodes == spec.nodes &&
                     !member({latest->second, spec.rank}).start;
  const Share share{joins ? latest->second : plan(spec), spec.rank};
  for (std::size_t node = 0; node < spec.nodes.size(); ++node) {
    if (node == spec.rank || spec.mpi()) startShare({share.run, node});
  }
  reschedule(share.run);
  return share;
}

void Jobs::stop(Share share) {
  catchUp();
  if (!member(share).running()) return;
  const JobSpec& spec = runs_[share.run].spec();
  for (std::size_t node = 0; node < spec.nodes.size(); ++node) {
    if (node == share.node || spec.mpi())
      endShare({share.run, node}, {now_, JobEnd::Cause::Stopped});
  }
  reschedule(share.run);
}

const JobRun* Jobs::find(Share share) {
  catchUp();
  const bool known = share.run < runs_.size() && share.node < runs_[share.run].members().size();
  return known && member(share).start ? &runs_[share.run] : nullptr;
}

std::string Jobs::log(Share share) {
  const JobRun* run = find(share);
  if (run == nullptr) return {};
  const auto [time, boot] = *member(share).start;
  return run->log(share.node, {time, xidsOf(run->tray(share.node).name, boot, time)}, now_);
}

Tray Jobs::tray(const std::string& name) const {
  const auto found = machines_.find(name);
  if (found == machines_.end()) return {.name = name};
  const Machine& machine = *found->second;
  const Placement placement = placementOf(machine);
  Tray tray{name,
            machine.description().rack,
            machine.description().hardware,
            placement.trayIndex,
            placement.slot,
            machine.serial("GPUs"),
            machine.traps()};
  if (plant_ != nullptr) tray.cabled = rdmaPortsOf(*plant_, name, site_.network);
  if (domains_.contains(name)) tray.cliques = domains_.at(name)->cliquesOf(machine, clock_.now());
  if (machine.has(Trap::WrongClique)) tray.strayFromClique();
  return tray;
}

Moment Jobs::moment(const std::string& tray) {
  const TrayLoad present = load(tray);
  return {now_, xidsOf(tray, machines_.at(tray)->state().host.bootStart, now_), present};
}

std::vector<std::string> Jobs::gpuPrograms(const std::string& tray) {
  catchUp();
  std::vector<std::string> names;
  for (const Share share : sharesOf(tray)) {
    const JobRun& run = runs_[share.run];
    if (member(share).running() && run.loadedFor(share.node, now_) > Duration(0)) {
      names.push_back(run.spec().command.front());
    }
  }
  return names;
}

TrayLoad Jobs::load(const std::string& tray) {
  catchUp();
  TrayLoad load;
  for (const Share share : sharesOf(tray)) {
    const JobRun& run = runs_[share.run];
    const double level = std::min(1.0, run.loadedFor(share.node, now_) / kWarmUpTime);
    load.sprangLeak |= level == 1 && run.tray(share.node).has(Trap::LeakUnderLoad);
    if (!member(share).running()) continue;
    load.level = std::max(load.level, level);
    load.overheats |= run.tray(share.node).has(Trap::Overheat);
  }
  return load;
}

bool Jobs::halt(const std::string& tray) {
  catchUp();
  bool any = false;
  for (const Share share : sharesOf(tray)) {
    if (!member(share).running()) continue;
    any = true;
    endShare(share, {now_, JobEnd::Cause::Lost});
    reschedule(share.run);
  }
  return any;
}

void Jobs::catchUp() {
  now_ = clock_.now();
  if (!replayed_) {
    runs_.clear();
    shares_.clear();
    journal_.replay([this](const JournalEntry& entry) { apply(entry); });
    replayed_ = true;
    for (std::size_t run = 0; run < runs_.size(); ++run) reschedule(run);
  }
  std::vector<std::size_t> dueRuns;
  for (const auto& [run, time] : nextEnd_) {
    if (time <= now_) dueRuns.push_back(run);
  }
  for (const std::size_t run : dueRuns) {
    while (nextEnd_.contains(run) && nextEnd_[run] <= now_) {
      // One node's end changes what is due on the others, but not what is due at the same time.
      std::map<std::size_t, JobEnd> ends;
      for (std::size_t node = 0; node < runs_[run].members().size(); ++node) {
        if (!member({run, node}).running()) continue;
        if (const JobEnd end = runs_[run].due(node); end.time == nextEnd_[run]) ends[node] = end;
      }
      for (const auto& [node, end] : ends) endShare({run, node}, end);
      reschedule(run);
    }
  }
}

void Jobs::apply(const JournalEntry& entry) {
  if (entry.plan) {
    std::vector<Tray> trays;
    for (const auto& name : entry.plan->spec.nodes) {
      shares_[name].push_back({runs_.size(), trays.size()});
      trays.push_back(tray(name));
    }
    latestRun_[entry.plan->spec.id] = runs_.size();
    runs_.emplace_back(*entry.plan, std::move(trays), site_);
  }
  if (entry.start) runs_.at(entry.run).note(entry.node, *entry.start);
  if (entry.end) runs_.at(entry.run).note(entry.node, *entry.end);
}

std::size_t Jobs::plan(const JobSpec& spec) {
  // Job IDs may be random, and a rehearsal should come out the same each time.
  const std::string& first = spec.nodes.front();
  JobPlan plan{spec, seeded(first, std::to_string(sharesOf(first).size()))};

  std::vector<Tray> trays;
  trays.reserve(spec.nodes.size());
  for (const auto& name : spec.nodes) trays.push_back(tray(name));
  for (const Tray& one : trays) {
    if (!one.cliques.empty()) plan.cliques[one.name] = one.cliques;
  }
  const JobRun healthy(plan, trays, site_);
  for (std::size_t node = 0; node < trays.size(); ++node) {
    const auto machine = machines_.find(spec.nodes[node]);
    if (machine == machines_.end() || machine->second->traps().empty()) continue;
    for (const Trap trap : healthy.exposed(node)) {
      if (shows(spec.nodes[node], trap)) plan.faults[spec.nodes[node]].emplace_back(nameOf(trap));
    }
  }
  if (plant_ != nullptr && healthy.talksAcrossNodes()) route(*plant_, trays);
  for (const Tray& one : trays) {
    const auto sound = [](const RdmaPort& port) { return port.condition == PortCondition(); };
    if (std::ranges::all_of(one.cabled, sound)) continue;
    for (const RdmaPort& port : one.cabled) plan.ports[one.name].push_back(port.condition);
  }
  const JournalEntry entry{.run = runs_.size(), .plan = std::move(plan)};
  journal_.append(entry);
  apply(entry);
  return entry.run;
}

bool Jobs::shows(const std::string& tray, Trap trap) const {
  const Machine& machine = *machines_.at(tray);
  if (machine.has(trap)) return true;
  const auto sometimes = intermittentFormOf(trap);
  if (!sometimes || !machine.has(*sometimes)) return false;
  const auto& earlier = sharesOf(tray);
  const bool first = std::ranges::none_of(
      earlier, [&](Share share) { return runs_[share.run].tray(share.node).has(trap); });
  return first || seededNoise(seeded(tray, nameOf(trap)), earlier.size()) > 0;
}

void Jobs::startShare(Share share) {
  const JobRun& run = runs_[share.run];
  const std::string& name = run.tray(share.node).name;
  const auto found = machines_.find(name);
  Machine* machine = found == machines_.end() ? nullptr : found->second;
  if (machine != nullptr) machine->catchUp();
  for (const Share other : sharesOf(name)) {
    if (!member(other).running()) continue;
    const std::string what = fmt::format("job {} started while job {} was running", run.spec().id,
                                         runs_[other.run].spec().id);
    record_.add(now_, name, "violation", {{"what", what}});
  }
  const Time boot = machine != nullptr ? machine->state().host.bootStart : Time();
  const JournalEntry entry{share.run, share.node, {}, JobStart{now_, boot}};
  journal_.append(entry);
  apply(entry);
  json::array faults;
  for (const Trap trap : run.tray(share.node).faults) faults.emplace_back(nameOf(trap));
  record_.add(now_, name, "job-start",
              {{"job", run.spec().id},
               {"program", run.programName()},
               {"nodes", run.members().size()},
               {"faults", faults}});
  // mpirun was told of a node that is not there.
  if (machine == nullptr || !machine->hostUp()) endShare(share, {now_, JobEnd::Cause::Lost});
}

void Jobs::endShare(Share share, const JobEnd& end) {
  if (!member(share).running()) return;
  const JournalEntry entry{.run = share.run, .node = share.node, .end = end};
  journal_.append(entry);
  apply(entry);
  const JobRun& run = runs_[share.run];
  record_.add(end.time, run.tray(share.node).name, "job-end",
              {{"job", run.spec().id}, {"state", end.state()}, {"code", end.code}});
}

void Jobs::reschedule(std::size_t run) {
  nextEnd_.erase(run);
  std::optional<Time> next;
  for (std::size_t node = 0; node < runs_[run].members().size(); ++node) {
    if (!member({run, node}).running()) continue;
    next = std::min(next.value_or(Time::max()), runs_[run].due(node).time);
  }
  if (next) nextEnd_[run] = *next;
}

const std::vector<Share>& Jobs::sharesOf(const std::string& tray) const {
  static const std::vector<Share> none;
  const auto found = shares_.find(tray);
  return found == shares_.end() ? none : found->second;
}

std::vector<Duration> Jobs::xidsOf(const std::string& tray, Time boot, Time until) const {
  std::vector<Duration> xids;
  for (const Share share : sharesOf(tray)) {
    const auto& [start, end] = member(share);
    if (end && end->cause == JobEnd::Cause::Xid && start->boot == boot && end->time <= until) {
      xids.push_back(end->time - boot);
    }
  }
  return xids;
}

}  // namespace rackform::sim
