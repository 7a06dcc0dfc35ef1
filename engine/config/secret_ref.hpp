#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "engine/base/error.hpp"

namespace rackform {

/// Says where a secret is kept, and never holds one.
struct SecretRef {
  enum class Source : std::uint8_t { Env, File, Sops, Exec };

  Source source = Source::Env;
  std::string name;                  // The variable, or the path as it was typed.
  std::string key;                   // Sops: a top-level key of the file.
  std::vector<std::string> command;  // Exec.
  std::filesystem::path directory;   // Absolute; where relative paths start and commands run.
  SourcePosition origin;

  /// "{env: BMC_PASSWORD}". A command's arguments are left out, in case they hold the secret.
  std::string describe() const;
};

}  // namespace rackform
