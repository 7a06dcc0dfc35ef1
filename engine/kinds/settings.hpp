#pragma once

#include <functional>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "engine/config/documents.hpp"
#include "engine/contract/site.hpp"
#include "engine/kinds/profile.hpp"

namespace rackform::kinds {

struct DeviceSource {
  std::shared_ptr<const Profile> profile;
  const Node* name = nullptr;
  const Node* model = nullptr;    // Null outside a rack.
  const Node* address = nullptr;  // Null for a service.
  Endpoint endpoint;
  const Node* hostSource = nullptr;  // Null without a host.
  Endpoint host;                     // Its scheme means something only on a switch.
};

using DeviceSources = std::unordered_map<std::string, DeviceSource>;

/// What other kinds than its own ask of a device, by its name.
using AddedSettings = std::map<std::string, std::vector<Setting>>;

/// Makes Site::settingsOf. It keeps the documents that `sources` point into, and outlives `site`.
std::function<std::vector<Setting>(const std::string&)> settingsLookup(
    const Site& site, std::vector<config::Document> documents, DeviceSources sources,
    AddedSettings added);

}  // namespace rackform::kinds
