#pragma once

// Sending a flash step's bundle, in each way that a recipe can ask for.

#include <optional>
#include <string>

#include "providers/redfish/steps.hpp"

namespace rackform::redfish {

/// Set if the bundle is for another model, or the supplies that it is for are not all sound.
std::optional<Report> refuseUnfitBundle(const Call& call, const Values& inventory);

/// Sets what the update service must have before the upload, and reads that back.
void prepareUpdateService(const Call& call, JsonView service);

http::Request uploadRequest(const Call& call, JsonView service);
/// The bundle alone, as the body.
http::Request rawUploadRequest(const Call& call, const std::string& uri);

/// The step for one supply of a LiteOn shelf, which has no task.
extern const Verb kSupplyFlashVerb;

}  // namespace rackform::redfish
