#pragma once

#include <cstdint>
#include <string>

namespace rackform::sim {

struct IpxeResult {
  enum class Ending : std::uint8_t { Failed, Left, Boots };

  Ending ending = Ending::Failed;
  std::string kernelArguments;
};

/// Runs the script at `url` for the port with this MAC, and fetches what it names. It knows chain,
/// kernel, initrd, boot, echo and exit.
IpxeResult runIpxe(const std::string& url, const std::string& mac);

}  // namespace rackform::sim
