#pragma once

#include <memory>

#include "engine/contract/intents.hpp"
#include "engine/inventory/inventory.hpp"
#include "engine/kinds/fields.hpp"

namespace rackform::kinds {

struct Lowering;

/// The merged settings of all the devices that have the same layers, typed once.
struct Profile {
  Fields fields;
  std::size_t weight = 0;
  Lifecycle lifecycle = Lifecycle::Active;
  Labels labels;
  MachineIntent intent;                  // Without its host, which is each device's own.
  std::shared_ptr<const SshAccess> ssh;  // Null if the devices have no host.
};

/// Reports the mistakes that show only once the layers are merged.
std::shared_ptr<const Profile> makeProfile(Fields fields, const std::string& defaultBuilder,
                                           Lowering& lowering);

Lifecycle lifecycleOf(const Fields& fields);

}  // namespace rackform::kinds
