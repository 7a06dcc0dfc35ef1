#include "providers/clients/ssh_trust.hpp"

#include <fmt/format.h>
#include <fnmatch.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <sstream>

#include "engine/base/files.hpp"
#include "engine/base/text.hpp"
#include "engine/contract/provider.hpp"

namespace rackform::ssh {
namespace {

constexpr std::size_t kLargestKnownHosts = std::size_t{64} << 20U;

const unsigned char* octetsOf(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

std::string toBase64(const unsigned char* bytes, std::size_t size) {
  std::string text(4 * ((size + 2) / 3) + 1, '\0');
  text.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()), bytes,
                              static_cast<int>(size)));
  return text;
}

/// Empty if it is malformed.
std::string fromBase64(std::string_view text) {
  std::string bytes(text.size(), '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()), octetsOf(text),
                                   static_cast<int>(text.size()));
  const int padding = text.ends_with("==") ? 2 : static_cast<int>(text.ends_with('='));
  bytes.resize(std::max(size - padding, 0));
  return bytes;
}

/// "|1|SALT|HASH"
bool matchesHashedName(std::string_view entry, const std::string& name) {
  const auto parts = split(entry, '|');
  if (parts.size() != 4 || parts[1] != "1") return false;
  const std::string salt = fromBase64(parts[2]);
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  return HMAC(EVP_sha1(), salt.data(), static_cast<int>(salt.size()), octetsOf(name), name.size(),
              digest.data(), nullptr) != nullptr &&
         toBase64(digest.data(), digest.size()) == parts[3];
}

bool matchesHostPatterns(std::string_view entry, const std::string& name) {
  if (entry.starts_with('|')) return matchesHashedName(entry, name);
  bool matched = false;
  for (const std::string& pattern : split(lowercase(entry), ',')) {
    const bool negated = pattern.starts_with('!');
    std::string glob;  // Only * and ? are special here.
    for (const char c : std::string_view(pattern).substr(negated ? 1 : 0)) {
      if (c == '[' || c == '\\') glob += '\\';
      glob += c;
    }
    if (::fnmatch(glob.c_str(), name.c_str(), 0) != 0) continue;
    if (negated) return false;
    matched = true;
  }
  return matched;
}

/// Another jump host is another pin, where another address for the device is not.
std::string pinNoteOf(const Hop& hop) {
  return std::string(Notes::kIdentity) +
         (hop.isJump ? "jumpHostKey." + knownHostsName(hop.address) : hop.pin);
}

Unreachable distrust(const std::string& message, Remedy remedy = Remedy::None) {
  return {message, {.transient = false, .remedy = remedy}};
}

}  // namespace

HostKey HostKey::fromBlob(std::string_view blob) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(octetsOf(blob), blob.size(), digest.data());
  HostKey key{.fingerprint = "SHA256:" + toBase64(digest.data(), digest.size())};
  key.fingerprint.pop_back();  // Its padding.
  if (blob.size() > 4 && blob.starts_with(std::string_view("\0\0\0", 3))) {
    key.type = printable(blob.substr(4, octetsOf(blob)[3]));
  }
  return key;
}

std::string knownHostsName(const SshAddress& address) {
  return address.port == 22 ? address.host : fmt::format("[{}]:{}", address.host, address.port);
}

KnownKeys findKnownKeys(std::string_view knownHosts, const std::string& name) {
  KnownKeys known;
  for (const std::string& line : split(knownHosts, '\n')) {
    std::istringstream words(line);
    std::string marker;
    std::string hosts;
    std::string type;
    std::string blob;
    words >> hosts;
    if (hosts.starts_with('@')) {
      marker = hosts;
      words >> hosts;
    }
    if (hosts.starts_with('#') || !(words >> type >> blob)) continue;
    if (!matchesHostPatterns(hosts, name)) continue;
    const HostKey key = HostKey::fromBlob(fromBase64(blob));
    if (key.type != type) continue;
    if (marker.empty()) known.trusted.push_back(key);
    if (marker == "@revoked") known.revoked.push_back(key);
    if (marker == "@cert-authority") known.hasAuthority = true;
  }
  return known;
}

std::string Hop::describe() const {
  const bool bracketed = address.host.find(':') != std::string::npos;
  return fmt::format("{}{}:{}", isJump ? "the jump host " : "",
                     printable(bracketed ? "[" + address.host + "]" : address.host), address.port);
}

KnownKeys Trust::keysOf(const Hop& hop) {
  if (hop.access.knownHosts.empty()) {
    const Values notes = notes_.notes(hop.device);
    const auto pin = notes.find(pinNoteOf(hop));
    if (pin == notes.end()) return {};
    const auto space = pin->second.find(' ');
    return {.trusted = {{pin->second.substr(0, space), pin->second.substr(space + 1)}}};
  }
  const std::string name = knownHostsName(hop.address);
  {
    const std::scoped_lock lock(mutex_);
    const auto found = verified_.find({hop.access.knownHosts, name});
    if (found != verified_.end()) return found->second;
  }
  try {
    return findKnownKeys(readFile(hop.access.knownHosts, kLargestKnownHosts), name);
  } catch (const Error& error) {
    throw distrust(error.what());
  }
}

void Trust::verify(const Hop& hop, const KnownKeys& known, const HostKey& offered) {
  const auto holds = [&](const std::vector<HostKey>& keys) {
    return std::ranges::find(keys, offered) != keys.end();
  };
  if (hop.access.knownHosts.empty()) {
    if (holds(known.trusted)) return;
    std::string pin;
    notes_.editNotes(hop.device, [&](Values& notes) {
      pin = notes.try_emplace(pinNoteOf(hop), offered.text()).first->second;
    });
    if (pin == offered.text()) return;
    throw distrust(fmt::format("the host key of {} has changed: {} was pinned, and it now has {}",
                               hop.describe(), pin, offered.text()),
                   Remedy::Accept);
  }

  // `accept` forgets only pins, so it is no remedy for any of these.
  const std::string file = hop.access.knownHosts.string();
  const std::string name = knownHostsName(hop.address);
  if (holds(known.revoked)) {
    throw distrust(fmt::format("the host key of {}, {}, is revoked in {}", hop.describe(),
                               offered.text(), file));
  }
  if (known.trusted.empty()) {
    throw distrust(fmt::format("{} is not in {} as {}; it has the host key {}{}", hop.describe(),
                               file, printable(name), offered.text(),
                               known.hasAuthority ? " (host certificates are not supported)" : ""));
  }
  if (!holds(known.trusted)) {
    std::vector<std::string> listed;
    listed.reserve(known.trusted.size());
    for (const HostKey& key : known.trusted) listed.push_back(key.text());
    throw distrust(fmt::format("the host key of {} has changed: {} lists {}, and it now has {}",
                               hop.describe(), file, joined(listed, " and "), offered.text()));
  }
  const std::scoped_lock lock(mutex_);
  verified_.try_emplace({hop.access.knownHosts, name}, known);
}

}  // namespace rackform::ssh
