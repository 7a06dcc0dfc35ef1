#include "providers/clients/http_download.hpp"

#include <algorithm>
#include <cstdlib>
#include <exception>
#include <system_error>

#include "engine/base/text.hpp"
#include "providers/clients/http_connection.hpp"

namespace rackform::http {
namespace {

constexpr long kDownloadRedirects = 10;
constexpr long kDownloadConnectSeconds = 30;
constexpr long kDownloadStallSeconds = 60;

struct DownloadSink {
  const std::function<void(std::string_view)>& consume;
  std::exception_ptr failure;  // No exception may unwind through libcurl.

  static std::size_t onBytes(char* data, std::size_t size, std::size_t count, void* sink) {
    auto& self = *static_cast<DownloadSink*>(sink);
    try {
      self.consume({data, size * count});
      return size * count;
    } catch (...) {
      self.failure = std::current_exception();
      return 0;
    }
  }
};

/// libcurl's own detailed messages may hold a URL, or a proxy's password.
std::string downloadFailure(CURL* handle, CURLcode result) {
  const auto info = [&](CURLINFO what) {
    long value = 0;
    curl_easy_getinfo(handle, what, &value);
    return value;
  };
  if (const long status = info(CURLINFO_HTTP_CONNECTCODE); status >= 300)
    return "the proxy refused the connection with HTTP " + std::to_string(status);
  switch (result) {
    case CURLE_OK:
    case CURLE_HTTP_RETURNED_ERROR:
      return "the server answered HTTP " + std::to_string(info(CURLINFO_RESPONSE_CODE));
    case CURLE_COULDNT_CONNECT:
      return "cannot connect: " +
             std::generic_category().message(static_cast<int>(info(CURLINFO_OS_ERRNO)));
    case CURLE_PARTIAL_FILE:
      return "the connection closed before the end of the file";
    case CURLE_PEER_FAILED_VERIFICATION:
      return "the server's certificate is not trusted; SSL_CERT_FILE can name its CA";
    case CURLE_UNSUPPORTED_PROTOCOL:
      return "it leads to something other than HTTP or HTTPS";
    case CURLE_LOGIN_DENIED:
      return "a URL may hold no user name or password";
    default:
      return lowercase(curl_easy_strerror(result));
  }
}

}  // namespace

void download(const std::string& url, const std::function<void(std::string_view)>& consume) {
  const std::unique_ptr<CURL, void (*)(CURL*)> owned(newCurlHandle(), curl_easy_cleanup);
  CURL* handle = owned.get();
  DownloadSink sink{consume};
  curl_easy_setopt(handle, CURLOPT_URL, url.c_str());
  curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(handle, CURLOPT_USERAGENT, "rackform");
  curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(handle, CURLOPT_DISALLOW_USERNAME_IN_URL, 1L);
  curl_easy_setopt(handle, CURLOPT_FOLLOWLOCATION, 1L);
  curl_easy_setopt(handle, CURLOPT_MAXREDIRS, kDownloadRedirects);
  curl_easy_setopt(handle, CURLOPT_FAILONERROR, 1L);
  curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, kDownloadConnectSeconds);
  curl_easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(handle, CURLOPT_LOW_SPEED_TIME, kDownloadStallSeconds);
  curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, DownloadSink::onBytes);
  curl_easy_setopt(handle, CURLOPT_WRITEDATA, &sink);
  if (const char* authorities = std::getenv("SSL_CERT_FILE"); authorities && *authorities != 0)
    curl_easy_setopt(handle, CURLOPT_CAINFO, authorities);

  const CURLcode result = curl_easy_perform(handle);
  if (sink.failure) std::rethrow_exception(sink.failure);
  long status = 0;
  curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
  if (result != CURLE_OK || status != 200) throw Error(downloadFailure(handle, result));
}

std::string publicPartOf(std::string_view url) {
  std::string shown(url.substr(0, url.find_first_of("?#")));
  const auto scheme = shown.find("://");
  const auto host = scheme == std::string::npos ? 0 : scheme + 3;
  const auto at = shown.rfind('@', shown.find('/', host));
  if (at != std::string::npos && at >= host) shown.erase(host, at + 1 - host);
  return printable(shown);
}

}  // namespace rackform::http
