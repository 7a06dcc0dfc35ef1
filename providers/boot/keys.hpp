#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace rackform::boot {

/// The line for authorized_keys, from a private key in OpenSSH's format or in PEM. Empty if it is
/// neither, or if a PEM key's passphrase is wrong.
std::optional<std::string> publicHalfOf(std::string_view privateKey, const std::string& passphrase);

/// "ssh-ed25519 SHA256:...", as it is pinned. Empty unless `line` is an ed25519 public key.
std::optional<std::string> pinOf(std::string_view line);

}  // namespace rackform::boot
