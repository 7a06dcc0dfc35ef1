#include "providers/sim/host/job_run.hpp"

#include <algorithm>

#include "providers/sim/seeded.hpp"

namespace rackform::sim {
namespace {

using Cause = JobEnd::Cause;

constexpr std::chrono::seconds kPeersNoticeAfter{30};

/// When a hang or an Xid strikes.
Duration partWayThrough(const Forecast& forecast) {
  return forecast.length * 3 / 4;
}

const Program& programOrStandIn(const std::string& name) {
  const Program* known = programNamed(name);
  return known != nullptr ? *known : unknownProgram();
}

}  // namespace

JobRun::JobRun(JobPlan plan, std::vector<Tray> trays, const Description& site)
    : plan_(std::move(plan)),
      trays_(std::move(trays)),
      network_(site.network),
      programName_(sim::programName(plan_.spec.command, site.programs)),
      program_(programOrStandIn(programName_)),
      together_(plan_.spec.mpi() || program_.spansNodes),
      members_(trays_.size()),
      forecasts_(trays_.size()) {
  for (auto& tray : trays_) {
    auto conditions =
        plan_.ports.contains(tray.name) ? plan_.ports.at(tray.name) : std::vector<PortCondition>();
    conditions.resize(tray.cabled.size());
    for (std::size_t at = 0; at < conditions.size(); ++at)
      tray.cabled[at].condition = conditions[at];
    tray.faults.clear();
    tray.cliques = plan_.cliques[tray.name];
    const auto shown = plan_.faults.find(tray.name);
    if (shown == plan_.faults.end()) continue;
    for (const auto& name : shown->second) tray.faults.insert(trapNamed(name));
  }
  hangs_ = std::ranges::any_of(trays_, [](const Tray& tray) { return tray.has(Trap::JobHang); });
  loads_ = program_.loadsGpus != nullptr && program_.loadsGpus(invocation(0));
}

Traps JobRun::exposed(std::size_t node) const {
  Traps traps = program_.exposes != nullptr ? program_.exposes(invocation(node)) : Traps();
  if (loads_) traps.insert({Trap::Xid, Trap::Overheat, Trap::LeakUnderLoad});
  if (talksAcrossNodes()) traps.insert(Trap::JobHang);
  return traps;
}

void JobRun::note(std::size_t node, const JobStart& start) {
  members_.at(node).start = start;
  ++started_;
  lastStart_ = start.time;
}

void JobRun::note(std::size_t node, const JobEnd& end) {
  members_.at(node).end = end;
  if (together_ && !firstToFail_ && end.cause != Cause::Finished) firstToFail_ = node;
}

JobEnd JobRun::due(std::size_t node) const {
  const Time start = members_[node].start->time;
  if (trays_[node].has(Trap::MissingTool)) return {start, Cause::NoProgram};

  JobEnd end{Time::max()};
  if (firstToFail_) {
    const Time failure = std::max(start, members_[*firstToFail_].end->time);
    // mpirun ends every rank at once.
    end = {spec().mpi() ? failure : failure + kPeersNoticeAfter, Cause::PeerFailed, 1};
  } else if (const auto began = begin(node); began && !hangs_) {
    const Forecast expected = forecast(node);
    end = trays_[node].has(Trap::Xid) ? JobEnd{*began + partWayThrough(expected), Cause::Xid, 1}
                                      : JobEnd{*began + expected.length, {}, expected.code};
  }
  const Duration timeout = durationOf(spec().timeoutSeconds);
  const bool late = timeout > Duration(0) && start + timeout < end.time;
  return late ? JobEnd{start + timeout, Cause::TimedOut} : end;
}

Duration JobRun::loadedFor(std::size_t node, Time now) const {
  const auto began = begin(node);
  if (!began || !loads_) return {};
  return std::max(Duration(0), (members_[node].end ? members_[node].end->time : now) - *began);
}

std::string JobRun::log(std::size_t node, const Moment& moment, Time now) const {
  const auto began = begin(node);
  const auto& end = members_[node].end;
  if (!began || (end && end->cause == Cause::NoProgram)) return {};

  Duration until = (end ? end->time : now) - *began;
  if (firstToFail_) until = std::min(until, members_[*firstToFail_].end->time - *began);
  if (hangs_) until = std::min(until, partWayThrough(forecast(node)));
  const Invocation call = invocation(node, moment);
  Transcript transcript(until);
  program_.run(call, transcript);

  const bool died = end && (end->cause == Cause::Xid || end->cause == Cause::PeerFailed);
  if (!died || program_.lastWords == nullptr) return transcript.text();
  const std::size_t culprit = end->cause == Cause::Xid ? node : *firstToFail_;
  const Death death{until, together_ ? culprit : 0, members_[culprit].end->cause == Cause::Xid};
  return transcript.text() + program_.lastWords(call, death);
}

Invocation JobRun::invocation(std::size_t node, const Moment& moment) const {
  const std::span<const Tray> all(trays_);
  return {.program = programName_,
          .words = spec().command,
          .environment = spec().environment,
          .network = network_,
          .trays = together_ ? all : all.subspan(node, 1),
          .node = together_ ? node : 0,
          .mpiRanksPerNode = spec().mpi() ? spec().ranksPerNode : 0,
          .seed = together_ ? plan_.seed : plan_.seed ^ seeded(trays_[node].name),
          .moment = moment};
}

std::optional<Time> JobRun::begin(std::size_t node) const {
  if (!members_[node].start) return std::nullopt;
  if (!together_) return members_[node].start->time;
  return started_ == members_.size() ? std::optional(lastStart_) : std::nullopt;
}

Forecast JobRun::forecast(std::size_t node) const {
  auto& known = forecasts_[together_ ? 0 : node];
  if (!known) {
    Transcript unseen(Duration::min());
    known = program_.run(invocation(together_ ? 0 : node), unseen);
  }
  return *known;
}

}  // namespace rackform::sim
