#pragma once

// The host's side of the job protocol in docs/nodes.md, which programs/supervise.py speaks on a
// real one.

#include <filesystem>
#include <string>

#include "providers/sim/host/jobs.hpp"
#include "providers/sim/host/system.hpp"
#include "providers/sim/ssh/shell.hpp"

namespace rackform::sim {

/// Answers `python3 supervise.py VERB` on `tray`. The script is kept at `stored`, and the host
/// knows it as `path`.
Completed supervise(Jobs& jobs, System& system, const std::string& tray,
                    const std::filesystem::path& stored, const std::string& path,
                    const std::string& verb);

/// If `file` is the log of a job, writes what the job has printed so far into it.
void writeLog(Jobs& jobs, const std::filesystem::path& file);

}  // namespace rackform::sim
