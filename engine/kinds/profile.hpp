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
  Role role = Role::Server;
  std::size_t weight = 0;
  Lifecycle lifecycle = Lifecycle::Active;
  Labels labels;
  MachineIntent intent;                  // Without its host's address, which is each device's.
  std::shared_ptr<const SshAccess> ssh;  // Null if the devices have no host, or are switches.
};

/// Reports the mistakes that show only once the layers are merged.
std::shared_ptr<const Profile> makeProfile(Fields fields, Role role,
                                           const std::string& defaultBuilder, Lowering& lowering);

/// Of a service that runs on `host`, or on this machine if that is absent.
Profile serviceProfile(const Node& host, const Node& sshAccess, Lowering& lowering);

/// From the fields under `prefix`. Devices with the same sources share one.
std::shared_ptr<const BmcAccess> sharedAccess(const Fields& fields, const std::string& prefix,
                                              const char* username, Lowering& lowering);

/// Reports a Builder of another kind of device.
void checkBuilderBuilds(const Node& name, Role role, Lowering& lowering);

Lifecycle lifecycleOf(const Fields& fields);

}  // namespace rackform::kinds
