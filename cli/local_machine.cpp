#include "cli/local_machine.hpp"

#include <cstdlib>

#include "cli/workspace.hpp"
#include "providers/node/node_provider.hpp"

namespace rackform::cli {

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

  Site site{.name = machine.name,
            .inventory = Inventory({}, {machine}),
            .catalog = std::move(base.catalog),
            .suites = std::move(base.suites),
            .burnIn = std::move(base.burnIn)};
  site.settingsOf = [](const std::string& /*device*/) { return std::vector<Setting>{}; };
  return site;
}

}  // namespace rackform::cli
