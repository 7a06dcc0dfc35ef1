#pragma once

#include <memory>

#include "providers/sim/ssh/shell.hpp"

struct ssh_session_struct;

namespace rackform::sim {

using OwnedSession = std::unique_ptr<ssh_session_struct, void (*)(ssh_session_struct*)>;

/// Serves an accepted connection: login, commands and SFTP. Returns when the client leaves, or at
/// its first request after the system that booted at `boot` has gone down.
void serveSession(OwnedSession session, Shell& shell, Time boot) noexcept;

}  // namespace rackform::sim
