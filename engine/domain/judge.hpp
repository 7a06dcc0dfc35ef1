#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/domain/catalog.hpp"
#include "engine/domain/judgement.hpp"

namespace rackform {

enum class Tool : std::uint8_t {
  NvidiaSmi,  // -q -x, -q, --query-gpu as CSV, or nvlink -s
  Dcgmi,
  NcclTests,
  Nvbandwidth,
  IbWriteBw,
  Ibstat,  // Also `rdma link`, and lost carriers in a system log.
  Fio,
  Xid,  // A kernel log.
  TrainingJob,
  Megatron,
  Nemo,
  Torchtitan,
  Mlperf,
};

/// In that order: "nvidia-smi", "dcgmi", "nccl-tests", "nvbandwidth", "ib_write_bw", "ibstat",
/// "fio", "xid", "rackform-training", "megatron", "nemo", "torchtitan", "mlperf".
std::string_view nameOf(Tool tool);
std::optional<Tool> toolNamed(std::string_view name);
std::vector<std::string> toolNames();

/// What is known of a run besides its output. What is empty or 0 is unknown, and is taken from
/// the output if it is there.
struct Expectation {
  std::string gpuModel;
  int gpusPerNode = 0;
  int nodes = 0;
  int racks = 0;
  bool nvlinkAcrossNodes = true;  // False if it was turned off, to test the network.
  bool nvlinkDomain = false;      // The GPUs must be in an NVLink fabric, and all in the same one.
  int slot = 0;                   // Where the one node's GPUs must say that they are.

  std::vector<std::string> ports;  // The RDMA devices that must be up. Empty for any.
  int portsPerNode = 0;
  double portGbps = 0;

  std::string collective;         // "all-reduce", "all-to-all", "all-gather", "reduce-scatter"
  std::string workload;           // A key of Catalog::workloads.
  std::string precision;          // Of the peak that an MFU is taken against.
  std::optional<double> minimum;  // The site's own floor for the headline, in place of ours.
};

/// Reads one run's output as a stream. Its memory does not grow with the output, and no output
/// makes it throw.
class Judge {
 public:
  Judge() = default;
  Judge(const Judge&) = delete;
  Judge& operator=(const Judge&) = delete;
  virtual ~Judge() = default;

  /// What is fed from now on came from this node. Never called for a file of unknown origin.
  virtual void beginNode(const std::string& node) = 0;
  /// Standard output and error as they were interleaved, cut anywhere.
  virtual void feed(std::string_view bytes) = 0;
  virtual Judgement finish() = 0;
};

/// The catalog must outlive the judge.
std::unique_ptr<Judge> makeJudge(Tool tool, const Catalog& catalog, const Expectation& expected);

}  // namespace rackform
