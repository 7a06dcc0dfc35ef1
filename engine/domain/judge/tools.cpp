#include <algorithm>
#include <array>

#include "engine/domain/judge.hpp"

namespace rackform {
namespace {

constexpr std::array<std::string_view, 13> kToolNames{
    "nvidia-smi", "dcgmi",      "nccl-tests", "nvbandwidth",       "ib_write_bw",
    "ibstat",     "fio",        "xid",        "rackform-training", "megatron",
    "nemo",       "torchtitan", "mlperf"};

}  // namespace

std::string_view nameOf(Tool tool) {
  return kToolNames.at(static_cast<std::size_t>(tool));
}

std::optional<Tool> toolNamed(std::string_view name) {
  const auto* const found = std::ranges::find(kToolNames, name);
  if (found == kToolNames.end()) return std::nullopt;
  return static_cast<Tool>(found - kToolNames.begin());
}

std::vector<std::string> toolNames() {
  return {kToolNames.begin(), kToolNames.end()};
}

}  // namespace rackform
