#include "providers/clients/http_connection.hpp"

#include <openssl/ssl.h>
#include <poll.h>

#include <utility>

#include "engine/base/digest.hpp"

namespace rackform::http {
namespace {

/// Below the shortest keep-alive that servers commonly use, and far below a BMC's restart.
constexpr auto kSurelyKeptAlive = std::chrono::seconds(2);

std::string hashCertificate(const X509* certificate) {
  const int size = i2d_X509(certificate, nullptr);
  if (size <= 0) return {};
  std::string der(static_cast<std::size_t>(size), '\0');
  auto* cursor = reinterpret_cast<unsigned char*>(der.data());
  i2d_X509(certificate, &cursor);
  return sha256(der);
}

}  // namespace

CURL* newCurlHandle() {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  CURL* handle = started == CURLE_OK ? curl_easy_init() : nullptr;
  if (handle == nullptr) {
    throw TransportError(TransportError::Kind::NotSent, "libcurl did not start");
  }
  return handle;
}

Connection::Connection(Peer peer)
    : peer_(std::move(peer)),
      handle_(newCurlHandle(), curl_easy_cleanup),
      certificate_(nullptr, X509_free) {}

bool Connection::serves(const Peer& peer) const {
  return peer.origin == peer_.origin && peer.caFile.native() == peer_.caFile.native() &&
         peer.proxy == peer_.proxy;
}

bool Connection::seemsOpen() const {
  if (std::chrono::steady_clock::now() - idleSince_ > kSurelyKeptAlive) return false;
  // Anything to read on an idle connection is a farewell. libcurl 7.88 takes a TLS one for life.
  pollfd socket{.fd = CURL_SOCKET_BAD, .events = POLLIN};
  curl_easy_getinfo(handle_.get(), CURLINFO_ACTIVESOCKET, &socket.fd);
  return socket.fd != CURL_SOCKET_BAD && ::poll(&socket, 1, 0) == 0;
}

CURL* Connection::prepare() {
  CURL* handle = handle_.get();
  curl_easy_reset(handle);
  curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(handle, CURLOPT_MAXCONNECTS, 1L);
  curl_easy_setopt(handle, CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
  curl_easy_setopt(handle, CURLOPT_PATH_AS_IS, 1L);
  curl_easy_setopt(handle, CURLOPT_USERAGENT, "rackform");

  // Setting these, even to nothing, keeps libcurl from reading the proxy variables.
  curl_easy_setopt(handle, CURLOPT_PROXY, peer_.proxy.c_str());
  curl_easy_setopt(handle, CURLOPT_NOPROXY, "");
  curl_easy_setopt(handle, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);

  // Loading the system's CAs costs ten handshakes, and they vouch for no BMC.
  const bool verify = !peer_.caFile.empty();
  curl_easy_setopt(handle, CURLOPT_CAPATH, nullptr);
  curl_easy_setopt(handle, CURLOPT_CAINFO, verify ? peer_.caFile.c_str() : nullptr);
  curl_easy_setopt(handle, CURLOPT_SSL_VERIFYPEER, verify ? 1L : 0L);
  curl_easy_setopt(handle, CURLOPT_SSL_VERIFYHOST, verify ? 2L : 0L);
  // A resumed session reports the certificate of the old handshake, not the one served now.
  curl_easy_setopt(handle, CURLOPT_SSL_SESSIONID_CACHE, 0L);
  return handle;
}

std::string Connection::fingerprint() {
  if (!peer_.origin.starts_with("https:")) return {};
  const curl_tlssessioninfo* tls = nullptr;
  curl_easy_getinfo(handle_.get(), CURLINFO_TLS_SSL_PTR, &tls);
  if (tls == nullptr || tls->backend != CURLSSLBACKEND_OPENSSL || tls->internals == nullptr) {
    throw Error("cannot see the certificate: libcurl must be built with OpenSSL");
  }
  X509* certificate = SSL_get0_peer_certificate(static_cast<const SSL*>(tls->internals));
  if (certificate == nullptr) throw Error("the server showed no certificate");
  // Holding a reference keeps the address from being reused by another certificate.
  if (certificate != certificate_.get()) {
    fingerprint_ = hashCertificate(certificate);
    X509_up_ref(certificate);
    certificate_.reset(certificate);
  }
  return fingerprint_;
}

}  // namespace rackform::http
