#include "providers/sim/cumulus/cumulus_switch.hpp"

#include <algorithm>
#include <cstdlib>

#include "engine/base/files.hpp"
#include "providers/sim/cumulus/nvue_tree.hpp"
#include "providers/sim/stored.hpp"

namespace rackform::sim {

BOOST_DESCRIBE_STRUCT(CumulusRevision, (), (state, config, issue, due, confirmSeconds))
BOOST_DESCRIBE_STRUCT(CumulusState, (),
                      (applied, startup, previous, revisions, lastRevision, reloadedAt, cutOff))

namespace {

constexpr const char* kCumulusStateFile = "cumulus.json";
constexpr std::size_t kLargestCumulusState = std::size_t{64} << 20U;
constexpr auto kReloadTime = std::chrono::seconds(25);
constexpr auto kSessionTime = std::chrono::seconds(12);

std::string releaseOfCumulus(const FabricSurroundings& around) {
  if (around.faults.contains(Trap::OldCumulus)) return "5.14.0";
  return around.device.release.empty() ? "5.16.1" : around.device.release;
}

}  // namespace

CumulusSwitch::CumulusSwitch(const FabricSurroundings& surroundings)
    : around_(surroundings),
      release_(releaseOfCumulus(surroundings)),
      old_(std::strtol(release_.c_str() + release_.find('.') + 1, nullptr, 10) < 15) {
  state_.applied = state_.startup = factoryConfig(old_);
  if (const auto file = around_.folder / kCumulusStateFile; std::filesystem::exists(file))
    fromStored(json::parse(readFile(file, kLargestCumulusState)), state_);
  around_.plant.peersOn[around_.device.name] = [this](const std::string& port) {
    return peersOn(port);
  };
}

void CumulusSwitch::save() const {
  replaceFile(around_.folder / kCumulusStateFile, json::serialize(toStored(state_)));
}

void CumulusSwitch::note(std::string_view event, const json::object& details) const {
  around_.record.add(around_.clock.now(), around_.device.name, event, details);
}

void CumulusSwitch::catchUp() {
  const Time now = around_.clock.now();
  bool moved = false;
  for (auto& [id, revision] : state_.revisions) {
    if (revision.state == "reloading" && revision.due <= now) {
      reload(id, revision);
      moved = true;
    }
    if (revision.state == "confirm" && revision.due <= now) {
      rollBack(id, revision, revision.due);
      moved = true;
    }
  }
  if (moved) save();
}

bool CumulusSwitch::hasRevisionUnderWay() const {
  return std::ranges::any_of(state_.revisions, [](const auto& one) {
    return one.second.state == "reloading" || one.second.state == "confirm";
  });
}

void CumulusSwitch::apply(const std::string& id, std::int64_t confirmSeconds) {
  CumulusRevision& revision = state_.revisions.at(id);
  const json::value config = revision.config;
  revision.issue = around_.faults.contains(Trap::RevisionRefused)
                       ? "Config invalid: the switch has no room for it"
                       : consistencyObjection(config, old_);
  if (!revision.issue.empty()) {
    revision.state = "invalid";
    note("revision-refused", {{"revision", id}, {"issue", revision.issue}});
    return;
  }
  if (confirmSeconds == 0) note("violation", {{"what", "a revision with no timed rollback"}});
  if (managementOf(config) != managementOf(json::value(state_.applied)))
    note("violation", {{"what", "a revision that changes the management access"}});
  revision.state = "reloading";
  revision.due = around_.clock.now() + kReloadTime;
  revision.confirmSeconds = confirmSeconds;
  note("revision-applied", {{"revision", id}});
}

void CumulusSwitch::reload(const std::string& id, CumulusRevision& revision) {
  state_.previous = std::exchange(state_.applied, std::exchange(revision.config, {}));
  state_.reloadedAt = revision.due;
  state_.cutOff = around_.faults.contains(Trap::RevisionCutsAccess);
  revision.state = "confirm";
  revision.due += std::chrono::seconds(revision.confirmSeconds);
  if (revision.confirmSeconds == 0) answer(id, true);
}

void CumulusSwitch::rollBack(const std::string& id, CumulusRevision& revision, Time at) {
  state_.applied = std::exchange(state_.previous, {});
  state_.reloadedAt = at;
  state_.cutOff = false;
  revision.state = "confirm_fail";
  around_.record.add(at, around_.device.name, "revision-rolled-back", {{"revision", id}});
}

void CumulusSwitch::answer(const std::string& id, bool confirmed) {
  CumulusRevision& revision = state_.revisions.at(id);
  if (!confirmed) {
    rollBack(id, revision, around_.clock.now());
    return;
  }
  state_.previous = {};
  revision.state = "applied";
  note("revision-confirmed", {{"revision", id}});
}

bool CumulusSwitch::peersOn(const std::string& port) {
  catchUp();
  const bool reloading = std::ranges::any_of(
      state_.revisions, [](const auto& one) { return one.second.state == "reloading"; });
  if (reloading || around_.clock.now() < state_.reloadedAt + kSessionTime) return false;
  const auto branch = [&](const char* key) {
    const json::value* found = state_.applied.if_contains(key);
    return found == nullptr ? JsonView() : JsonView(*found);
  };
  return branch("vrf")["default"]["router"]["bgp"]["neighbor"][port].exists() &&
         !branch("interface")[port]["link"]["state"]["down"].exists();
}

std::map<std::string, std::string> CumulusSwitch::sessions() {
  std::map<std::string, std::string> states;
  const json::value applied = state_.applied;
  for (const auto& peer :
       JsonView(applied)["vrf"]["default"]["router"]["bgp"]["neighbor"].members())
    states[peer.key()] = "idle";
  const Plant& plant = around_.plant;
  for (auto [own, far, gbps] : plant.linksOf(around_.device.name)) {
    if (own.node != around_.device.name) std::swap(own, far);
    if (!states.contains(own.port) || !plant.isSwitch(far.node)) continue;
    const auto other = plant.peersOn.find(far.node);
    const bool answers = other == plant.peersOn.end() || other->second(far.port);
    states[own.port] = answers && peersOn(own.port) ? "established" : "active";
  }
  return states;
}

}  // namespace rackform::sim
