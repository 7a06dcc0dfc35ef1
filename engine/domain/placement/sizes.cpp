#include "engine/domain/placement/sizes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/error.hpp"

namespace rackform::placement {
namespace {

constexpr double kMostGpus = 10'000'000;

int productOf(int a, int b, int c) {
  if (1.0 * a * b * c > kMostGpus) {
    throw Error(fmt::format("these sizes take more than {:.0f} GPUs", kMostGpus));
  }
  return a * b * c;
}

}  // namespace

std::string Sizes::text() const {
  return fmt::format("TP {}, PP {}, EP {}, DP {}", tensor, pipeline, expert, data);
}

Sizes completed(Sizes given) {
  if (given.gpus <= 0 && given.data <= 0) {
    throw Error("the job needs a number of GPUs or a data parallel size: give --gpus or --dp");
  }
  for (int* size : {&given.tensor, &given.pipeline, &given.expert}) *size = std::max(*size, 1);
  const auto [gpus, tensor, pipeline, expert, data] = given;
  const int model = productOf(tensor, pipeline, 1);
  const int replica = productOf(tensor, pipeline, expert);
  if (data > 0) {
    given.gpus = productOf(tensor, pipeline, data);
    if (gpus > 0 && gpus != given.gpus) {
      throw Error(fmt::format("TP {} x PP {} x DP {} is {} GPUs, not {}{}", tensor, pipeline, data,
                              given.gpus, gpus,
                              expert > 1 ? "; EP is a part of DP, and adds no GPUs" : ""));
    }
    if (data % expert != 0) {
      throw Error(fmt::format("EP {} does not divide DP {}, of which it is a part", expert, data));
    }
    return given;
  }
  if (gpus % replica != 0) {
    throw Error(
        fmt::format("TP {} x PP {} x EP {} is {}, which does not divide {} GPUs; take a multiple "
                    "of it that fills whole trays",
                    tensor, pipeline, expert, replica, gpus));
  }
  given.data = gpus / model;
  return given;
}

}  // namespace rackform::placement
