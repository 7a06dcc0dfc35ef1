#include "providers/clients/nvue_client.hpp"

#include <fmt/format.h>

#include <cctype>
#include <utility>

#include "engine/base/text.hpp"

namespace rackform::nvue {
namespace {

constexpr const char* kProbePath = "/system";

json::value parsedAnswer(const std::string& text) {
  json::parse_options options;
  options.allow_invalid_utf8 = true;
  json::error_code ignored;
  return json::parse(text, ignored, {}, options);
}

}  // namespace

std::string urlEncoded(std::string_view text) {
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool plain = std::isalnum(byte) != 0 || c == '-' || c == '_' || c == '.';
    encoded += plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

std::string issueText(JsonView issue) {
  if (issue["message"].exists()) return issue["message"].text();
  std::vector<std::string> messages{issue.text()};
  for (const auto& item : issue.items()) messages.push_back(issueText(item));
  for (const auto& member : issue.members()) messages.push_back(issueText(member.value()));
  std::erase(messages, "");
  return joined(messages, "; ");
}

Client::Client(http::Client& http, Notes& notes, const std::string& device, const Endpoint& api,
               const BmcAccess& access, System system)
    : http_(http),
      notes_(notes),
      device_(device),
      access_(access),
      system_(std::move(system)),
      peer_{api.origin(), access_.caFile, access_.fingerprint, access_.proxy},
      trusted_(!api.tls || !access_.caFile.empty() || !access_.fingerprint.empty()) {}

/// Not cut short here: an echoed secret must stay whole until it has been scrubbed.
std::string Client::describeAnswer(std::string_view method, const std::string& path,
                                   const http::Response& response) const {
  const json::value body = parsedAnswer(response.body);
  const JsonView problem(body);
  const std::string words = problem[problem["detail"].exists() ? "detail" : "title"].text();
  return fmt::format("{} answered {} {} with {}{}{}", system_.name, method, path, response.status,
                     words.empty() ? "" : ": ", words);
}

json::value Client::acceptedBody(std::string_view method, const std::string& path,
                                 const http::Response& response) const {
  if (response.status / 100 != 2) throw Error(describeAnswer(method, path, response));
  json::value body = parsedAnswer(response.body);
  if (method == "GET" && !body.is_structured()) {
    throw Unreachable(fmt::format("the answer to GET {} is not NVUE's JSON", path), {});
  }
  return body;
}

void Client::establishTrust() {
  if (trusted_) return;
  const std::string key = std::string(Notes::kIdentity) + system_.pin;
  peer_.fingerprint = valueOf(notes_.notes(device_), key);
  if (peer_.fingerprint.empty()) {
    const std::string seen = exchange({.path = kProbePath}, {}).fingerprint;
    notes_.editNotes(device_, [&](Values& notes) {
      peer_.fingerprint = notes.try_emplace(key, seen).first->second;
    });
  }
  trusted_ = true;
}

http::Response Client::exchange(http::Request request, const std::string& authorization) {
  using Kind = http::TransportError::Kind;
  if (!trusted_ && !authorization.empty())
    throw Error(system_.name + "'s certificate is not pinned yet");
  const bool reads = request.method == "GET";
  const std::string path = std::exchange(request.path, "/nvue_v1" + request.path);
  request.timeout = access_.timeout;
  request.headers.emplace_back("Accept", "application/json");
  if (!reads) request.headers.emplace_back("Content-Type", "application/json");
  if (!authorization.empty()) request.headers.emplace_back("Authorization", authorization);
  http::Response response;
  try {
    response = http_.send(peer_, request);
  } catch (const http::TransportError& error) {
    const Kind kind = error.kind();
    const auto what = fmt::format("{} at {}: {}", system_.name, peer_.origin, error.what());
    if (kind == Kind::BadRequest) throw Error(what);
    if (kind == Kind::NotSent) throw NotListening(what);
    const bool sent = kind == Kind::Broken || kind == Kind::Timeout;
    const bool repinnable = kind == Kind::PinChanged && access_.fingerprint.empty();
    throw Unreachable(what, {.transient = sent,
                             .mayHaveActed = !reads && (sent || kind == Kind::TooLarge),
                             .remedy = repinnable ? Remedy::Accept : Remedy::Plan});
  }
  // Its proxy answers so while the service behind it starts.
  if (response.status >= 500 || response.status == 429) {
    throw Unreachable(describeAnswer(request.method, path, response),
                      {.mayHaveActed = !reads, .retryAfter = response.retryAfter()});
  }
  return response;
}

Client::Admission Client::logIn(const std::string& password) {
  const auto response =
      exchange({.path = kProbePath}, http::basicAuthorization(access_.username, password));
  if (response.status == 401) return Admission::Refused;
  if (response.status == 403) return Admission::Forbidden;
  acceptedBody("GET", kProbePath, response);
  usePassword(password);
  return Admission::Admitted;
}

void Client::usePassword(const std::string& password) {
  authorization_ = http::basicAuthorization(access_.username, password);
}

http::Response Client::send(const char* method, const std::string& path, const json::value& body) {
  auto response = exchange(
      {.method = method, .path = path, .body = body.is_null() ? "" : json::serialize(body)},
      authorization_);
  if (response.status == 401) throw LoggedOut(describeAnswer(method, path, response));
  return response;
}

json::value Client::get(const std::string& path) {
  return acceptedBody("GET", path, send("GET", path, nullptr));
}

std::optional<json::value> Client::find(const std::string& path) {
  const auto response = send("GET", path, nullptr);
  if (response.status == 404 || response.status == 405) return std::nullopt;
  return acceptedBody("GET", path, response);
}

json::value Client::post(const std::string& path, const json::value& body) {
  return acceptedBody("POST", path, send("POST", path, body));
}

json::value Client::patch(const std::string& path, const json::value& body) {
  return acceptedBody("PATCH", path, send("PATCH", path, body));
}

void Client::remove(const std::string& path) {
  const auto response = send("DELETE", path, nullptr);
  if (response.status != 404) acceptedBody("DELETE", path, response);
}

}  // namespace rackform::nvue
