#pragma once

#include <filesystem>
#include <string>

#include "engine/contract/intents.hpp"
#include "providers/clients/ssh.hpp"

namespace rackform::nvos {

/// The bytes of a bundle that NVOS takes.
struct Payload {
  std::filesystem::path file;
  ssh::Extent extent;
  std::string sha256;  // Of the extent.
};

/// The whole file, but of a CPLD's PLDM package only the image in it, which is a .vme file.
/// Throws InvalidInput.
Payload payloadOf(const Bundle& bundle);

}  // namespace rackform::nvos
