#include "engine/plan/pools.hpp"

namespace rackform {

bool Pools::Pool::fits(const Claim& claim) const {
  return sharers.contains(claim.sharedBy) || used + claim.amount <= claim.capacity;
}

const Claim* Pools::acquire(const std::vector<Claim>& claims, Ticket ticket,
                            std::optional<Claim::Span> only) {
  for (const auto& claim : claims) {
    if (only && claim.span != *only) continue;
    if (Pool& pool = pools_[claim.pool]; !pool.fits(claim)) {
      pool.waiters.emplace(ticket, &claim);
      return &claim;
    }
  }
  for (const auto& claim : claims) {
    if (!only || claim.span == *only) take(claim);
  }
  return nullptr;
}

void Pools::take(const Claim& claim) {
  Pool& pool = pools_[claim.pool];
  if (claim.sharedBy.empty() || pool.sharers[claim.sharedBy]++ == 0) pool.used += claim.amount;
}

void Pools::release(const Claim& claim) {
  Pool& pool = pools_.at(claim.pool);
  if (!claim.sharedBy.empty()) {
    if (--pool.sharers.at(claim.sharedBy) > 0) return;
    pool.sharers.erase(claim.sharedBy);
  }
  pool.used -= claim.amount;
  freed_.insert(claim.pool);
}

void Pools::wake(std::set<Ticket>& ready) {
  std::erase_if(freed_, [&](const std::string& name) {
    Pool& pool = pools_.at(name);
    if (pool.waiters.empty() || !pool.fits(*pool.waiters.begin()->second)) return true;
    // Whoever shares the first waiter's claim comes along, since it costs nothing more.
    const std::string sharedBy = pool.waiters.begin()->second->sharedBy;
    ready.insert(pool.waiters.extract(pool.waiters.begin()).key());
    if (sharedBy.empty()) return false;
    std::erase_if(pool.waiters, [&](const auto& waiter) {
      if (waiter.second->sharedBy != sharedBy) return false;
      ready.insert(waiter.first);
      return true;
    });
    return false;
  });
}

void Pools::wakeAll(std::set<Ticket>& ready) {
  for (auto& [name, pool] : pools_) {
    for (const auto& [ticket, claim] : pool.waiters) ready.insert(ticket);
    pool.waiters.clear();
  }
}

}  // namespace rackform
