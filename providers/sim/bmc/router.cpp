#include "providers/sim/bmc/router.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/text.hpp"
#include "providers/sim/seeded.hpp"

namespace rackform::sim {
namespace {

struct SplitRoute {
  Route route;
  std::vector<std::string> segments;
};

std::vector<SplitRoute> routesAfter(const Routes& first) {
  std::vector<SplitRoute> routes;
  for (const auto& group : {first, serviceRoutes(), accountRoutes(), systemRoutes(), bootRoutes(),
                            chassisRoutes(), sensorRoutes(), managerRoutes(), updateRoutes(),
                            taskRoutes(), controlRoutes(), logRoutes()}) {
    for (const auto& route : group) routes.push_back({route, split(route.pattern, '/')});
  }
  return routes;
}

const std::vector<SplitRoute>& routesOf(Hardware hardware) {
  static const auto usual = routesAfter({});
  static const auto shelf = routesAfter(shelfRoutes());
  static const auto cooling = [] {
    auto routes = routesAfter(coolingRoutes());
    std::erase_if(routes, [](const SplitRoute& entry) {
      const std::string_view pattern = entry.route.pattern;
      return pattern.starts_with("UpdateService") || pattern.starts_with("TaskService");
    });
    return routes;
  }();
  if (isPowerShelf(hardware)) return shelf;
  return hardware == Hardware::CoolingUnit ? cooling : usual;
}

}  // namespace

std::optional<std::string> pathOf(std::string_view uri) {
  if (uri.ends_with('/')) uri.remove_suffix(1);
  constexpr std::string_view kRoot = "/redfish/v1/";
  if (uri == kRoot.substr(0, kRoot.size() - 1)) return "";
  if (!uri.starts_with(kRoot)) return std::nullopt;
  return std::string(uri.substr(kRoot.size()));
}

Reply dispatch(Call call, std::string_view method) {
  const auto segments = split(call.path, '/');
  requireFound(call, call.machine.hmcUp() || std::ranges::none_of(segments, onHmc));
  const auto fits = [](const std::string& pattern, const std::string& segment) {
    return pattern == segment || (pattern == "*" && !segment.empty());
  };
  bool exists = false;
  for (const auto& [route, pattern] : routesOf(call.machine.description().hardware)) {
    if (!std::ranges::equal(pattern, segments, fits)) continue;
    exists = true;
    if (route.method != method) continue;
    for (std::size_t at = 0; at < pattern.size(); ++at) {
      if (pattern[at] == "*") call.ids.push_back(segments[at]);
    }
    return route.handler(call);
  }
  requireFound(call, exists);
  throw refusal(405, "OperationNotAllowed", fmt::format("{} is not allowed here.", method));
}

std::string entityTag(const json::object& body) {
  return fmt::format("\"{:08X}\"", seeded(json::serialize(body)) >> 32U);
}

}  // namespace rackform::sim
