#include "tests/unit/plant/yard.hpp"

#include <fmt/format.h>

namespace rackform::sim {

Description smallSite(std::vector<Fault> faults, bool ethernet) {
  Description site{.faults = std::move(faults), .network = {.ethernet = ethernet}};
  FabricDescription rails{.name = "rails",
                          .ethernet = ethernet,
                          .scaleOut = true,
                          .switchPorts = 12,
                          .switches = {{"spine-1"}, {"spine-2"}}};
  int spinePort = 0;
  for (const std::string rack : {"a", "b", "c"}) {
    for (const char* tray : {"1", "2"}) {
      site.devices.push_back({.name = rack + tray, .hardware = Hardware::Gb200Tray, .rack = rack});
    }
    for (const int rail : {0, 1}) {
      const std::string leaf = fmt::format("leaf-{}-{}", rail + 1, rack);
      const std::string port =
          ethernet ? fmt::format("eth_p0_r{}", rail) : fmt::format("mlx5_{}", 4 * rail);
      rails.switches.push_back({leaf, true});
      for (const char* tray : {"1", "2"})
        rails.cables.push_back({rack + tray, port, leaf, tray, 400});
      for (int uplink = 0; uplink < 4; ++uplink) {
        rails.cables.push_back({leaf, std::to_string(3 + uplink),
                                fmt::format("spine-{}", 1 + uplink / 2),
                                std::to_string(spinePort + 1 + uplink % 2), 400});
      }
      spinePort += 2;
    }
  }
  site.fabrics.push_back(std::move(rails));
  return site;
}

Yard::Yard(Description site) : site_(std::move(site)) {
  restart(site_.faults);
  for (auto& [name, tray] : machines_) {
    tray.powerOn();
    tray.save();
  }
  clock_.advance(kBootTime);
}

void Yard::restart(std::vector<Fault> faults) {
  machines_.clear();
  site_.faults = std::move(faults);
  jobs_ = std::make_unique<Jobs>(folder_.path / "jobs.jsonl", site_, clock_, record_);
  if (!site_.fabrics.empty()) jobs_->runOver(plant_.emplace(std::move(layCables(site_).front())));
  const Surroundings surroundings{clock_, record_, site_.bundles, folder_.path, jobs_.get()};
  for (const auto& device : site_.devices) {
    Machine& tray = machines_.try_emplace(device.name, device, Traps(), surroundings).first->second;
    jobs_->enroll(tray);
    if (plant_) plant_->plugIn(tray);
  }
}

Machine& Yard::machine(const std::string& name) {
  machines_.at(name).catchUp();
  return machines_.at(name);
}

std::string Yard::run(const std::string& tray, const std::string& commandLine) {
  const auto folders = folder_.path / "hosts";
  return Host(machine(tray), *jobs_, site_, folders).run(commandLine).output;
}

Yard::Outcome Yard::finish(const Words& trays, const Words& command, const Variables& environment) {
  JobSpec spec{.version = 1,
               .id = std::to_string(++started_),
               .nodes = trays,
               .style = command.front().ends_with("_perf") ? "mpi" : "each-node",
               .command = command,
               .environment = environment,
               .ranksPerNode = kTrayGpus};
  const Share first = jobs_->start(spec);
  for (spec.rank = 1; !spec.mpi() && spec.rank < trays.size(); ++spec.rank) jobs_->start(spec);
  clock_.advance(std::chrono::hours(2));
  return {first.run, jobs_->find(first)->members().front().end.value().code, jobs_->log(first)};
}

}  // namespace rackform::sim
