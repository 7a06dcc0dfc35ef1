#include "providers/infiniband/subnet_manager.hpp"

#include <fmt/format.h>

namespace rackform::infiniband {

PKeys Context::declaredKeys() const {
  PKeys keys;
  for (const auto& entry : intent.partitions) keys.insert(entry.second);
  return keys;
}

std::vector<std::string> Context::membersOf(const std::string& partition) const {
  std::vector<std::string> hosts;
  for (const auto& [host, name] : fabric.partitionOf) {
    if (name == partition && site.inventory.at(host).lifecycle == Lifecycle::Active)
      hosts.push_back(host);
  }
  return hosts;
}

std::string Context::describe(PKey key) const {
  for (const auto& [name, declared] : intent.partitions) {
    if (declared == key) return fmt::format("{} ({})", name, pkeyText(key));
  }
  return pkeyText(key);
}

std::shared_ptr<const PartitionTable> SubnetManager::partitions() {
  const std::scoped_lock lock(reading_);
  if (context_.clock.now() >= freshUntil_) {
    try {
      table_ = std::make_shared<const PartitionTable>(readPartitions());
      unreadable_ = nullptr;
    } catch (const Error&) {
      unreadable_ = std::current_exception();
    }
    freshUntil_ = context_.clock.now() + std::chrono::seconds(2);
  }
  if (unreadable_) std::rethrow_exception(unreadable_);
  return table_;
}

void SubnetManager::forgetPartitions() {
  const std::scoped_lock lock(reading_);
  freshUntil_ = {};
}

void SubnetManager::write(Edit edit) {
  std::shared_ptr<Batch> batch;
  {
    const std::scoped_lock lock(queueing_);
    batch = next_;
    batch->edits.push_back(std::move(edit));
  }
  const std::scoped_lock turn(writing_);
  if (!batch->written) {
    {
      const std::scoped_lock lock(queueing_);
      next_ = std::make_shared<Batch>();
    }
    try {
      commit(batch->edits);
    } catch (const std::exception&) {
      batch->failure = std::current_exception();
    }
    batch->written = true;
    forgetPartitions();
  }
  if (batch->failure) std::rethrow_exception(batch->failure);
}

Report SubnetManager::checkKeys(const Attempt& /*attempt*/) {
  return Report::movedOn("this subnet manager's keys cannot be set");
}

Report SubnetManager::setKeys() {
  return checkKeys({});
}

}  // namespace rackform::infiniband
