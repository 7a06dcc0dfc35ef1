#include "engine/domain/catalog.hpp"

#include <algorithm>

#include "engine/base/text.hpp"

namespace rackform {

const GpuModel* Catalog::findGpu(std::string_view name) const {
  std::string lower = lowercase(trimmed(name));
  std::ranges::replace(lower, ' ', '-');
  const auto words = split(lower, '-');
  // "H100 PCIe" and "H100 NVL" are other parts than the H100, with other links.
  const bool card = std::ranges::any_of(
      words, [](const std::string& word) { return word == "pcie" || word == "nvl"; });
  const auto padded = "-" + lower + "-";
  const GpuModel* longest = nullptr;
  for (const auto& [key, model] : gpus) {
    const auto wanted = "-" + lowercase(key) + "-";
    if (padded.find(wanted) == std::string::npos) continue;
    if (card && wanted.find("-pcie-") == std::string::npos &&
        wanted.find("-nvl-") == std::string::npos) {
      continue;
    }
    if (longest == nullptr || model.name.size() > longest->name.size()) longest = &model;
  }
  return longest;
}

}  // namespace rackform
