#include "engine/plan/graph.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <string_view>
#include <unordered_map>

#include "engine/base/text.hpp"
#include "engine/contract/enum_names.hpp"
#include "engine/plan/bundles.hpp"

namespace rackform {
namespace {

using Edges = std::vector<std::vector<std::size_t>>;

/// Every step left unordered waits for another such step, so following those must come round.
std::string describeCycle(const std::vector<Step>& steps, const Edges& waitsFor,
                          const std::vector<std::size_t>& unmet) {
  const auto stuck = [&](std::size_t index) { return unmet[index] > 0; };
  std::size_t at = 0;
  while (!stuck(at)) ++at;
  std::vector<std::size_t> path;
  std::set<std::size_t> seen;
  for (; seen.insert(at).second; at = *std::ranges::find_if(waitsFor[at], stuck))
    path.push_back(at);

  std::vector<std::string> names;
  for (auto it = std::ranges::find(path, at); it != path.end(); ++it)
    names.push_back(steps[*it].id);
  names.push_back(steps[at].id);
  return joined(names, " -> ");
}

}  // namespace

std::vector<std::string> dependenciesOf(const Step& step) {
  std::vector<std::string> ids = step.after;
  ids.insert(ids.end(), step.afterEnd.begin(), step.afterEnd.end());
  for (const auto& [name, reference] : step.inputs) ids.push_back(reference.step);
  return ids;
}

std::vector<std::size_t> dependencyOrder(const std::vector<Step>& steps) {
  std::unordered_map<std::string_view, std::size_t> positions;
  for (std::size_t at = 0; at < steps.size(); ++at) {
    if (!positions.emplace(steps[at].id, at).second) {
      throw Error("two steps are named " + steps[at].id);
    }
  }
  Edges waitsFor(steps.size());
  Edges releases(steps.size());
  std::vector<std::size_t> unmet(steps.size());
  std::vector<std::size_t> order;
  for (std::size_t at = 0; at < steps.size(); ++at) {
    for (const auto& id : dependenciesOf(steps[at])) {
      if (const auto found = positions.find(id); found != positions.end()) {
        waitsFor[at].push_back(found->second);
        releases[found->second].push_back(at);
      }
    }
    unmet[at] = waitsFor[at].size();
    if (unmet[at] == 0) order.push_back(at);
  }
  for (std::size_t next = 0; next < order.size(); ++next) {
    for (const auto released : releases[order[next]]) {
      if (--unmet[released] == 0) order.push_back(released);
    }
  }
  if (order.size() < steps.size()) {
    throw Error("these steps wait for each other: " + describeCycle(steps, waitsFor, unmet));
  }
  return order;
}

std::vector<Step> adoptYields(const Step& parent, std::vector<Step> yields) {
  std::set<std::string> siblings;
  for (const auto& step : yields) siblings.insert(step.id);
  const auto rename = [&](std::string& id) {
    if (siblings.contains(id)) id = parent.id + ">" + id;
  };
  for (auto& step : yields) {
    rename(step.id);
    std::ranges::for_each(step.after, rename);
    std::ranges::for_each(step.afterEnd, rename);
    for (auto& [name, reference] : step.inputs) rename(reference.step);
    rename(step.visit);
    if (step.visit.empty()) step.visit = parent.visit;
  }
  return yields;
}

std::string boundsExceeded(const Step& parent, const std::vector<Step>& yields) {
  const auto lacks = [](const std::vector<std::string>& list, const std::string& item) {
    return std::ranges::find(list, item) == list.end();
  };
  for (const auto& step : yields) {
    for (const auto& target : step.targets) {
      if (lacks(parent.targets, target)) {
        return fmt::format("'{}' reaches {}, which the plan did not show", step.summary, target);
      }
    }
    for (const auto& device : step.cuts) {
      if (lacks(parent.targets, device) && lacks(parent.cuts, device)) {
        return fmt::format("'{}' cuts {}, which the plan did not show", step.summary, device);
      }
    }
    if (step.disruption > parent.disruption && step.authority != Step::Authority::Emergency) {
      return fmt::format("'{}' disturbs more ({}) than the plan showed ({})", step.summary,
                         enumName(step.disruption), enumName(parent.disruption));
    }
    if (step.erases && !parent.erases) {
      return fmt::format("'{}' erases data, and no consent was given for that", step.summary);
    }
    for (const auto& bundle : step.bundles) {
      // Settings are bounded by their disruption, and older plans do not list them.
      if (lacks(parent.bundles, bundle) && !isSettings(bundle))
        return "it needs firmware that the plan did not show";
    }
  }
  return {};
}

}  // namespace rackform
