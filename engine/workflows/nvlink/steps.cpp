#include "engine/workflows/nvlink/steps.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/text.hpp"
#include "engine/plan/visit.hpp"

namespace rackform::nvlink {
namespace {

using namespace std::chrono_literals;

constexpr Duration kActionTime = 3s;

void allowRestartOf(const std::string& tray, Step& step, const Providers& providers) {
  const auto* power = providers.capability<PowerControl>(tray);
  if (power == nullptr) return;
  step.disruption = Activation::Reboot;
  for (const Step& part : power->activate(tray, Activation::Reboot, Power::On, step.id)) {
    std::ranges::copy(part.cuts, std::back_inserter(step.cuts));
  }
}

/// Adds a step that follows the device's others, inside its visit.
void appendTo(DeviceChanges& device, Step step) {
  Change change{.key = step.id, .write = std::move(step), .disturbs = true};
  if (!device.changes.empty()) change.afterActive = {device.changes.back().change.key};
  device.changes.push_back({.change = std::move(change)});
}

class StepWriter {
 public:
  StepWriter(const Findings& findings, const RackReading& reading, bool brief, const Site& site,
             const Providers& providers)
      : findings_(findings),
        moves_(findings.moves),
        reading_(reading),
        brief_(brief),
        site_(site),
        providers_(providers) {}

  std::vector<Step> run() && {
    moves_.dissolved.empty() ? visitEach() : visitTogether();
    for (const Partition& partition : moves_.emptied) {
      Step tidy = deletion(partition);
      tidy.expected.clear();
      for (const Move& move : moves_.moves) tidy.after.push_back(lastWrites_.at(move.tray));
      steps_.push_back(std::move(tidy));
    }
    for (const auto& [tray, misfit] : findings_.restarts) {
      DeviceChanges device = beginWith(tray);
      appendTo(device, joinStep(*device.device, true, providers_));
      visit({device});
    }
    return std::move(steps_);
  }

 private:
  Step write(const char* verb, const std::string& target, const std::string& name,
             std::string summary, const Partition& partition) const {
    return {.id = fmt::format("{}/nvlink-{}-{}", target, verb, name),
            .owner = kOwner,
            .verb = verb,
            .summary = std::move(summary),
            .targets = {target},
            .arguments = {{"leader", reading_.leader},
                          {"id", std::to_string(partition.id)},
                          {"name", partition.name}},
            .claims = {{.pool = "writes to " + reading_.leader}},
            .estimate = kActionTime};
  }

  Step deletion(const Partition& partition) const {
    Step step = write(verb::kDelete, reading_.leader, std::to_string(partition.id),
                      fmt::format("delete the NVLink partition '{}'", partition.name), partition);
    for (const auto& [guid, place] : partition.gpus) {
      if (!brief_) step.expected[std::to_string(guid)] = place;
    }
    return step;
  }

  Step creation(const Partition& partition) {
    Step step = write(verb::kCreate, reading_.leader, std::to_string(partition.id),
                      fmt::format("create the NVLink partition '{}'", partition.name), partition);
    step.arguments["multicastLimit"] = std::to_string(partition.multicastLimit);
    if (partition.resiliency) step.arguments["resiliency"] = nameOf(*partition.resiliency);
    creations_[partition.id] = step.id;
    return step;
  }

  std::vector<Step> writesOf(const Move& move) const {
    std::vector<Step> writes;
    int number = 0;
    for (const auto& [guid, from] : move.gpus) {
      const auto which = fmt::format("GPU {} of {}", ++number, move.gpus.size());
      const std::string gpu = std::to_string(guid);
      if (from) {
        const auto& source = *std::ranges::find(reading_.domain.partitions, *from, &Partition::id);
        Step& step = writes.emplace_back(
            write(verb::kRemove, move.tray, gpu,
                  fmt::format("take {} out of '{}'", which, source.name), source));
        step.arguments["gpu"] = gpu;
        if (source.byLocation && !brief_) step.arguments["location"] = source.gpus.at(guid);
      }
      writes.push_back(write(verb::kAdd, move.tray, gpu,
                             fmt::format("add {} to '{}'", which, move.toName),
                             {.id = move.to, .name = move.toName}));
      writes.back().arguments["gpu"] = gpu;
    }
    if (!brief_) return writes;
    Step all = write(verb::kAdd, move.tray, "gpus", "move its GPUs to '" + move.toName + "'", {});
    all.estimate *= std::ssize(writes);
    return {all};
  }

  DeviceChanges beginWith(const std::string& tray) const {
    DeviceChanges device{.device = &site_.inventory.at(tray), .host = Power::On};
    appendTo(device, {.id = tray + "/nvlink-idle",
                      .owner = kOwner,
                      .verb = verb::kIdle,
                      .summary = "make sure that its GPUs are idle",
                      .targets = {tray},
                      .estimate = 1s,
                      .writes = false});
    return device;
  }

  /// Once a GPU has left its partition, an interrupt waits until the tray is whole again.
  DeviceChanges changesOf(const Move& move, const std::vector<std::string>& after) {
    DeviceChanges device = beginWith(move.tray);
    for (Step& step : writesOf(move)) {
      const bool first = device.changes.size() == 1;
      if (first) step.after = after;
      step.completes = !first || move.dissolved;
      lastWrites_[move.tray] = step.id;
      appendTo(device, std::move(step));
    }
    appendTo(device, joinStep(*device.device, true, providers_));
    return device;
  }

