#include "engine/plan/graph.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

#include "cli/commands.hpp"
#include "cli/views/output.hpp"
#include "cli/workspace.hpp"
#include "engine/base/text.hpp"

namespace rackform::cli {
namespace {

/// Steps that do the same after the same are one node, so that a wave of trays is one chain.
struct GraphNode {
  std::string summary;
  std::vector<std::string> devices;
  std::map<std::size_t, bool> after;  // Node -> whether it must succeed, or only end.
};

std::string nodeSummary(const Step& step) {
  if (isEngineStep(step, verbs::kOpenVisit)) return "begin the visit";
  return isEngineStep(step, verbs::kCloseVisit) ? "end the visit" : step.summary;
}

std::vector<GraphNode> foldGraph(const std::vector<Step>& steps) {
  std::vector<GraphNode> nodes;
  std::map<std::string, std::size_t> nodeOfStep;
  std::map<std::tuple<std::string, Values, std::map<std::size_t, bool>>, std::size_t> nodeOfShape;
  for (const auto position : dependencyOrder(steps)) {
    const Step& step = steps[position];
    GraphNode node{nodeSummary(step)};
    for (const auto& id : dependenciesOf(step)) node.after[nodeOfStep.at(id)] = true;
    for (const auto& id : step.afterEnd) node.after[nodeOfStep.at(id)] = false;
    Values what = step.arguments;
    what["bundles"] = joined(step.bundles, ",");
    const auto [shape, added] =
        nodeOfShape.try_emplace({node.summary, what, node.after}, nodes.size());
    if (added) nodes.push_back(std::move(node));
    nodeOfStep[step.id] = shape->second;
    std::ranges::copy(step.targets, std::back_inserter(nodes[shape->second].devices));
  }
  return nodes;
}

/// Leaves out each edge that a longer path already implies.
void dropImpliedEdges(std::vector<GraphNode>& nodes) {
  std::vector<std::vector<bool>> reaches(nodes.size(), std::vector<bool>(nodes.size()));
  for (std::size_t at = 0; at < nodes.size(); ++at) {
    auto& reached = reaches[at];
    for (const auto& [earlier, needsSuccess] : nodes[at].after) {
      for (std::size_t far = 0; far < earlier; ++far)
        reached[far] = reached[far] || reaches[earlier][far];
    }
    std::erase_if(nodes[at].after, [&](const auto& edge) { return bool(reached[edge.first]); });
    for (const auto& [earlier, needsSuccess] : nodes[at].after) reached[earlier] = true;
  }
}

/// DOT and Mermaid both read "&#N;" or "#N;" as a character, which keeps any text plain.
std::string escapedLabel(const std::string& text, const char* entity) {
  std::string safe;
  for (const char c : printable(text)) {
    const bool special = std::string_view("\"\\<>&#`").find(c) != std::string_view::npos;
    safe += special ? fmt::format("{}{};", entity, static_cast<int>(c)) : std::string(1, c);
  }
  return safe;
}

std::string graphText(const std::vector<GraphNode>& nodes, bool dot) {
  std::string text = dot ? "digraph rackform {\n  node [shape=box];\n" : "flowchart TD\n";
  for (std::size_t at = 0; at < nodes.size(); ++at) {
    const char* entity = dot ? "&#" : "#";
    std::string label = escapedLabel(nodes[at].summary, entity);
    if (!nodes[at].devices.empty()) {
      label += (dot ? "\\n" : "<br/>") + escapedLabel(folded(nodes[at].devices), entity);
    }
    text += dot ? fmt::format("  n{} [label=\"{}\"];\n", at, label)
                : fmt::format("  n{}[\"{}\"]\n", at, label);
    for (const auto& [earlier, needsSuccess] : nodes[at].after) {
      text +=
          dot ? fmt::format("  n{} -> n{}{};\n", earlier, at, needsSuccess ? "" : " [style=dashed]")
              : fmt::format("  n{} {} n{}\n", earlier, needsSuccess ? "-->" : "-.->", at);
    }
  }
  return dot ? text + "}\n" : text;
}

json::object graphJson(const std::vector<GraphNode>& nodes) {
  json::array listed;
  json::array edges;
  for (std::size_t at = 0; at < nodes.size(); ++at) {
    listed.emplace_back(json::object{
        {"id", at}, {"summary", nodes[at].summary}, {"devices", jsonArray(nodes[at].devices)}});
    for (const auto& [earlier, needsSuccess] : nodes[at].after) {
      edges.emplace_back(
          json::object{{"from", earlier}, {"to", at}, {"needsSuccess", needsSuccess}});
    }
  }
  return {{"nodes", std::move(listed)}, {"edges", std::move(edges)}};
}

}  // namespace

int runGraph(const Options& options) {
  auto nodes = foldGraph(Workspace(options).planOffline().steps);
  dropImpliedEdges(nodes);
  if (options.json) {
    printJson(graphJson(nodes));
  } else {
    printResult(graphText(nodes, options.format == "dot"));
  }
  return kExitSuccess;
}

}  // namespace rackform::cli
