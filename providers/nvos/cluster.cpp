#include "providers/nvos/cluster.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "engine/base/text.hpp"
#include "engine/domain/nvlink/cliques.hpp"
#include "providers/clients/nvue_actions.hpp"

namespace rackform::nvos {
namespace {

constexpr std::string_view kTopologyKey = "MNNVL_TOPOLOGY";

/// NVOS gives numbers as numbers or as text.
std::optional<std::uint64_t> numberFrom(JsonView value) {
  if (value.exists() && value.value()->is_uint64()) return value.value()->get_uint64();
  if (const auto number = value.integer(); number && *number >= 0) return *number;
  return nvlink::parseGuid(trimmed(value.view()));
}

std::string partitionPath(int id) {
  return fmt::format("/sdn/partition/{}", id);
}

/// The value, if the line sets the topology.
std::optional<std::string_view> topologyOn(std::string_view line) {
  const auto equals = line.find('=');
  if (equals == std::string_view::npos || trimmed(line.substr(0, equals)) != kTopologyKey) {
    return std::nullopt;
  }
  return trimmed(line.substr(equals + 1));
}

}  // namespace

std::string Controller::text() const {
  constexpr std::array kNames{"disabled", "stopped", "starting", "unconfigured", "configured"};
  const std::string name = kNames.at(static_cast<std::size_t>(state));
  return reason.empty() || state == State::Configured ? name : name + " (" + reason + ")";
}

Controller controllerFrom(JsonView cluster, JsonView app) {
  using State = Controller::State;
  if (!cluster["state"].exists() || cluster["state"].view() == "disabled") return {};
  const JsonView link = cluster["nmxc-conn"];
  const bool connected = link.view() == "up" || link["state"].view() == "up";
  const auto plane =
      app[app["addition-info"].exists() ? "addition-info" : "additional-info"].view();
  Controller controller{State::Starting, printable(trimmed(app["reason"].view()), 200)};
  if (plane.ends_with("STOPPED") || app["status"].view() == "stopped") {
    controller.state = State::Stopped;
  } else if (connected && plane == "CONTROL_PLANE_STATE_UNCONFIGURED") {
    controller.state = State::Unconfigured;
  } else if (connected && plane == "CONTROL_PLANE_STATE_CONFIGURED" &&
             app["status"].view() == "ok") {
    controller.state = State::Configured;
  } else if (controller.reason.empty() && plane != "STARTING") {
    controller.reason = printable(plane, 200);
  }
  return controller;
}

Controller readController(nvue::Client& api) {
  const json::value cluster = api.get("/cluster");
  if (controllerFrom(cluster, {}).state == Controller::State::Disabled) return {};
  const json::value app = api.find(kControllerPath).value_or(nullptr);
  return controllerFrom(cluster, app);
}

nvlink::Partition partitionFrom(int id, JsonView partition) {
  std::string mode = lowercase(partition["resiliency-mode"].view());
  if (mode == "user_action_required") mode = "user_action";
  std::ranges::replace(mode, '_', '-');
  const auto limit = numberFrom(partition["mcast-limit"]).value_or(0);
  nvlink::Partition read{
      .id = id,
      .name = printable(partition["name"].view(), 255),
      .resiliency = nvlink::resiliencyNamed(mode),
      .multicastLimit = static_cast<int>(std::min<std::uint64_t>(limit, nvlink::kMulticastGroups)),
      .byLocation = partition["partition-type"].view() == "location_based"};
  const auto unclear = [&] {
    return Unreachable(fmt::format("NVOS does not say which GPUs partition {} has", id),
                       {.transient = false});
  };
  const json::object& places = partition["locations"].members();
  if (places.empty() && numberFrom(partition["num-gpus"]).value_or(0) > 0) throw unclear();
  for (const auto& place : places) {
    const JsonView uuid = JsonView(place.value())["uuid"];
    const auto guid = numberFrom(uuid);
    // A place whose tray is away has none.
    if (!guid && !read.byLocation && uuid.view() != "N/A") throw unclear();
    if (guid.value_or(0) != 0) read.gpus[guid.value_or(0)] = printable(place.key(), 40);
  }
  return read;
}

std::optional<nvlink::Partition> readPartition(nvue::Client& api, int id) {
  const auto partition = api.find(partitionPath(id));
  if (partition && !JsonView(*partition).members().empty()) return partitionFrom(id, *partition);
  // A controller that is not at work shows no partition, and has lost none.
  if (const Controller now = readController(api); now.state != Controller::State::Configured) {
    throw Unreachable("the NVLink controller is " + now.text(), {});
  }
  return std::nullopt;
}

NvlinkController::Domain readDomain(nvue::Client& api) {
  const Controller controller = readController(api);
  if (controller.state != Controller::State::Configured) {
    return {"is " + controller.text(), controller.state == Controller::State::Starting};
  }
  NvlinkController::Domain domain;
  const json::value listing = api.get("/sdn/partition");
  for (const auto& member : JsonView(listing).members()) {
    const auto id = nvlink::parseGuid(member.key());
    if (!id || *id > nvlink::kDefaultId) throw Error("NVOS lists a partition that has no ID");
    if (auto partition = readPartition(api, static_cast<int>(*id))) {
      domain.partitions.push_back(std::move(*partition));
    }
  }
  return domain;
}

std::string requestAction(nvue::Client& api, const NvlinkController::Action& action) {
  using Kind = NvlinkController::Action::Kind;
  const nvlink::Partition& partition = action.partition;
  std::string path = partitionPath(partition.id);
  if (action.kind == Kind::Delete) return nvue::startAction(api, path, "@delete", {});
  if (action.kind == Kind::Create) {
    std::string mode(nameOf(partition.resiliency.value_or(nvlink::Resiliency::AdaptiveBandwidth)));
    std::ranges::replace(mode, '-', '_');
    return nvue::startAction(api, path, "@create",
                             {{"name", partition.name},
                              {"resiliency-mode", mode},
                              {"mcast-limit", partition.multicastLimit}});
  }
  path += partition.byLocation ? "/location/" + nvue::urlEncoded(partition.gpus.at(action.gpu))
                               : "/uuid/" + std::to_string(action.gpu);
  return nvue::startAction(api, path, action.kind == Kind::Add ? "@update" : "@restore", {});
}

Values readFmConfigs(nvue::Client& api) {
  const json::value listing = api.get(std::string(kFmConfigPath) + "/files");
  Values files;
  for (const auto& file : JsonView(listing).members()) {
    files[file.key()] = JsonView(file.value())["path"].text();
  }
  return files;
}

std::string topologyIn(std::string_view fmConfig) {
  std::string topology;
  for (const auto& line : split(fmConfig, '\n')) {
    if (const auto value = topologyOn(line)) topology = printable(*value, 100);
  }
  return topology;
}

std::string withTopology(std::string_view fmConfig, const std::string& topology) {
  auto lines = split(fmConfig, '\n');
  std::erase_if(lines, [](const std::string& line) { return topologyOn(line).has_value(); });
  if (!lines.empty() && lines.back().empty()) lines.pop_back();
  lines.push_back(fmt::format("{}={}\n", kTopologyKey, topology));
  return joined(lines, "\n");
}

}  // namespace rackform::nvos
