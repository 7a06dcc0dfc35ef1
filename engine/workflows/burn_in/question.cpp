#include "engine/workflows/burn_in/question.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "engine/domain/judge/port_figures.hpp"

namespace rackform::burn_in {
namespace {

/// A longer test that has passed is not run again only to find it peers. Nor is our training job,
/// which compares its own ranks.
constexpr Duration kLongestRepeat = std::chrono::minutes(5);

using Positions = std::map<std::string_view, isolation::NodeIndex>;

std::optional<double> figureOf(const Trial& trial) {
  const Metric* headline = trial.judgement.metric(trial.judgement.headline);
  return headline == nullptr ? std::nullopt : std::optional(headline->value);
}

isolation::Node nodeOf(const Member& member, const BurnIn& burnIn) {
  isolation::Node node{member.tray->name, member.tray->rack, {}, member.partner};
  for (const auto& label : burnIn.failureDomains) {
    if (const auto found = member.tray->labels.find(label); found != member.tray->labels.end()) {
      node.domains.push_back(label + "=" + found->second);
    }
  }
  return node;
}

isolation::Result resultOf(const Trial& trial, const Positions& positions) {
  isolation::Result result{.round = trial.round,
                           .grade = trial.judgement.grade,
                           .figure = figureOf(trial),
                           .shape = trial.shape};
  for (const auto& node : trial.nodes) {
    if (const auto found = positions.find(node); found != positions.end()) {
      result.nodes.push_back(found->second);
    }
  }
  const auto addOnce = [](isolation::Group& group, isolation::NodeIndex node) {
    if (std::ranges::count(group, node) == 0) group.push_back(node);
  };
  for (const auto& finding : trial.judgement.findings) {
    if (finding.grade == Grade::Pass || finding.grade != result.grade) continue;
    // Tools print host names of their own, which need not be ours.
    const auto& name = trial.nodes.size() == 1 ? trial.nodes.front() : finding.node;
    if (std::ranges::count(trial.nodes, name) == 0 || !positions.contains(name)) continue;
    addOnce(result.named, positions.at(name));
    if (finding.conclusive) addOnce(result.proven, positions.at(name));
  }
  return result;
}

}  // namespace

isolation::Question questionOf(const SuiteStage& stage, const std::vector<Member>& members,
                               std::vector<Trial>& trials, const std::vector<Trial>& peers,
                               const BurnIn& burnIn, const Wiring& wiring) {
  isolation::Question question{
      .scope = stage.scope,
      .smallestGroup = stage.scope == Scope::Tray ? 1U : 2U,
      .largestGroup = stage.check == Check::IbWriteBw ? 2U : 0U,
      .peerTolerance = burnIn.peerTolerance,
      .seeksPeers = stage.check != Check::Training && stage.duration <= kLongestRepeat};
  Positions positions;
  for (const auto& member : members) {
    positions.emplace(member.tray->name, question.nodes.size());
    question.nodes.push_back(nodeOf(member, burnIn));
  }
  wiring.describe(question.nodes, stage);
  // A failure may have been the doing of a tray that has since been taken out.
  const auto present = [&](const std::string& node) { return positions.contains(node); };
  std::erase_if(trials, [&](const Trial& trial) {
    if (trial.judgement.grade == Grade::Pass) return std::ranges::none_of(trial.nodes, present);
    return !std::ranges::all_of(trial.nodes, present) &&
           std::ranges::none_of(trial.judgement.findings, [&](const Finding& finding) {
             return finding.conclusive && present(finding.node);
           });
  });
  std::ranges::stable_sort(trials, [](const Trial& left, const Trial& right) {
    return std::tie(left.round, left.nodes) < std::tie(right.round, right.nodes);
  });
  const bool railed =
      std::ranges::any_of(question.nodes, [](const auto& node) { return !node.paths.empty(); });
  for (const auto& trial : trials) {
    auto& result = question.results.emplace_back(resultOf(trial, positions));
    if (!railed) continue;
    auto [lagging, usual] = judging::portFiguresOf(trial.judgement, burnIn.peerTolerance);
    result.ports = std::move(lagging);
    result.usualPort = usual;
  }
  for (const auto& peer : peers) {
    const auto figure = figureOf(peer);
    if (figure && peer.judgement.grade == Grade::Pass && !peer.peerFigure) {
      question.otherFigures[peer.shape].push_back(*figure);
    }
  }
  return question;
}

Finding complaintOf(const Trial& trial, const std::string& tray) {
  const Judgement& judgement = trial.judgement;
  if (const Metric* figure = judgement.metric(judgement.headline);
      figure != nullptr && trial.peerFigure) {
    return {Grade::Hardware,
            fmt::format("{:.1f} {} is {:.0f}% under its peers' {:.1f}", figure->value, figure->unit,
                        100 * (1 - figure->value / *trial.peerFigure), *trial.peerFigure)};
  }
  const Finding* best = nullptr;
  const auto weight = [&](const Finding& one) { return std::pair(one.grade, one.node == tray); };
  for (const auto& finding : judgement.findings) {
    if (best == nullptr || weight(finding) > weight(*best)) best = &finding;
  }
  return best != nullptr && best->grade != Grade::Pass
             ? *best
             : Finding{judgement.grade, judgement.reason()};
}

}  // namespace rackform::burn_in