  void visit(const std::vector<DeviceChanges>& devices, const std::string& after = {}) {
    for (Step& step : planVisit(devices, site_, providers_)) {
      if (!after.empty() && isEngineStep(step, verbs::kOpenVisit)) step.after.push_back(after);
      steps_.push_back(std::move(step));
    }
  }

  void visitEach() {
    for (const Partition& partition : moves_.created) steps_.push_back(creation(partition));
    for (const Move& move : moves_.moves) visit({changesOf(move, {})}, creations_[move.to]);
  }

  /// Nothing is deleted unless every tray that it would cut off is idle.
  void visitTogether() {
    std::vector<DeviceChanges> devices{{.device = &site_.inventory.at(reading_.leader)}};
    std::vector<Step> writes;
    writes.reserve(moves_.dissolved.size() + moves_.created.size());
    std::vector<std::string> cutOff;
    for (const Move& move : moves_.moves) {
      if (move.dissolved) cutOff.push_back(move.tray);
    }
    for (const Partition& partition : moves_.dissolved) {
      writes.emplace_back(deletion(partition)).arguments["cutsOff"] = joined(cutOff, ",");
    }
    for (const Partition& partition : moves_.created) writes.push_back(creation(partition));
    for (const Move& move : moves_.moves) {
      const auto created = creations_.find(move.to);
      devices.push_back(
          changesOf(move, {created != creations_.end() ? created->second
                                                       : writes[moves_.dissolved.size() - 1].id}));
      if (move.dissolved) writes.front().after.push_back(move.tray + "/nvlink-idle");
    }
    for (Step& step : writes) {
      step.completes = !devices.front().changes.empty();
      appendTo(devices.front(), std::move(step));
    }
    visit(devices);
  }

  const Findings& findings_;
  const Moves& moves_;
  const RackReading& reading_;
  bool brief_;
  const Site& site_;
  const Providers& providers_;
  std::map<int, std::string> creations_;           // Step IDs, by partition,
  std::map<std::string, std::string> lastWrites_;  // and by tray.
  std::vector<Step> steps_;
};

}  // namespace

Step arrangeStep(const std::string& rack, std::vector<std::string> targets,
                 const std::vector<std::string>& changing, const Providers& providers) {
  Step step{.id = rack + "/nvlink",
            .owner = kOwner,
            .verb = verb::kArrange,
            .summary = changing.empty() ? "check NVLink" : "read NVLink again and plan the rest",
            .targets = std::move(targets),
            .arguments = {{"rack", rack}, {"changing", joined(changing, ",")}},
            .estimate = 4s,
            .writes = false};
  for (const auto& device : changing) allowRestartOf(device, step, providers);
  return step;
}

std::set<std::string> changingIn(const Step& arrange) {
  const auto names = split(valueOf(arrange.arguments, "changing"), ',');
  return {names.begin(), names.end()};
}

void setLeftAlone(Step& arrange, const std::vector<std::string>& trays) {
  arrange.arguments["leftAlone"] = joined(trays, ",");
}

bool isLeftAlone(const Step& arrange, const std::string& tray) {
  return std::ranges::count(split(valueOf(arrange.arguments, "leftAlone"), ','), tray) > 0;
}

Step joinStep(const Device& tray, bool restarts, const Providers& providers) {
  Step step{.id = tray.name + "/nvlink-join",
            .owner = kOwner,
            .verb = verb::kJoin,
            .summary = "read its NVLink clique",
            .targets = {tray.name},
            .estimate = 10s,
            .writes = false};
  if (restarts) allowRestartOf(tray.name, step, providers);
  return step;
}

NvlinkController::Action actionOf(const Step& step) {
  using Kind = NvlinkController::Action::Kind;
  static const std::map<std::string, Kind> kKinds{{verb::kCreate, Kind::Create},
                                                  {verb::kDelete, Kind::Delete},
                                                  {verb::kAdd, Kind::Add},
                                                  {verb::kRemove, Kind::Remove}};
  const auto kind = kKinds.find(step.verb);
  if (kind == kKinds.end()) throw Error("NVLink has no step '" + printable(step.verb) + "'");
  const auto text = [&](const char* key) { return valueOf(step.arguments, key); };
  const auto number = [&](const char* key) { return parseGuid(text(key)).value_or(0); };
  NvlinkController::Action action{
      kind->second,
      {static_cast<int>(number("id")), text("name"), resiliencyNamed(text("resiliency")),
       static_cast<int>(number("multicastLimit")), step.arguments.contains("location")},
      number("gpu")};
  if (action.gpu != 0) action.partition.gpus[action.gpu] = text("location");
  return action;
}

std::vector<std::string> cutOffBy(const Step& step) {
  if (step.verb == verb::kRemove) return step.targets;
  auto trays = split(valueOf(step.arguments, "cutsOff"), ',');
  std::erase(trays, "");
  return trays;
}

std::vector<Step> stepsFor(const Findings& findings, const RackReading& reading, bool brief,
                           const Site& site, const Providers& providers) {
  return StepWriter(findings, reading, brief, site, providers).run();
}

}  // namespace rackform::nvlink
