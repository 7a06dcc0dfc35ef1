#include "providers/clients/http_exchange.hpp"

#include <openssl/x509.h>

#include <algorithm>
#include <optional>
#include <string_view>
#include <system_error>

#include "engine/base/text.hpp"
#include "providers/clients/http_upload.hpp"

namespace rackform::http {
namespace {

using Kind = TransportError::Kind;

constexpr std::size_t kMaxHeaderBytes = 65536;

/// However long an upload may take, a dead server is given up on after this.
constexpr Duration kMaxConnectTime = std::chrono::seconds(30);

std::string urlOf(const Peer& peer, const Request& request) {
  std::string url = peer.origin;
  for (const char c : request.path) {
    if (c == ' ') {
      url += "%20";
    } else {
      url += c;
    }
  }
  return url;
}

class Exchange {
 public:
  Exchange(Connection& connection, const Peer& peer, const Request& request)
      : connection_(connection), peer_(peer), request_(request), handle_(connection.prepare()) {}

  Response run() {
    const Duration timeout = std::max(request_.timeout, Duration(1));  // 0 would mean no limit.
    set(CURLOPT_URL, urlOf(peer_, request_).c_str());
    set(CURLOPT_TIMEOUT_MS, static_cast<long>(timeout.count()));
    set(CURLOPT_CONNECTTIMEOUT_MS, static_cast<long>(std::min(timeout, kMaxConnectTime).count()));
    set(CURLOPT_MAX_SEND_SPEED_LARGE, static_cast<curl_off_t>(request_.maxBytesPerSecond));
    set(CURLOPT_PREREQFUNCTION, onConnected);
    set(CURLOPT_PREREQDATA, this);
    set(CURLOPT_HEADERFUNCTION, onBytes<&Exchange::takeHeader>);
    set(CURLOPT_HEADERDATA, this);
    set(CURLOPT_WRITEFUNCTION, onBytes<&Exchange::takeBody>);
    set(CURLOPT_WRITEDATA, this);
    setMethodAndBody();
    setHeaders();

    const CURLcode result = curl_easy_perform(handle_);
    if (result != CURLE_OK) throw explain(result);
    response_.status = static_cast<int>(info(CURLINFO_RESPONSE_CODE));
    return std::move(response_);
  }

 private:
  template <typename Value>
  void set(CURLoption option, Value value) {
    const CURLcode result = curl_easy_setopt(handle_, option, value);
    if (result != CURLE_OK) throw TransportError(Kind::BadRequest, curl_easy_strerror(result));
  }

  long info(CURLINFO what) const {
    long value = 0;
    curl_easy_getinfo(handle_, what, &value);
    return value;
  }

  void setMethodAndBody() {
    const std::string& method = request_.method;
    if (method == "HEAD") {
      set(CURLOPT_NOBODY, 1L);
    } else if (!request_.parts.empty()) {
      upload_.emplace(handle_, request_.parts).attach(handle_);
    } else if (!request_.body.empty() || method == "POST" || method == "PUT" || method == "PATCH") {
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
      set(CURLOPT_POSTFIELDS, request_.body.data());
    }
    set(CURLOPT_CUSTOMREQUEST, method.c_str());
  }

  /// To libcurl, "Name:" removes one of its own headers and "Name;" sends an empty one.
  void setHeaders() {
    for (const auto& [name, value] : request_.headers) {
      addHeader(name + (value.empty() ? ";" : ": " + value));
    }
    addHeader("Expect:");
    if (!upload_) addHeader("Content-Type:");
    if (upload_ && !upload_->contentType().empty())
      addHeader("Content-Type: " + upload_->contentType());
    set(CURLOPT_HTTPHEADER, headers_.get());
  }

  void addHeader(const std::string& line) {
    curl_slist* head = curl_slist_append(headers_.get(), line.c_str());
    if (head == nullptr) throw std::bad_alloc();
    if (!headers_) headers_.reset(head);
  }

  /// Runs when a connection is ready and before anything is sent on it. It runs again when libcurl
  /// finds a reused connection dead, and is about to send the request on a new one.
  void admitConnection() {
    if (sentOnceForAll()) throw TransportError(Kind::Broken, describe(CURLE_GOT_NOTHING));
    response_.fingerprint = connection_.fingerprint();
    if (!peer_.fingerprint.empty() && lowercase(peer_.fingerprint) != response_.fingerprint) {
      const std::string found = response_.fingerprint.empty() ? "none" : response_.fingerprint;
      throw TransportError(Kind::PinChanged, "the certificate changed: its SHA-256 was " +
                                                 peer_.fingerprint + " and is now " + found);
    }
    sent_ = true;
  }

  bool sentOnceForAll() const { return sent_ && request_.method != "GET"; }

  void takeHeader(std::string_view line) {
    headerBytes_ += line.size();
    if (headerBytes_ > kMaxHeaderBytes) throw tooLarge("headers are", kMaxHeaderBytes);
    if (line.starts_with("HTTP/")) {
      response_.headers.clear();  // Those of an interim response.
    } else if (const auto colon = line.find(':'); colon != std::string_view::npos) {
      std::string& value = response_.headers[lowercase(line.substr(0, colon))];
      if (!value.empty()) value += ", ";
      value += trimmed(line.substr(colon + 1));
    }
  }

