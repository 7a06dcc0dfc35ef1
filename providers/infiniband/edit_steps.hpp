#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "providers/infiniband/subnet_manager.hpp"

namespace rackform::infiniband {

namespace verbs {
inline constexpr const char* kMembership = "set-partition";  // Of a host.
inline constexpr const char* kDefault = "set-default";
inline constexpr const char* kKeys = "set-keys";
}  // namespace verbs

/// What is left to write, and the ports that must then show it.
struct Goal {
  Edit edit;
  Guids ports;
  PKeys managed;
};

/// The life of a step that edits partitions: write, wait for the ports, and if they do not follow,
/// have the manager take the write back. That is a start of its own, so it is journalled too.
class EditSteps {
 public:
  EditSteps(const Context& context, SubnetManager& manager)
      : context_(context), manager_(manager) {}

  /// Reads nothing. Set if the step must wait for another, or cannot be made at all.
  std::optional<Report> admit(const std::string& device, const Attempt& attempt);
  Report check(const Goal& goal, const Attempt& attempt);
  Report start(const Goal& goal);

 private:
  Report giveUp(const Goal& goal, const ReadBack& found);
  bool hasFailed(const std::string& device);

  const Context& context_;
  SubnetManager& manager_;
  std::mutex mutex_;
  std::map<std::string, ReadBack> failed_;  // By device, until the write is taken back.
};

}  // namespace rackform::infiniband
