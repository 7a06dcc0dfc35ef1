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

/// The median of a stage's widest tests, by GPU model where they differ.
std::string stageFigure(const Acceptance& acceptance, const std::string& stage) {
  std::vector<const Trial*> trials;
  for (const auto& trial : acceptance.trials) {
    if (trial.stage == stage && trial.judgement.metric(trial.judgement.headline) != nullptr &&
        trial.judgement.grade < Grade::Configuration && !trial.peerFigure) {
      trials.push_back(&trial);
    }
  }
  if (trials.empty()) return {};
  const auto size = [](const Trial* trial) { return trial->nodes.size(); };
  const auto shape = (*std::ranges::max_element(trials, {}, size))->shape;
  std::vector<const Metric*> figures;
  for (const Trial* trial : trials) {
    if (trial->shape == shape)
      figures.push_back(trial->judgement.metric(trial->judgement.headline));
  }
  std::ranges::sort(figures, {}, &Metric::value);
  const Metric& median = *figures[figures.size() / 2];
  std::string text = fmt::format("{} {} on {}", roundedFigure(median.value), median.unit, shape);
  if (median.floor) text += "; floor " + roundedFigure(*median.floor);
  if (median.published) text += ", published " + roundedFigure(*median.published);
  return text;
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
    rows.push_back({stage.name, parts.empty() ? "not run" : joined(parts, ", "),
                    stageFigure(acceptance, stage.name)});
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
  std::map<std::string, std::vector<std::string>> racksByVerdict;
  for (const auto& rack : acceptance.racks) {
    racksByVerdict[fmt::format(
                       "{}, with {} (it needs {})", rack.accepted() ? "accepted" : "not accepted",
                       counted(static_cast<std::size_t>(rack.good), "good tray"), rack.minimum)]
        .push_back(rack.name);
  }
  std::string text = fmt::format("\nBurn-in, {} suite{}\n", printable(acceptance.suite),
                                 acceptance.simulated ? ", simulated" : "");
  for (const auto& [verdict, racks] : racksByVerdict) {
    text += fmt::format("  {}: {}\n", folded(racks), verdict);
  }
  return text;
}

std::string burnInText(const Acceptance& acceptance, std::vector<Trouble> troubles,
                       const Options& options) {
  std::string text = "\nStages\n" + stageLines(acceptance);
  if (options.local) {
    std::erase_if(troubles, [](const Trouble& trouble) {
      return trouble.remedy == Remedy::BurnIn || trouble.remedy == Remedy::Lift;
    });
    for (const auto& trouble : troubles) text += "\n" + printable(trouble.reason) + "\n";
    return text + localVerdict(acceptance.racks.front().trays.front());
  }
  addOtherTrays(troubles, acceptance);
  if (!troubles.empty()) text += "\nNot accepted\n" + troubleText(options, troubles);
  return text + rackLines(acceptance);
}

}  // namespace rackform::cli
