#pragma once

#include <map>
#include <string>
#include <string_view>

#include "engine/domain/gpu_model.hpp"
#include "engine/domain/workload.hpp"
#include "engine/domain/xid_rules.hpp"

namespace rackform {

/// The figures and rules that outputs are judged by: the built-in ones, under a site's own.
struct Catalog {
  std::map<std::string, GpuModel> gpus;
  std::map<std::string, Workload> workloads;
  XidRules xids;

  /// By its name here, or as the driver prints it ("NVIDIA GB200"). Null if it is not known.
  const GpuModel* findGpu(std::string_view name) const;
};

}  // namespace rackform
