#include "providers/boot/attendant.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include "engine/base/digest.hpp"
#include "engine/base/error.hpp"

namespace rackform::boot {
namespace {

/// An abstract address, which has no file and vanishes with its socket. Nothing is ever sent to it.
sockaddr_un addressOfAttendant(const std::string& name) {
  sockaddr_un address{.sun_family = AF_UNIX};
  ("rackform-boot-" + name).copy(&address.sun_path[1], sizeof address.sun_path - 1);
  return address;
}

}  // namespace

Attendant::Attendant()
    : name_(randomHex(16)), socket_(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)) {
  const sockaddr_un address = addressOfAttendant(name_);
  if (::bind(socket_.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    throw systemError("cannot set up the boot server");
  }
}

bool Attendant::isPresent(const std::string& name) {
  const sockaddr_un address = addressOfAttendant(name);
  const Descriptor probe(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  return !name.empty() && ::connect(probe.number(), reinterpret_cast<const sockaddr*>(&address),
                                    sizeof address) == 0;
}

}  // namespace rackform::boot
