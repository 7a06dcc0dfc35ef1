#pragma once

#include <optional>
#include <string>

#include "engine/domain/workload.hpp"

namespace rackform::training {

struct PublishedFigure {
  const PublishedResult* result = nullptr;
  double value = 0;
  std::string basis;  // Its source and size, and whether that is only the nearest size.
};

/// Of the results on this GPU model that have `figure`, the nearest to `gpus` by ratio, or the
/// smallest if `gpus` is 0. Of two that are as near, the later: a site's come after ours.
std::optional<PublishedFigure> nearestPublished(const Workload& workload,
                                                const std::string& gpuModel, int gpus,
                                                std::optional<double> PublishedResult::* figure);

}  // namespace rackform::training
