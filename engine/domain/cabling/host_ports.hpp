#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/domain/cabling/seen.hpp"

namespace rackform::cabling {

/// The first port of an RDMA device, as its host sees it.
struct HostPort {
  std::string adapter;  // "mlx5_0"
  Guid nodeGuid = 0;
  Guid portGuid = 0;
  fabric::Medium medium = fabric::Medium::InfiniBand;
  bool up = false;
};

/// From the output of `ibstat`.
std::vector<HostPort> readHostPorts(std::string_view text);

/// Hex digits, with or without "0x". 0 if it is anything else.
Guid parseGuid(std::string_view text);
/// "0x" and 16 digits.
std::string guidText(Guid guid);

}  // namespace rackform::cabling
