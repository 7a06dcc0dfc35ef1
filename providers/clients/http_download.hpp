#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace rackform::http {

/// Streams a URL's body to `consume`. Unlike a Client it is for the wider network: it follows
/// redirects, trusts the system's CAs and obeys the proxy variables. Throws what `consume` throws,
/// or an Error that names the cause and no URL.
void download(const std::string& url, const std::function<void(std::string_view)>& consume);

/// A URL without what may be secret in it: its credentials, query and fragment.
std::string publicPartOf(std::string_view url);

}  // namespace rackform::http
