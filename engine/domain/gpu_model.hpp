#pragma once

#include <map>
#include <string>

namespace rackform {

/// What a healthy GPU of one model shows.
struct GpuModel {
  std::string name;                          // "gb200"
  std::string digest;                        // Changes when a threshold does.
  std::map<std::string, double> peakTflops;  // Dense, by precision: "bf16", "fp8", "nvfp4".
  /// By the model of rackform's own training job, "dense" or "moe": the least BF16 MFU, from 0
  /// to 1.
  std::map<std::string, double> trainingMfuFloors;
};

}  // namespace rackform
