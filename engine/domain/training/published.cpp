#include "engine/domain/training/published.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace rackform::training {

std::optional<PublishedFigure> nearestPublished(const Workload& workload,
                                                const std::string& gpuModel, int gpus,
                                                std::optional<double> PublishedResult::* figure) {
  const auto distance = [size = std::max(gpus, 1)](const PublishedResult& result) {
    return static_cast<double>(std::max(size, result.gpus)) / std::min(size, result.gpus);
  };
  const PublishedResult* nearest = nullptr;
  for (const auto& result : workload.published) {
    if (result.gpuModel != gpuModel || !(result.*figure)) continue;
    if (nearest == nullptr || distance(result) <= distance(*nearest)) nearest = &result;
  }
  if (nearest == nullptr) return std::nullopt;
  auto basis = fmt::format("{}, on {} {}", nearest->source, nearest->gpus, gpuModel);
  if (gpus == 0) {
    basis += " (the smallest published size; this run's is unknown)";
  } else if (nearest->gpus != gpus) {
    basis += fmt::format(" (the nearest published size to {})", gpus);
  }
  return PublishedFigure{nearest, *(nearest->*figure), std::move(basis)};
}

}  // namespace rackform::training