  void takeBody(std::string_view bytes) {
    if (response_.body.size() + bytes.size() > request_.maxResponseBytes) {
      throw tooLarge("body is", request_.maxResponseBytes);
    }
    response_.body += bytes;
  }

  static TransportError tooLarge(const std::string& what, std::size_t limit) {
    return {Kind::TooLarge, "the response's " + what + " over " + counted(limit, "byte")};
  }

  /// No exception may unwind through libcurl, so it is kept until the transfer has stopped.
  template <typename Work>
  bool attempt(const Work& work) {
    try {
      work();
    } catch (const TransportError& error) {
      failure_ = error;
    } catch (const std::exception& error) {
      failure_.emplace(sent_ ? Kind::Broken : Kind::NotSent, error.what());
    }
    return !failure_;
  }

  static int onConnected(void* exchange, char* /*peerAddress*/, char* /*localAddress*/,
                         int /*peerPort*/, int /*localPort*/) {
    auto& self = *static_cast<Exchange*>(exchange);
    return self.attempt([&] { self.admitConnection(); }) ? CURL_PREREQFUNC_OK
                                                         : CURL_PREREQFUNC_ABORT;
  }

  template <void (Exchange::*Take)(std::string_view)>
  static std::size_t onBytes(char* data, std::size_t size, std::size_t count, void* exchange) {
    auto& self = *static_cast<Exchange*>(exchange);
    const std::string_view bytes(data, size * count);
    return self.attempt([&] { (self.*Take)(bytes); }) ? bytes.size() : 0;
  }

  TransportError explain(CURLcode result) const {
    if (failure_) return *failure_;
    if (upload_ && !upload_->failure().empty()) return {Kind::BadRequest, upload_->failure()};
    const Kind kind = classify(result);
    // What went wrong with libcurl's second connection is beside the point.
    const bool lostOnRetry = sent_ && result == CURLE_COULDNT_CONNECT;
    return {kind, describe(lostOnRetry ? CURLE_GOT_NOTHING : result)};
  }

  Kind classify(CURLcode result) const {
    if (result == CURLE_URL_MALFORMAT) return Kind::BadRequest;
    if (result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE) {
      return sentOnceForAll() ? Kind::Broken : Kind::Untrusted;
    }
    if (!sent_) return Kind::NotSent;
    return result == CURLE_OPERATION_TIMEDOUT ? Kind::Timeout : Kind::Broken;
  }

  /// libcurl's own detailed messages name the server, and a proxy's URL may hold a password.
  std::string describe(CURLcode result) const {
    if (const long status = info(CURLINFO_HTTP_CONNECTCODE); status >= 300) {
      return "the proxy refused the connection with HTTP " + std::to_string(status);
    }
    switch (result) {
      case CURLE_COULDNT_RESOLVE_HOST:
        return "the name does not resolve";
      case CURLE_COULDNT_RESOLVE_PROXY:
        return "the proxy's name does not resolve";
      case CURLE_COULDNT_CONNECT:
        return (peer_.proxy.empty() ? "cannot connect" : "cannot connect to the proxy") + cause();
      case CURLE_OPERATION_TIMEDOUT:
        return sent_ ? "no complete response within " + formatDuration(request_.timeout)
                     : "no connection within " +
                           formatDuration(std::min(request_.timeout, kMaxConnectTime));
      case CURLE_SSL_CONNECT_ERROR:
        return "the TLS handshake failed";
      case CURLE_SSL_CACERT_BADFILE:
        return "cannot read a CA certificate from " + peer_.caFile.string();
      case CURLE_PEER_FAILED_VERIFICATION:
        return "the certificate is not trusted: " + distrust();
      case CURLE_UNSUPPORTED_PROTOCOL:
      case CURLE_WEIRD_SERVER_REPLY:
        return "the reply is not HTTP";
      case CURLE_GOT_NOTHING:
      case CURLE_SEND_FAIL_REWIND:
        return "the connection closed before any response";
      case CURLE_PARTIAL_FILE:
        return "the connection closed in the middle of the response";
      case CURLE_SEND_ERROR:
      case CURLE_RECV_ERROR:
        return "the connection broke" + cause();
      default:
        return curl_easy_strerror(result);
    }
  }

  std::string cause() const {
    const auto number = static_cast<int>(info(CURLINFO_OS_ERRNO));
    return number == 0 ? "" : ": " + std::generic_category().message(number);
  }

  std::string distrust() const {
    const long verdict = info(CURLINFO_SSL_VERIFYRESULT);
    if (verdict > X509_V_ERR_UNSPECIFIED) return X509_verify_cert_error_string(verdict);
    return "it was issued for another name or address";
  }

  Connection& connection_;
  const Peer& peer_;
  const Request& request_;
  CURL* handle_;
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_{nullptr, curl_slist_free_all};
  std::optional<Upload> upload_;
  Response response_;
  std::size_t headerBytes_ = 0;
  bool sent_ = false;
  std::optional<TransportError> failure_;
};

}  // namespace

Response sendOver(Connection& connection, const Peer& peer, const Request& request) {
  return Exchange(connection, peer, request).run();
}

}  // namespace rackform::http
