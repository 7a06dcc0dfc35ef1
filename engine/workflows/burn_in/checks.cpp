#include "engine/workflows/burn_in/checks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "engine/base/embedded.hpp"
#include "engine/base/text.hpp"
#include "engine/contract/fabric.hpp"

namespace rackform::burn_in {
namespace {

using Words = std::vector<std::string>;

std::string pathOf(const std::string& program, const BurnIn& burnIn) {
  const auto found = burnIn.tools.find(program);
  return found == burnIn.tools.end() ? program : found->second;
}

std::string wholeSeconds(Duration duration) {
  return std::to_string(std::chrono::ceil<std::chrono::seconds>(duration).count());
}

void ship(Job& job, std::string_view program) {
  constexpr std::string_view kFolder = "programs/";
  for (const auto& [path, text] : embeddedFiles()) {
    if (path.starts_with(kFolder) && path.substr(kFolder.size()).starts_with(program)) {
      job.files.emplace(path.substr(kFolder.size()), text);
    }
  }
}

std::string ncclProgram(const std::string& collective) {
  std::string name = collective == "all-to-all" ? "alltoall" : collective;
  std::ranges::replace(name, '-', '_');
  return name + "_perf";
}

/// Published figures are for 8 or 16 GiB. One tray needs no MPI: one process drives its GPUs.
Words ncclCommand(const SuiteStage& stage, const Job& job, const BurnIn& burnIn) {
  const int gpusPerRank = job.style == Job::Style::Mpi ? 1 : job.ranksPerNode;
  return {pathOf(ncclProgram(stage.collective), burnIn),
          "-b",
          "16M",
          "-e",
          "8G",
          "-f",
          "2",
          "-g",
          std::to_string(gpusPerRank)};
}

/// A scratch file, never a device, so no data is at risk.
Words fioCommand(const SuiteStage& stage, const BurnIn& burnIn) {
  std::string directory;
  for (const char c : stage.directory.empty() ? "." : stage.directory) {
    directory += c == ':' ? "\\:" : std::string(1, c);  // fio splits its paths at colons.
  }
  return {pathOf("fio", burnIn),
          "--output-format=json",
          "--name=rackform-burn-in",
          "--directory=" + directory,
          "--size=4G",
          "--unlink=1",
          "--rw=readwrite",
          "--bs=1M",
          "--direct=1",
          "--ioengine=libaio",
          "--iodepth=16",
          "--time_based",
          "--runtime=" + wholeSeconds(stage.duration)};
}

Words rdmaCommand(const SuiteStage& stage, const BurnIn& burnIn) {
  Words words{pathOf("python3", burnIn),     "rdma_pair.py", "--tool",
              pathOf("ib_write_bw", burnIn), "--seconds",    wholeSeconds(stage.duration)};
  if (const auto& ports = burnIn.network.ports; !ports.empty()) {
    words.insert(words.end(), {"--ports", joined(ports, ",")});
  } else if (burnIn.network.portGbps > 0) {
    words.insert(words.end(), {"--gbps", fmt::format("{:g}", burnIn.network.portGbps)});
  }
  if (!stage.arguments.empty()) words.emplace_back("--");
  return words;
}

Words trainingCommand(const SuiteStage& stage, const BurnIn& burnIn) {
  return {pathOf("python3", burnIn),
          "-m",
          "rackform_train",
          "--model",
          stage.model,
          "--size",
          stage.size,
          stage.steps > 0 ? "--steps" : "--seconds",
          stage.steps > 0 ? std::to_string(stage.steps) : wholeSeconds(stage.duration)};
}

Words commandOf(const SuiteStage& stage, const Job& job, const BurnIn& burnIn) {
  switch (stage.check) {
    case Check::NvidiaSmi:
      return {pathOf("nvidia-smi", burnIn), "-q", "-x"};
    case Check::Nvlink:
      return {pathOf("nvidia-smi", burnIn), "nvlink", "-s"};
    case Check::Ibstat:
      return {pathOf("ibstat", burnIn)};
    case Check::Xid:
      return {pathOf("dmesg", burnIn)};
    case Check::Dcgm:
      return {pathOf("dcgmi", burnIn), "diag", "-r", std::to_string(stage.level), "-j"};
    case Check::Nvbandwidth:
      return {pathOf("nvbandwidth", burnIn), "-j"};
    case Check::Fio:
      return fioCommand(stage, burnIn);
    case Check::Nccl:
      return ncclCommand(stage, job, burnIn);
    case Check::IbWriteBw:
      return rdmaCommand(stage, burnIn);
    case Check::Training:
      return trainingCommand(stage, burnIn);
    case Check::Command:
      break;
  }
  return stage.command;
}

bool usesNccl(const SuiteStage& stage) {
  return stage.check == Check::Nccl || stage.check == Check::Training ||
         stage.check == Check::Command;
}

/// These come with the driver or the kernel, so they run outside any container.
bool belongsToHost(const SuiteStage& stage) {
  return stage.check == Check::NvidiaSmi || stage.check == Check::Nvlink ||
         stage.check == Check::Xid;
}

std::size_t racksOf(const Trays& trays) {
  std::set<std::string_view> racks;
  for (const Device* tray : trays) racks.insert(tray->rack);
  return racks.size();
}

/// Traffic between two partitions of a rack takes the network, as between two racks.
std::size_t nvlinkDomainsOf(const Trays& trays, const Site& site) {
  const Fabric* nvlink = nvlinkFabricOf(site);
  if (nvlink == nullptr) return racksOf(trays);
  std::set<std::pair<std::string, std::string>> domains;
  for (const Device* tray : trays) {
    const auto found = nvlink->partitionOf.find(tray->name);
    domains.emplace(tray->rack, found == nvlink->partitionOf.end() ? "" : found->second);
  }
  return domains.size();
}

std::set<std::string> gpuModelsOf(const Trays& trays) {
  std::set<std::string> models;
  for (const Device* tray : trays) models.insert(tray->gpuModel);
  return models;
}

int fewestGpus(const Trays& trays) {
  return (*std::ranges::min_element(trays, {}, &Device::gpus))->gpus;
}

}  // namespace

Job jobFor(const SuiteStage& stage, const Trays& trays, const BurnIn& burnIn) {
  Job job{.timeout = stage.timeout,
          .ranksPerNode = std::max(1, fewestGpus(trays)),
          .mpirun = pathOf("mpirun", burnIn)};
  for (const Device* tray : trays) job.nodes.push_back(tray->name);
  if (stage.mpi || (stage.check == Check::Nccl && trays.size() > 1)) job.style = Job::Style::Mpi;
  // dcgmi only talks to the host's daemon, whose version it must match.
  if (!belongsToHost(stage) && stage.check != Check::Dcgm) job.container = burnIn.container;
  if (stage.check == Check::Fio && stage.directory.starts_with('/') &&
      !job.container.image.empty()) {
    job.container.arguments.push_back(fmt::format("--volume={0}:{0}", stage.directory));
  }

  job.command = commandOf(stage, job, burnIn);
  std::ranges::copy(stage.arguments, std::back_inserter(job.command));
  if (stage.check == Check::Training) ship(job, "rackform_train/");
  if (stage.check == Check::IbWriteBw) ship(job, "rdma_pair.py");

  if (usesNccl(stage)) {
    job.environment = burnIn.network.environment;
    // With NVLink between trays, a collective says little about the network; and a tray's own test
    // must not depend on IMEX.
    if (stage.scope == Scope::Fabric || stage.scope == Scope::Tray) {
      job.environment["NCCL_MNNVL_ENABLE"] = "0";
    }
  }
  if (stage.check == Check::Nccl) {
    // Only then does NCCL say that it has fallen back to TCP.
    job.environment.insert({{"NCCL_DEBUG", "INFO"}, {"NCCL_DEBUG_SUBSYS", "INIT"}});
  }
  for (const auto& [name, value] : stage.environment) job.environment[name] = value;
  return job;
}

std::optional<Tool> toolOf(const SuiteStage& stage) {
  switch (stage.check) {
    case Check::NvidiaSmi:
    case Check::Nvlink:
      return Tool::NvidiaSmi;
    case Check::Ibstat:
      return Tool::Ibstat;
    case Check::Xid:
      return Tool::Xid;
    case Check::Dcgm:
      return Tool::Dcgmi;
    case Check::Nvbandwidth:
      return Tool::Nvbandwidth;
    case Check::Fio:
      return Tool::Fio;
    case Check::Nccl:
      return Tool::NcclTests;
    case Check::IbWriteBw:
      return Tool::IbWriteBw;
    case Check::Training:
      return Tool::TrainingJob;
    case Check::Command:
      break;
  }
  return stage.reads;
}

Expectation expectationFor(const SuiteStage& stage, const Trays& trays, const Site& site) {
  const Device& first = *trays.front();
  // A mixed group runs at its slower model's pace, and older models come first by name.
  const std::string modelName = *gpuModelsOf(trays).begin();
  Network network = site.burnIn.network;
  if (const GpuModel* model = site.catalog.findGpu(modelName)) {
    if (network.portsPerTray == 0) network.portsPerTray = model->portsPerTray;
    if (network.portGbps == 0) network.portGbps = model->portGbps;
  }
  return {.gpuModel = modelName,
          .gpusPerNode = fewestGpus(trays),
          .nodes = static_cast<int>(trays.size()),
          .racks = static_cast<int>(nvlinkDomainsOf(trays, site)),
          .nvlinkAcrossNodes = stage.scope != Scope::Fabric,
          .nvlinkDomain = !first.rack.empty(),
          .slot = trays.size() == 1 ? first.slot : 0,
          .ports = network.ports,
          .portsPerNode = network.portsPerTray,
          .portGbps = network.portGbps,
          .collective = stage.collective,
          .workload = stage.workload,
          .precision = stage.precision,
          .minimum = stage.minimum};
}

std::string shapeOf(const Trays& trays, const Site& site) {
  const auto models = gpuModelsOf(trays);
  const auto kind = joined({models.begin(), models.end()}, "/");
  auto count = counted(trays.size(), kind.empty() ? "tray" : kind + " tray");
  if (trays.size() == 1) return count;
  const auto domains = nvlinkDomainsOf(trays, site);
  return count + " in " + counted(domains, domains == racksOf(trays) ? "rack" : "NVLink domain");
}

bool loads(const SuiteStage& stage) {
  return !belongsToHost(stage) && stage.check != Check::Ibstat;
}

}  // namespace rackform::burn_in
