#include "engine/domain/delivery/address_pool.hpp"

#include <algorithm>

namespace rackform::delivery {

AddressPool::AddressPool(Ipv4Range subnet, std::vector<Ipv4Range> taken)
    : taken_(std::move(taken)), next_(std::uint64_t{subnet.first} + 1), end_(subnet.last) {
  std::ranges::sort(taken_, std::greater{}, &Ipv4Range::first);
}

bool AddressPool::hasRoomFor(std::size_t count) {
  while (free_.size() < count && next_ < end_) {
    if (!taken_.empty() && taken_.back().first <= next_) {
      next_ = std::max(next_, std::uint64_t{taken_.back().last} + 1);
      taken_.pop_back();
      continue;
    }
    if (next_ % 256 != 0 && next_ % 256 != 255) free_.push_back(static_cast<Ipv4>(next_));
    ++next_;
  }
  return free_.size() >= count;
}

std::vector<Ipv4> AddressPool::take(std::size_t count) {
  if (!hasRoomFor(count)) count = free_.size();
  const auto end = free_.begin() + static_cast<std::ptrdiff_t>(count);
  std::vector<Ipv4> addresses(free_.begin(), end);
  free_.erase(free_.begin(), end);
  return addresses;
}

}  // namespace rackform::delivery
