#pragma once

// The steps that arrange a rack's NVLink, and what their arguments mean.

#include <string>
#include <vector>

#include "engine/workflows/nvlink/reading.hpp"

namespace rackform::nvlink {

inline constexpr const char* kOwner = "nvlink";

/// Saved plans and journals hold these names.
namespace verb {
inline constexpr const char* kArrange = "arrange";  // Reads a rack, and yields what it needs.
inline constexpr const char* kIdle = "idle";
inline constexpr const char* kCreate = "create";
inline constexpr const char* kDelete = "delete";
inline constexpr const char* kAdd = "add";
inline constexpr const char* kRemove = "remove";
inline constexpr const char* kJoin = "join";  // Reads a tray's clique, and may yield a restart.
}  // namespace verb

/// It may change the `changing` among its targets, and only checks the others.
Step arrangeStep(const std::string& rack, std::vector<std::string> targets,
                 const std::vector<std::string>& changing, const Providers& providers);
std::set<std::string> changingIn(const Step& arrange);
/// The trays that the plan has given up on, which hold up no other.
void setLeftAlone(Step& arrange, const std::vector<std::string>& trays);
bool isLeftAlone(const Step& arrange, const std::string& tray);

Step joinStep(const Device& tray, bool restarts, const Providers& providers);

/// Of a step that writes.
NvlinkController::Action actionOf(const Step& step);
/// The trays from whose GPUs that write takes their partition.
std::vector<std::string> cutOffBy(const Step& step);

/// Pure. The visits and writes. For a forecast, `brief` puts one step for all of a tray's writes.
std::vector<Step> stepsFor(const Findings& findings, const RackReading& reading, bool brief,
                           const Site& site, const Providers& providers);

}  // namespace rackform::nvlink
