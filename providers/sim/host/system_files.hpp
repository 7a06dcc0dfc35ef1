#pragma once

// The few files of /etc, /proc and /sys that tell one host from another.

#include <map>
#include <string>

#include "providers/sim/host/system.hpp"
#include "providers/sim/ssh/shell.hpp"
#include "providers/sim/tools/program.hpp"

namespace rackform::sim {

using SystemFiles = std::map<std::string, std::string>;  // By absolute path.

SystemFiles systemFiles(const Tray& tray, const System& system, const Description& site);

/// `ls FOLDER`
Completed listSystemFiles(const SystemFiles& files, const Words& words);
/// `grep -sH ^ FILE...`, the same with -asHZ, and `cat FILE...`, over these files and the system's.
Completed printSystemFiles(const SystemFiles& files, const System& system, const Words& words);

}  // namespace rackform::sim
