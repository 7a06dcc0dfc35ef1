#include "cli/views/acceptance_view.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "cli/views/output.hpp"
#include "engine/base/text.hpp"

namespace rackform::cli {
namespace {

using burn_in::Acceptance;
using burn_in::Standing;

std::string roundedFigure(double value) {
  return value >= 100 ? fmt::format("{:.0f}", value) : fmt::format("{:.3g}", value);
}

/// The median of each shape in which a stage passed as a whole. Narrowing's small groups are left
/// out.
std::vector<std::string> stageFigures(const Acceptance& acceptance, const std::string& stage) {
  constexpr std::size_t kMostShapes = 4;
  std::map<std::string, const Trial*> widest;  // By tray.
  for (const auto& trial : acceptance.trials) {
    const Judgement& judgement = trial.judgement;
    if (trial.stage != stage || judgement.metric(judgement.headline) == nullptr ||
        judgement.grade >= Grade::Configuration || trial.peerFigure) {
      continue;
    }
    for (const auto& tray : trial.nodes) {
      const Trial*& best = widest[tray];
      if (best == nullptr || trial.nodes.size() > best->nodes.size()) best = &trial;
    }
  }
  std::map<std::string, std::vector<const Metric*>> byShape;
  for (const auto& [tray, trial] : widest) {
    byShape[trial->shape].push_back(trial->judgement.metric(trial->judgement.headline));
  }
  std::vector<std::string> lines;
  for (auto& [shape, figures] : byShape) {
    std::ranges::sort(figures, {}, &Metric::value);
    const Metric& median = *figures[(figures.size() - 1) / 2];
    auto& line = lines.emplace_back(
        fmt::format("{} {} on {}", roundedFigure(median.value), median.unit, shape));
    if (median.floor) line += "; floor " + roundedFigure(*median.floor);
    if (median.published) line += ", published " + roundedFigure(*median.published);
  }
  lines.resize(std::clamp<std::size_t>(lines.size(), 1, kMostShapes));
  return lines;
}

std::string stageLines(const Acceptance& acceptance) {
  std::map<std::string, std::map<Grade, std::size_t>> counts;
  for (const auto& rack : acceptance.racks) {
    for (const auto& tray : rack.trays) {
      for (const auto& result : tray.stages) ++counts[result.stage][result.grade];
    }
  }
  std::vector<std::vector<std::string>> rows;
  for (const auto& stage : acceptance.stages) {
    std::vector<std::string> parts;
    for (const auto& [grade, count] : counts[stage.name]) {
      parts.push_back(fmt::format("{} {}", count, nameOf(grade)));
    }
    const auto first = rows.size();
    for (auto& figure : stageFigures(acceptance, stage.name))
      rows.push_back({"", "", std::move(figure)});
    rows[first][0] = stage.name;
    rows[first][1] = parts.empty() ? "not run" : joined(parts, ", ");
  }
  return table(rows, "  ");
}

/// Adds the trays that this run did not get to, or left out.
void addOtherTrays(std::vector<Trouble>& troubles, const Acceptance& acceptance) {
  std::set<std::string> told;
  for (const auto& trouble : troubles) told.insert(trouble.device);
  for (const auto& rack : acceptance.racks) {
    for (const auto& tray : rack.trays) {
      if (tray.standing == Standing::Accepted || tray.standing == Standing::Away ||
          told.contains(tray.device->name)) {
        continue;
      }
      troubles.push_back({tray.device->name, std::string(nameOf(tray.standing)), tray.reason,
                          tray.quarantine ? Remedy::Lift : Remedy::None});
    }
  }
}

/// With one machine there is room for the reason of every stage that did not pass.
std::string localVerdict(const burn_in::TrayAcceptance& machine) {
  std::vector<std::vector<std::string>> rows;
  for (const auto& result : machine.stages) {
    if (result.grade != Grade::Pass) rows.push_back({result.stage, result.reason});
  }
  const auto name = printable(machine.device->name);
  if (machine.standing == Standing::Accepted) {
    return fmt::format("\n{} is accepted: {}.\n", name, machine.reason);
  }
  return fmt::format("{}{}\n{} is not accepted.\n", rows.empty() ? "" : "\nWhy\n",
                     table(rows, "  "), name);
}

}  // namespace

std::string rackLines(const Acceptance& acceptance) {
  std::vector<std::pair<std::string, std::vector<std::string>>> verdicts;
  for (const auto& rack : acceptance.racks) {
    const auto verdict =
        fmt::format("{}, with {} (it needs {})", rack.accepted() ? "accepted" : "not accepted",
                    counted(static_cast<std::size_t>(rack.good), "good tray"), rack.minimum);
    auto same =
        std::ranges::find_if(verdicts, [&](const auto& one) { return one.first == verdict; });
    if (same == verdicts.end()) same = verdicts.insert(same, {verdict, {}});
    same->second.push_back(rack.name);
  }
  std::string text = fmt::format("\nBurn-in, {} suite{}\n", printable(acceptance.suite),
                                 acceptance.simulated ? ", simulated" : "");
  for (const auto& [verdict, racks] : verdicts)
    text += fmt::format("  {}: {}\n", folded(racks), verdict);
  return text;
}

std::string burnInText(const Acceptance& acceptance, std::vector<Trouble> troubles,
                       const Options& options) {
  std::string text = "\nStages\n" + stageLines(acceptance);
  if (options.local) {
    std::erase_if(troubles, [](const Trouble& trouble) {
      return trouble.remedy == Remedy::BurnIn || trouble.remedy == Remedy::Lift;
    });
    // Its evidence may be an earlier run's.
    if (!troubles.empty())
      return "\nThis machine was not tested to the end: " + printable(troubles.front().reason) +
             "\n";
    if (const auto& left = acceptance.leftOut; !left.empty())
      text += "  Left out, since one machine cannot run them: " + joined(left, ", ") + "\n";
    return text + localVerdict(acceptance.racks.front().trays.front());
  }
  addOtherTrays(troubles, acceptance);
  if (!troubles.empty())
    text += "\nNot accepted, or not tested to the end\n" + troubleText(options, troubles);
  return text + rackLines(acceptance);
}

}  // namespace rackform::cli
