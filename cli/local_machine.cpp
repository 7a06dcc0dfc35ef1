#include "cli/local_machine.hpp"

#include <cstdlib>

#include "cli/workspace.hpp"
#include "providers/node/node_provider.hpp"

namespace rackform::cli {
namespace {

/// The sizes `tray` and `rack` would only run out of memory on a lesser machine.
void fitTraining(Suite& suite, int gpus, const GpuModel* model) {
  constexpr int kMemoryOfATrayMiB = 180'000;
  constexpr int kStepsOnACpu = 40;
  if (model != nullptr && model->memoryMiB >= kMemoryOfATrayMiB) return;
  for (auto& stage : suite.stages) {
    if (stage.check != Check::Training || stage.size == "tiny" || stage.size == "small") continue;
    stage.size = gpus > 0 ? "small" : "tiny";
    if (gpus == 0 && stage.steps == 0) stage.steps = kStepsOnACpu;
  }
}

}  // namespace

std::filesystem::path localStateFolder() {
  // NOLINTBEGIN(concurrency-mt-unsafe): nothing sets any.
  const char* state = std::getenv("XDG_STATE_HOME");
  const char* home = std::getenv("HOME");
  // NOLINTEND(concurrency-mt-unsafe)
  if (state != nullptr && *state == '/') return std::filesystem::path(state) / "rackform";
  if (home == nullptr || *home != '/') throw Error("there is no home folder; give --state DIR");
  return std::filesystem::path(home) / ".local/state/rackform";
}

Site localSite(Site base, const std::filesystem::path& workDirectory) {
  Device machine{.name = hostName(), .role = Role::Compute};
  const auto provider = node::makeLocalProvider(machine.name, workDirectory);
  const auto host =
      Providers({provider.get()}).capability<HostReader>(machine.name)->readHost(machine.name);
  machine.gpus = host.gpus;
  const GpuModel* model = base.catalog.findGpu(host.gpuModel);
  machine.gpuModel = model == nullptr ? "" : model->name;

  for (auto& [name, suite] : base.suites) fitTraining(suite, host.gpus, model);

  Site site{.name = machine.name,
            .inventory = Inventory({}, {machine}),
            .catalog = std::move(base.catalog),
            .suites = std::move(base.suites),
            .burnIn = std::move(base.burnIn)};
  site.settingsOf = [](const std::string& /*device*/) { return std::vector<Setting>{}; };
  return site;
}

}  // namespace rackform::cli
