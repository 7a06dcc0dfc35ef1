#include "engine/domain/catalog.hpp"

#include "engine/base/text.hpp"

namespace rackform {

const GpuModel* Catalog::findGpu(std::string_view name) const {
  for (const auto& word : split(lowercase(name), ' ')) {
    if (const auto found = gpus.find(word); found != gpus.end()) return &found->second;
  }
  return nullptr;
}

}  // namespace rackform
