#pragma once

#include <filesystem>
#include <memory>
#include <string>

struct ssh_key_struct;

namespace rackform::sim {

using OwnedSshKey = std::unique_ptr<ssh_key_struct, void (*)(ssh_key_struct*)>;

/// The key in `file`, which is made if it is not there.
OwnedSshKey ensureKey(const std::filesystem::path& file);

/// "ssh-ed25519 AAAA..."
std::string publicKeyText(const OwnedSshKey& key);

}  // namespace rackform::sim
