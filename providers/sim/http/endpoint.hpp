#pragma once

// What a device that speaks HTTP looks like to the transport: requests in, responses out.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/clock.hpp"

namespace rackform::sim {

using Headers = std::map<std::string, std::string, std::less<>>;

/// One part of a form, or the whole of an application/octet-stream body.
struct Part {
  std::string name;
  std::string contentType;
  std::string start;  // The first kilobytes; the rest is only counted and hashed.
  std::uint64_t size = 0;
  std::string sha256;
};

struct Request {
  std::string method;
  std::string target;  // Path and query, as sent.
  Headers headers;     // Names in lower case.
  std::string body;    // Empty for an upload, which comes as parts.
  std::vector<Part> parts;
  std::uint64_t bodySize = 0;
  bool malformedBody = false;
  bool reusedConnection = false;

  std::string_view header(std::string_view name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? std::string_view() : found->second;
  }
};

enum class Delivery : std::uint8_t {
  Send,
  Drop,   // Reset the connection.
  Hang,   // Keep it open and say nothing.
  Flood,  // Send the body, then a gigabyte of padding.
};

struct Response {
  int status = 200;
  Headers headers;
  std::string body;
  Delivery delivery = Delivery::Send;
  Duration latency{0};  // In simulated time.
};

class Endpoint {
 public:
  /// A request that announces a longer body is screened before the body is read.
  static constexpr std::uint64_t kUnscreenedBody = 4096;

  Endpoint() = default;
  Endpoint(const Endpoint&) = delete;
  Endpoint& operator=(const Endpoint&) = delete;
  virtual ~Endpoint() = default;

  virtual bool acceptsConnections() = 0;
  /// A refusal ends the request. `head` has the announced `bodySize`, and no body.
  virtual std::optional<Response> screen(const Request& head) = 0;
  virtual Response handle(const Request& request) = 0;
};

}  // namespace rackform::sim
