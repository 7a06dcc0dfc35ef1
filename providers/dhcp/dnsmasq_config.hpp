#pragma once

#include <map>
#include <string>
#include <string_view>

#include "engine/contract/site.hpp"

namespace rackform::dhcp {

/// Pure. The whole file, for a site that has DHCP. Throws Error for text that dnsmasq would read as
/// more than one value.
std::string renderConfig(const Site& site);

/// What a file of ours gives out: name -> "MAC at address".
std::map<std::string, std::string> leasesIn(std::string_view config);
/// The rest of it, less its comments.
std::string optionsIn(std::string_view config);
/// Whether rackform wrote it, for this site.
bool isOurs(std::string_view config, const Site& site);

}  // namespace rackform::dhcp
