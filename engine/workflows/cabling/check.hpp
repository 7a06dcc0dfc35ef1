#pragma once

// Checks a site's fabric against a dump, or against what its devices show now.

#include <map>
#include <string>
#include <vector>

#include "engine/contract/fabric.hpp"
#include "engine/domain/cabling/compare.hpp"
#include "engine/run/environment.hpp"

namespace rackform::cabling {

struct CheckResult {
  std::string fabric;  // Empty without a site.
  int switches = 0;    // Of all that was seen, whatever the focus.
  int adapters = 0;
  Comparison comparison;
  /// The devices that were needed and gave no answer, and why.
  std::map<std::string, std::string> unreachable;
};

/// With the counts, and nothing compared yet.
CheckResult resultFor(const Seen& seen);

CheckResult checkDump(const Fabric& fabric, const Seen& seen, const Focus& focus, const Site& site);

/// Why none of its devices can tell what is plugged in; empty if one can.
std::string whyUnaskable(const Fabric& fabric, const Environment& environment);

/// Reads only. The hosts in the focus are asked which adapters are theirs.
/// Throws Error if it is interrupted.
CheckResult checkLive(const Fabric& fabric, const Focus& focus, const Environment& environment);

/// What the check could not verify, a sentence each.
std::vector<std::string> gapsOf(const CheckResult& result);

/// Replaces the fabric's findings, as far as the check has looked.
void remember(const CheckResult& result, const Focus& focus, Time now, bool simulated,
              Notes& notes);

}  // namespace rackform::cabling
