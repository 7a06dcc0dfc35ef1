#include "providers/state/leases.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "engine/base/digest.hpp"

namespace rackform::state {

Leases::Leases(Database& database, std::filesystem::path directory, const Clock& clock,
               std::string who)
    : database_(database),
      directory_(std::move(directory)),
      clock_(clock),
      who_(std::move(who) + ", process " + std::to_string(::getpid())),
      holder_(randomHex(8)) {}

std::filesystem::path Leases::markerOf(const std::string& holder) const {
  return directory_ / std::filesystem::path("holder-" + holder).filename();
}

bool Leases::alive(const std::string& holder) const {
  const Descriptor marker(::open(markerOf(holder).c_str(), O_RDONLY | O_CLOEXEC));
  if (marker.number() < 0) return errno != ENOENT;
  if (::flock(marker.number(), LOCK_SH | LOCK_NB) != 0) return true;
  ::unlink(markerOf(holder).c_str());
  return false;
}

std::map<std::string, Lease> Leases::foreign() {
  std::map<std::string, Lease> leases;
  database_.run("SELECT scope, holder, who, since FROM leases WHERE holder != ? AND expires > ?",
                {holder_, clock_.now().time_since_epoch().count()}, [&](const Row& row) {
                  if (!alive(row.text(1))) return;
                  leases[row.text(0)] = {row.text(2), Time(Duration(row.integer(3)))};
                });
  return leases;
}

std::map<std::string, Lease> Leases::acquire(const std::set<std::string>& scopes) {
  if (marker_.number() < 0) {
    marker_ = openFile(markerOf(holder_), O_RDWR | O_CREAT);
    ::flock(marker_.number(), LOCK_EX);
  }
  std::map<std::string, Lease> taken;
  database_.transaction([&] {
    taken = foreign();
    std::erase_if(taken, [&](const auto& lease) { return !scopes.contains(lease.first); });
    renewed_ = clock_.now();
    for (const auto& scope : scopes) {
      if (taken.contains(scope)) continue;
      database_.run("REPLACE INTO leases VALUES (?, ?, ?, ?, ?)",
                    {scope, holder_, who_, renewed_.time_since_epoch().count(),
                     (renewed_ + kTerm).time_since_epoch().count()});
    }
  });
  return taken;
}

void Leases::renewIfDue() {
  if (marker_.number() < 0 || clock_.now() < renewed_ + kTerm / 8) return;
  renewed_ = clock_.now();
  database_.transaction([&] {
    database_.run("UPDATE leases SET expires = ? WHERE holder = ?",
                  {(renewed_ + kTerm).time_since_epoch().count(), holder_});
  });
}

bool Leases::confirm(const std::set<std::string>& scopes) {
  return std::ranges::all_of(scopes, [&](const std::string& scope) {
    return database_.integer(
               "UPDATE leases SET expires = ? WHERE scope = ? AND holder = ? RETURNING 1",
               {(clock_.now() + kTerm).time_since_epoch().count(), scope, holder_}) == 1;
  });
}

void Leases::release(const std::string& scope) {
  database_.transaction([&] {
    database_.run("DELETE FROM leases WHERE scope = ? AND holder = ?", {scope, holder_});
  });
}

void Leases::release() {
  database_.transaction([&] { database_.run("DELETE FROM leases WHERE holder = ?", {holder_}); });
  ::unlink(markerOf(holder_).c_str());
  marker_ = Descriptor();
}

}  // namespace rackform::state
