#include "providers/clients/http.hpp"

#include <openssl/evp.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <cctype>
#include <charconv>
#include <limits>
#include <list>
#include <map>
#include <mutex>
#include <set>
#include <string_view>

#include "engine/base/text.hpp"
#include "providers/clients/http_connection.hpp"
#include "providers/clients/http_exchange.hpp"

namespace rackform::http {
namespace {

/// Keeps a server's number from overflowing the caller's arithmetic.
constexpr std::chrono::seconds kLongestRetryAfter = std::chrono::days(365);

/// The connections that all clients together may keep beyond their first room. Each takes three
/// descriptors and about 100 KB. One too few for the devices that are polled in turn loses them
/// all.
std::atomic<std::int64_t>& spareRoom() {
  static std::atomic<std::int64_t> spare = [] {
    constexpr rlim_t kMost = 4096;
    rlimit descriptors{};
    ::getrlimit(RLIMIT_NOFILE, &descriptors);
    return static_cast<std::int64_t>(std::min(descriptors.rlim_cur / 6, kMost));
  }();
  return spare;
}

bool hasControlCharacter(std::string_view text) {
  return std::ranges::any_of(text, [](unsigned char c) { return c < ' ' || c == 0x7f; });
}

bool isToken(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
  });
}

bool isOrigin(std::string_view origin) {
  if (!origin.starts_with("https://") && !origin.starts_with("http://")) return false;
  const std::string_view authority = origin.substr(origin.find('/') + 2);
  return !authority.empty() && !hasControlCharacter(authority) &&
         authority.find_first_of("/\\@?# ") == std::string_view::npos;
}

/// Paths and header values come from devices. None may change the host or add a line.
void refuseUnsafe(const Peer& peer, const Request& request) {
  const auto refuse = [](const std::string& why) {
    throw TransportError(TransportError::Kind::BadRequest, why);
  };
  if (!isOrigin(peer.origin)) refuse("the address is not of the form http[s]://HOST[:PORT]");
  if (!isToken(request.method)) refuse("unsafe method " + printable(request.method, 40));
  if (!request.path.starts_with('/') || hasControlCharacter(request.path)) {
    refuse("unsafe path " + printable(request.path, 200));
  }
  for (const auto& [name, value] : request.headers) {
    if (!isToken(name) || hasControlCharacter(value)) {
      refuse("unsafe header " + printable(name, 40));
    }
  }
  for (const Part& part : request.parts) {
    if (hasControlCharacter(part.name) || hasControlCharacter(part.contentType)) {
      refuse("unsafe form part " + printable(part.name, 40));
    }
  }
}

}  // namespace

std::string Response::header(const std::string& lowerCaseName) const {
  const auto found = headers.find(lowerCaseName);
  return found == headers.end() ? std::string() : found->second;
}

std::optional<Duration> Response::retryAfter() const {
  const std::string text = header("retry-after");
  if (text.empty()) return std::nullopt;
  std::int64_t seconds = kLongestRetryAfter.count();  // Stays if the number is out of range.
  if (text.find_first_not_of("0123456789") == std::string::npos) {
    std::from_chars(text.data(), text.data() + text.size(), seconds);
  } else {
    const std::time_t then = curl_getdate(text.c_str(), nullptr);
    if (then < 0) return std::nullopt;
    // A BMC's clock may be years off, so its date is measured against its own.
    const std::time_t serverNow = curl_getdate(header("date").c_str(), nullptr);
    seconds = then - (serverNow < 0 ? std::chrono::system_clock::to_time_t(wallTime()) : serverNow);
  }
  return std::clamp(std::chrono::seconds(seconds), {}, kLongestRetryAfter);
}

/// Connections move between lists, so that none is opened or closed under the lock.
struct Client::Pool {
  using Connections = std::list<Connection>;

  /// Up to `limit` idle connections to the peer.
  Connections take(const Peer& peer, std::size_t limit) {
    Connections taken;
    const std::scoped_lock lock(mutex);
    for (auto [next, end] = byOrigin.equal_range(peer.origin);
         next != end && taken.size() < limit;) {
      if (!next->second->serves(peer)) {
        ++next;
        continue;
      }
      taken.splice(taken.end(), idle, next->second);
      next = byOrigin.erase(next);
    }
    return taken;
  }

  /// A reading visits each server once, and needs few connections. An apply comes back to them.
  void noteMiss(const Peer& peer) {
    const std::scoped_lock lock(mutex);
    if (crowdedOut.erase(peer.origin) == 0 || room >= mostRoom || spareRoom() <= 0) return;
    --spareRoom();
    ++room;
    ++borrowed;
  }

  void giveBack(Connections used) {
    used.front().markIdle();
    const std::scoped_lock lock(mutex);
    idle.splice(idle.begin(), used);
    byOrigin.emplace(idle.front().origin(), idle.begin());
    if (idle.size() <= room) return;
    const auto oldest = std::prev(idle.end());
    auto entry = byOrigin.lower_bound(oldest->origin());
    while (entry->second != oldest) ++entry;
    byOrigin.erase(entry);
    crowdedOut.insert(oldest->origin());
    used.splice(used.end(), idle, oldest);
  }

  std::size_t room = 0;
  std::size_t mostRoom = 0;
  std::int64_t borrowed = 0;
  std::mutex mutex;
  Connections idle;  // The most recently used first.
  std::multimap<std::string, Connections::iterator> byOrigin;
  std::set<std::string> crowdedOut;
};

Client::Client(std::size_t room) : Client(room, std::numeric_limits<std::size_t>::max()) {}

Client::Client(std::size_t room, std::size_t mostRoom) : pool_(std::make_unique<Pool>()) {
  pool_->room = room;
  pool_->mostRoom = mostRoom;
}

Client::~Client() {
  spareRoom() += pool_->borrowed;
}

Response Client::send(const Peer& peer, const Request& request) {
  refuseUnsafe(peer, request);
  Pool::Connections held = pool_->take(peer, 1);
  if (held.empty()) pool_->noteMiss(peer);
  // A write that meets a dead connection cannot be tried again, so it takes no doubtful one.
  if (!held.empty() && request.method != "GET" && !held.front().seemsOpen()) held.clear();
  if (held.empty()) held.emplace_back(peer);
  Response response = sendOver(held.front(), peer, request);
  pool_->giveBack(std::move(held));
  return response;
}

void Client::disconnect(const Peer& peer) {
  pool_->take(peer, pool_->mostRoom);
}

std::string basicAuthorization(const std::string& username, const std::string& password) {
  const std::string plain = username + ":" + password;
  std::string encoded((plain.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(encoded.data()),
                  reinterpret_cast<const unsigned char*>(plain.data()),
                  static_cast<int>(plain.size()));
  return "Basic " + encoded;
}

}  // namespace rackform::http
