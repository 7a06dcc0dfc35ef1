#pragma once

namespace rackform {

/// What to do about each Xid.
struct XidRules {};

}  // namespace rackform
