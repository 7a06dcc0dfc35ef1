#pragma once

// A job's parallel sizes, by Megatron's convention. Its default order is tp-cp-ep-dp-pp, so
//   rank = tensor + TP * (data + DP * stage), where data = expert + EP * replica.

#include <string>

namespace rackform::placement {

struct Sizes {
  int gpus = 0;
  int tensor = 0;
  int pipeline = 0;
  int expert = 0;  // It divides the data parallel size, and adds no GPUs.
  int data = 0;

  /// So many consecutive ranks hold whole tensor and expert groups, and must share NVLink.
  int span() const { return tensor * expert; }
  /// "TP 1, PP 4, EP 32, DP 2048"
  std::string text() const;
};

/// Works out the sizes that are 0. Throws an Error that names the sizes that do not divide.
Sizes completed(Sizes given);

}  // namespace rackform::placement
