#pragma once

#include <cstdint>
#include <string>

namespace rackform::sim {

struct IpxeResult {
  enum class Ending : std::uint8_t { Failed, Left, Boots };

  Ending ending = Ending::Failed;
  std::string kernelArguments;
};

struct IpxeHost {
  std::string mac;  // Of the port that boots.
  std::string uuid;
  std::string serial;
};

/// Runs the script at `url` with this host's settings, and fetches what it names. It knows chain,
/// kernel, initrd, boot, echo and exit.
IpxeResult runIpxe(const std::string& url, const IpxeHost& host);

}  // namespace rackform::sim
