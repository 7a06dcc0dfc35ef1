#pragma once

#include <string>
#include <string_view>

namespace rackform::floor {

/// Masks what looks like a credential, whoever's it is: the value after a name such as password,
/// token or Authorization, a URL's password or one-time token, and a private key. Values that the
/// site knows are for Secrets::scrub. JSON stays JSON.
std::string redacted(std::string_view text);

}  // namespace rackform::floor
