#include "providers/cumulus/cover.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace rackform::cumulus {
namespace {

class Cover {
 public:
  Cover(const ManagedSwitch& managed, const std::set<std::string>& changing,
        const SessionsOf& sessionsOf)
      : managed_(managed),
        switches_(managed.fabric.switches),
        team_(managed.fabric.teams.at(managed.own.team)),
        changing_(changing),
        sessionsOf_(sessionsOf) {}

  std::string lack() {
    const auto& up = sessions(managed_.name);
    if (up.empty()) return "";
    if (!covers("")) {
      return fmt::format("too few others of {} are up to take its traffic", team_.name);
    }
    for (const auto& port : managed_.own.ports) {
      if (!up.contains(port.name) || isAbove(port.peer) || covers(port.peer)) continue;
      return fmt::format("too few others of {} reach {} to take its traffic", team_.name,
                         port.peer);
    }
    return "";
  }

 private:
  const std::set<std::string>& sessions(const std::string& device) {
    if (!sessions_.contains(device)) sessions_[device] = sessionsOf_(device);
    return sessions_.at(device);
  }

  bool isAbove(const std::string& peer) const {
    return switches_.contains(peer) && switches_.at(peer).tier > managed_.own.tier;
  }

  bool isCabled(const std::string& device, const std::string& peer) const {
    return peer.empty() || !switches_.contains(device) ||
           std::ranges::count(switches_.at(device).ports, peer, &EthernetIntent::Port::peer) > 0;
  }

  bool reaches(const std::string& device, const std::string& peer) {
    if (!switches_.contains(device)) return true;
    const auto& up = sessions(device);
    if (peer.empty()) return !up.empty();
    return std::ranges::any_of(switches_.at(device).ports, [&](const auto& port) {
      return port.peer == peer && up.contains(port.name);
    });
  }

  /// For the traffic of one peer, or of any if it is empty. One must be left even if as many as
  /// may change do, unless the design gives the peer no other.
  bool covers(const std::string& peer) {
    int cabled = 0;
    int changing = 0;
    int carrying = 0;
    for (const auto& other : team_.members) {
      if (other == managed_.name || !isCabled(other, peer)) continue;
      ++cabled;
      if (changing_.contains(other)) {
        ++changing;
      } else if (reaches(other, peer) && ++carrying == team_.atOnce) {
        return true;
      }
    }
    return cabled == 0 || (carrying > 0 && carrying + changing >= std::min(cabled, team_.atOnce));
  }

  const ManagedSwitch& managed_;
  const std::map<std::string, EthernetIntent::Switch>& switches_;
  const EthernetIntent::Team& team_;
  const std::set<std::string>& changing_;
  const SessionsOf& sessionsOf_;
  std::map<std::string, std::set<std::string>> sessions_;
};

}  // namespace

std::string lackOfCover(const ManagedSwitch& managed, const std::set<std::string>& changing,
                        const SessionsOf& sessionsOf) {
  return Cover(managed, changing, sessionsOf).lack();
}

}  // namespace rackform::cumulus
