#pragma once

#include <memory>

#include "engine/contract/secrets.hpp"

namespace rackform {

/// Reads secrets from where the site says they are. Each reference is read once, and a failure is
/// remembered too. One final line ending is dropped; an empty value is an error.
std::unique_ptr<Secrets> openSiteSecrets();

}  // namespace rackform
