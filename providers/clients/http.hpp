#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "engine/base/clock.hpp"
#include "engine/base/error.hpp"

namespace rackform::http {

/// A server, and how to trust it. With neither `caFile` nor `fingerprint` any certificate is
/// taken, so send no secret until Response::fingerprint has been pinned here.
struct Peer {
  std::string origin;  // "https://10.0.0.1:443"
  std::filesystem::path caFile;
  std::string fingerprint;  // The certificate's SHA-256; checked before a byte is sent.
  std::string proxy;        // Empty for none, whatever the environment says.
};

/// One part of a multipart/form-data body: `text`, or else a file streamed from disk.
/// A file that is the only part, and has no name, is sent as the whole body instead.
struct Part {
  std::string name;
  std::string contentType;
  std::string text;
  std::filesystem::path file;
  std::string sha256;  // If the streamed bytes differ, the request is cut before the last of them.
};

struct Request {
  std::string method = "GET";
  std::string path;  // Starts with '/'; may have a query. Sent as it is, but for a space as %20.
  std::vector<std::pair<std::string, std::string>> headers;
  std::string body;
  std::vector<Part> parts;
  Duration timeout = std::chrono::seconds(30);  // Real time, for the whole exchange.
  std::size_t maxResponseBytes = std::size_t{4} << 20U;
  std::int64_t maxBytesPerSecond = 0;  // When sending; 0 for no cap.
};

struct Response {
  int status = 0;
  std::map<std::string, std::string> headers;  // By lower-case name.
  std::string body;
  std::string fingerprint;  // Of the server's certificate; empty without TLS.

  /// Empty if the header is missing.
  std::string header(const std::string& lowerCaseName) const;
  /// Retry-After, given in seconds or as a date.
  std::optional<Duration> retryAfter() const;
};

/// No complete response came. The message names the cause but not the server.
class TransportError : public Error {
 public:
  enum class Kind : std::uint8_t {
    NotSent,     // The server cannot have seen the request.
    Timeout,     // It was sent, and the time ran out.
    Broken,      // It was sent, and the connection broke or the reply was not HTTP.
    TooLarge,    // The response passed maxResponseBytes.
    Untrusted,   // The CA does not vouch for the certificate, or cannot be read.
    PinChanged,  // The certificate is not the pinned one; the message gives both fingerprints.
    BadRequest,  // Our side: an unreadable or changed file, or an unsafe path or header.
  };

  TransportError(Kind kind, const std::string& message) : Error(message), kind_(kind) {}
  Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

/// Blocking HTTP for any number of threads. It follows no redirect, asks for no compression, and
/// never sends a request other than GET a second time by itself.
class Client {
 public:
  /// May grow to as many connections as the process's descriptors allow for.
  explicit Client(std::size_t room = 192);
  /// Keeps `room` connections open for reuse, and closes the least recently used. Makes room for
  /// one more, up to `mostRoom`, whenever one that it closed is wanted again.
  Client(std::size_t room, std::size_t mostRoom);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  /// Any status is a response. Throws TransportError.
  Response send(const Peer& peer, const Request& request);

  /// Closes the idle connections to a server that will not be needed again soon.
  void disconnect(const Peer& peer);

 private:
  struct Pool;
  std::unique_ptr<Pool> pool_;
};

/// The value of an Authorization header.
std::string basicAuthorization(const std::string& username, const std::string& password);

}  // namespace rackform::http
