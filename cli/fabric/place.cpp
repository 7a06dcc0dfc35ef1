#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "cli/fabric/commands.hpp"
#include "cli/views/output.hpp"
#include "cli/workspace.hpp"
#include "engine/base/text.hpp"
#include "engine/contract/topology.hpp"
#include "engine/domain/placement/placement.hpp"
#include "engine/workflows/burn_in/acceptance.hpp"

namespace rackform::cli {
namespace {

/// One job's placement on a site, and its views.
class PlacedJob {
 public:
  PlacedJob(Workspace& workspace, const placement::Sizes& sizes)
      : workspace_(workspace), sizes_(sizes), topology_(topologyOf(workspace.site())) {
    try {
      placed_ = placement::place(topology_, sizes_, findLeftOut());
    } catch (const Error&) {
      printProgress(leftOutText());
      throw;
    }
  }

  /// What the reader should know before starting it.
  std::vector<std::string> remarks() const {
    std::vector<std::string> found;
    if (topology_.fabric.empty()) {
      found.emplace_back("The site has no scale-out Fabric, so only NVLink domains are known.");
    }
    std::set<std::string> models;
    std::vector<const Device*> devices;
    for (const auto* tray : placed_.trays) {
      models.insert(tray->gpuModel);
      devices.push_back(&workspace_.site().inventory.at(tray->name));
    }
    if (models.size() > 1) {
      found.push_back(fmt::format("It mixes {}; --target model=NAME keeps it to one rack model.",
                                  fmt::join(models, " and ")));
    }
    std::vector<std::string> failed;
    const auto acceptance = burn_in::acceptanceOf(devices, workspace_.site(), workspace_.store(),
                                                  workspace_.simulated(), false);
    for (const auto& rack : acceptance.racks) {
      for (const auto& tray : rack.trays) {
        if (tray.standing == burn_in::Standing::NotAccepted) failed.push_back(tray.device->name);
      }
    }
    if (!failed.empty()) {
      found.push_back(
          fmt::format("Burn-in did not accept {}; --exclude leaves them out.", folded(failed)));
    }
    return found;
  }

  std::string leftOutText() const {
    std::string text;
    for (const auto& [why, trays] : leftOut_) {
      text += fmt::format("Left out, {}: {}\n", why, folded(trays));
    }
    return text;
  }

  std::string summary() const {
    const auto count = [](int number, std::string_view noun) {
      return counted(static_cast<std::size_t>(number), noun);
    };
    std::string text = fmt::format(
        "Site {}: {} at {}\n{} in {}", workspace_.title(), count(sizes_.gpus, "GPU"), sizes_.text(),
        counted(placed_.trays.size(), "tray"), count(placed_.racks, "rack"));
    if (placed_.domains != placed_.racks) text += ", " + count(placed_.domains, "NVLink domain");
    if (!topology_.fabric.empty()) text += ", " + count(placed_.leafGroups, "leaf group");
    if (topology_.tiers > 2) text += ", " + count(placed_.pods, "pod");
    if (const auto& partition = placed_.trays.front()->partition; !partition.empty()) {
      text += ", in the partition " + partition;
    }
    return text + "\n";
  }

  /// A row for each run of trays in one NVLink domain, leaf group and pipeline stage.
  std::string rankTable() const {
    const bool cabled = !topology_.fabric.empty();
    std::vector<std::vector<std::string>> rows{{"RANKS", "STAGE", "NVLINK DOMAIN"}};
    if (cabled) rows[0].insert(rows[0].end(), {"LEAF GROUP", "POD"});
    rows[0].emplace_back("TRAYS");
    const auto& trays = placed_.trays;
    const auto stageOf = [&](int rank) { return rank / (sizes_.gpus / sizes_.pipeline); };
    const auto keyOf = [&](std::size_t at) {
      return std::tuple(trays[at]->domain(), trays[at]->leafGroup, stageOf(firstRank(at)));
    };
    const auto range = [](int first, int last) {
      return first == last ? std::to_string(first) : fmt::format("{}-{}", first, last);
    };
    for (std::size_t first = 0, end = 0; first < trays.size(); first = end) {
      std::vector<std::string> names;
      while (end < trays.size() && keyOf(end) == keyOf(first)) names.push_back(trays[end++]->name);
      const int low = firstRank(first);
      const int high = firstRank(end) - 1;
      auto& row = rows.emplace_back(std::vector{
          range(low, high), range(stageOf(low), stageOf(high)), trays[first]->domain()});
      if (cabled) row.push_back(std::to_string(trays[first]->leafGroup));
      if (cabled) row.push_back(std::to_string(trays[first]->pod));
      row.push_back(folded(names));
    }
    return table(rows);
  }

