#pragma once

// Whether the rest of a set of spines, or of cores, can take the traffic of one that is to change.

#include <functional>
#include <set>
#include <string>

#include "providers/cumulus/config.hpp"

namespace rackform::cumulus {

/// The ports of a switch whose BGP sessions are up. It is asked at most once about each.
using SessionsOf = std::function<std::set<std::string>(const std::string& device)>;

/// Why they cannot; empty if they can. `changing` are the others that have a revision open.
/// One without an address cannot be asked, and is taken on trust.
std::string lackOfCover(const ManagedSwitch& managed, const std::set<std::string>& changing,
                        const SessionsOf& sessionsOf);

}  // namespace rackform::cumulus
