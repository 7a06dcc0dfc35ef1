#pragma once

// What the operator asks of a burn-in.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/clock.hpp"
#include "engine/domain/isolation/ruling.hpp"
#include "engine/domain/judge.hpp"

namespace rackform {

using isolation::Scope;

enum class Check : std::uint8_t {
  NvidiaSmi,
  Nvlink,
  Ibstat,
  Xid,
  Dcgm,
  Nvbandwidth,
  Fio,
  Nccl,
  IbWriteBw,
  Training,
  Command,  // The site's own.
};

struct SuiteStage {
  std::string name;  // Unique in its suite, and safe in a path.
  Check check = Check::NvidiaSmi;
  Scope scope = Scope::Tray;
  Duration duration{0};  // How long Training, Fio and IbWriteBw run; the others' estimate.
  Duration timeout{0};
  std::optional<double> minimum;       // For the headline figure, in place of the catalog's floor.
  std::vector<std::string> arguments;  // Added to the tool's own.
  std::map<std::string, std::string> environment;

  int level = 1;           // Dcgm
  std::string collective;  // Nccl
  std::string directory;   // Fio: where its scratch file goes. Empty for the job's folder.
  std::string model;       // Training: "dense" or "moe".
  std::string size;        // Training: "tiny", "small", "tray" or "rack".
  int steps = 0;           // Training: in place of the duration, unless 0.

  // Command
  std::vector<std::string> command;
  std::optional<Tool> reads;  // Left out, its exit code is the verdict.
  bool mpi = false;
  std::string workload;
  std::string precision;
};

struct Suite {
  std::string name;
  std::vector<SuiteStage> stages;
};

struct Container {
  std::string image;  // Empty to run on the host itself.
  std::string runtime = "docker";
  std::vector<std::string> arguments;  // Added to its `run`.
};

/// The scale-out network.
struct Network {
  std::string fabric;  // "infiniband", "roce", "spectrum-x", or "none": its stages are left out.
  std::vector<std::string> ports;  // RDMA devices. Empty for the fastest that are up.
  int portsPerTray = 0;            // 0 for as many as the GPU model's trays have.
  double portGbps = 0;             // 0 likewise.
  /// NCCL's settings: the fabric's defaults under the site's.
  std::map<std::string, std::string> environment;
};

/// What the BMCs are asked under load. Each device's own critical thresholds always apply.
struct Watch {
  Duration interval = std::chrono::seconds(30);
  std::optional<double> maxCelsius;
  std::optional<double> maxWatts;  // Of one tray.
};

struct BurnIn {
  bool declared = false;  // If not, these are the defaults of `burn-in run`, and apply runs none.
  std::string suite = "standard";  // A key of Site::suites.
  Container container;
  /// Where a program is, by its usual name: "dcgmi", "all_reduce_perf", "mpirun", "python3".
  std::map<std::string, std::string> tools;
  Network network;
  Watch watch;
  std::optional<int> minimumTrays;          // Of each rack. Left out: 8 in 9, so 16 of 18.
  std::vector<std::string> failureDomains;  // Labels: trays with one value share a part.
  double peerTolerance = 0.05;
};

}  // namespace rackform