  std::string mpiHosts() const {
    std::string text;
    for (const auto* tray : placed_.trays) {
      text += fmt::format("{} slots={}\n", tray->name, placed_.ranksPerTray);
    }
    return text;
  }

  /// A line for each rank, which is how --distribution=arbitrary reads it.
  std::string slurmHosts() const {
    std::string text;
    for (const auto* tray : placed_.trays) {
      for (int rank = 0; rank < placed_.ranksPerTray; ++rank) text += tray->name + "\n";
    }
    return text;
  }

  json::object document() const {
    const auto numberOrNull = [&](int number) {
      return topology_.fabric.empty() ? json::value(nullptr) : json::value(number);
    };
    json::array nodes;
    for (const auto* tray : placed_.trays) {
      nodes.emplace_back(json::object{{"name", tray->name},
                                      {"firstRank", firstRank(nodes.size())},
                                      {"rack", tray->rack},
                                      {"nvlinkDomain", tray->domain()},
                                      {"leafGroup", numberOrNull(tray->leafGroup)},
                                      {"pod", numberOrNull(tray->pod)}});
    }
    json::array leftOut;
    for (const auto& [why, trays] : leftOut_) {
      for (const auto& tray : trays) {
        leftOut.emplace_back(json::object{{"name", tray}, {"reason", why}});
      }
    }
    json::object result{{"site", workspace_.site().name},
                        {"simulated", workspace_.simulated()},
                        {"fabric", textOrNull(topology_.fabric)},
                        {"partition", textOrNull(placed_.trays.front()->partition)},
                        {"gpus", sizes_.gpus},
                        {"tp", sizes_.tensor},
                        {"pp", sizes_.pipeline},
                        {"ep", sizes_.expert},
                        {"dp", sizes_.data},
                        {"ranksPerNode", placed_.ranksPerTray},
                        {"racks", placed_.racks},
                        {"nvlinkDomains", placed_.domains},
                        {"leafGroups", numberOrNull(placed_.leafGroups)},
                        {"pods", numberOrNull(placed_.pods)}};
    result["nodes"] = std::move(nodes);
    result["leftOut"] = std::move(leftOut);
    result["remarks"] = jsonArray(remarks());
    return result;
  }

 private:
  int firstRank(std::size_t tray) const { return static_cast<int>(tray) * placed_.ranksPerTray; }

  /// Those that the flags leave out need no reason.
  std::set<std::string> findLeftOut() {
    const auto quarantines = workspace_.store().quarantines();
    const auto holds = workspace_.store().holds();
    const std::set selected(workspace_.selected().begin(), workspace_.selected().end());
    std::set<std::string> names;
    for (const auto& tray : topology_.trays) {
      const Device& device = workspace_.site().inventory.at(tray.name);
      std::string why;
      if (topology_.isOffFabric(tray)) why = tray.cutOff ? "in no partition" : "not on the fabric";
      if (holds.contains(tray.name)) why = "held";
      if (quarantines.contains(tray.name)) why = "quarantined";
      if (!tray.active) why = nameOf(device.lifecycle);
      if (!why.empty() || !selected.contains(&device)) names.insert(tray.name);
      if (!why.empty() && selected.contains(&device)) leftOut_[why].push_back(tray.name);
    }
    return names;
  }

  Workspace& workspace_;
  placement::Sizes sizes_;
  placement::Topology topology_;
  std::map<std::string, std::vector<std::string>> leftOut_;  // By reason.
  placement::Placement placed_;
};

}  // namespace

int runPlace(const Options& options) {
  const auto& format = options.listFormat;
  const bool hosts = format == "hostfile" || format == "slurm";
  if (options.json && hosts) throw Error("give --json or --format " + format);
  const auto sizes = placement::completed({.gpus = options.gpus,
                                           .tensor = options.tensorParallel,
                                           .pipeline = options.pipelineParallel,
                                           .expert = options.expertParallel,
                                           .data = options.dataParallel});
  Workspace workspace(options);
  const PlacedJob job(workspace, sizes);
  if (options.json) {
    printJson(job.document());
    return kExitSuccess;
  }
  std::string heading = job.summary() + job.leftOutText();
  for (const auto& remark : job.remarks()) heading += remark + "\n";
  if (!hosts) {
    printResult(heading + "\n" + job.rankTable());
  } else if (format == "hostfile") {
    printResult(job.mpiHosts());
    printProgress(heading + fmt::format("On the first of these hosts, or on none of them:\n"
                                        "  mpirun --hostfile FILE --map-by slot -np {} ...\n",
                                        sizes.gpus));
  } else {
    printResult(job.slurmHosts());
    printProgress(
        heading +
        fmt::format("  SLURM_HOSTFILE=FILE srun --distribution=arbitrary -n {} ...\n", sizes.gpus));
  }
  return kExitSuccess;
}

}  // namespace rackform::cli
