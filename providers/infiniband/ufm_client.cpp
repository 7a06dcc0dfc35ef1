#include "providers/infiniband/ufm_client.hpp"

#include <fmt/format.h>

#include "engine/base/text.hpp"

namespace rackform::infiniband {
namespace {

constexpr std::size_t kLargestUfmAnswer = std::size_t{512} << 20U;

}  // namespace

UfmClient::UfmClient(const Context& context)
    : context_(context),
      ufm_(std::get<InfiniBandIntent::Ufm>(context.intent.manager)),
      api_(context.site.machines.at(context.intent.device).api.value()),
      peer_{api_.endpoint.origin(), api_.access->caFile, api_.access->fingerprint,
            api_.access->proxy} {}

http::Response UfmClient::exchange(const http::Peer& peer, http::Request request) {
  using Kind = http::TransportError::Kind;
  const bool usual = ufm_.prefix.empty() || request.path.starts_with("/app/");
  request.path.insert(0, usual ? (ufm_.token ? "/ufmRestV3" : "/ufmRest") : ufm_.prefix);
  request.timeout = api_.access->timeout;
  request.maxResponseBytes = kLargestUfmAnswer;
  try {
    return http_.send(peer, request);
  } catch (const http::TransportError& error) {
    const Kind kind = error.kind();
    const auto what = fmt::format("UFM at {}: {}", peer.origin, error.what());
    if (kind == Kind::BadRequest) throw Error(what);
    const bool sent = kind == Kind::Broken || kind == Kind::Timeout;
    const bool repinnable = kind == Kind::PinChanged && api_.access->fingerprint.empty();
    throw Unreachable(what, {.transient = sent || kind == Kind::NotSent,
                             .mayHaveActed = sent && request.method != "GET",
                             .remedy = repinnable ? Remedy::Accept : Remedy::Plan});
  }
}

http::Peer UfmClient::trustedPeer() {
  const std::scoped_lock lock(mutex_);
  if (!api_.endpoint.tls || !peer_.caFile.empty() || !peer_.fingerprint.empty()) return peer_;
  const std::string& device = context_.intent.device;
  const std::string note = std::string(Notes::kIdentity) + "certificate";
  peer_.fingerprint = valueOf(context_.notes.notes(device), note);
  if (!peer_.fingerprint.empty()) return peer_;
  const std::string seen = exchange(peer_, {.path = "/app/ufm_version"}).fingerprint;
  context_.notes.editNotes(device, [&](Values& notes) {
    peer_.fingerprint = notes.try_emplace(note, seen).first->second;
  });
  return peer_;
}

Unreachable UfmClient::refusal() const {
  return {"UFM refused " + (ufm_.token ? "the token" : "the password of " + api_.access->username),
          {.transient = false, .remedy = Remedy::Explain}};
}

std::string UfmClient::authorization() const {
  const BmcAccess& access = *api_.access;
  if (ufm_.token) return "Basic " + context_.secrets.reveal(*ufm_.token);  // As it is, not encoded.
  return http::basicAuthorization(access.username, context_.secrets.reveal(access.password));
}

/// The manager's settings hold its keys, so no answer to that request is ever quoted.
std::string UfmClient::describe(const char* method, const std::string& path,
                                const http::Response& response) const {
  const std::string words =
      path == "/app/smconf" ? "" : printable(trimmed(context_.secrets.scrub(response.body)), 200);
  return fmt::format("UFM answered {} {} with {}{}{}", method, printable(path, 80), response.status,
                     words.empty() ? "" : ": ", words);
}

http::Response UfmClient::send(const char* method, const std::string& path, std::string body) {
  if (refused_) throw refusal();
  const http::Peer peer = trustedPeer();
  http::Request request{.method = method,
                        .path = path,
                        .headers = {{"Authorization", authorization()}},
                        .body = std::move(body)};
  if (!request.body.empty()) request.headers.emplace_back("Content-Type", "application/json");
  const bool writes = request.method != "GET";
  auto response = exchange(peer, std::move(request));
  if (response.status == 401) {
    refused_ = true;
    throw refusal();
  }
  if (response.status >= 500 || response.status == 429) {
    throw Unreachable(describe(method, path, response),
                      {.mayHaveActed = writes, .retryAfter = response.retryAfter()});
  }
  return response;
}

std::optional<std::string> UfmClient::find(const std::string& path) {
  auto response = send("GET", path);
  if (response.status == 404) return std::nullopt;
  if (response.status != 200) throw Error(describe("GET", path, response));
  return std::move(response.body);
}

std::string UfmClient::get(const std::string& path) {
  auto body = find(path);
  if (!body) throw Error(describe("GET", path, {.status = 404}) + "; is 'prefix' right?");
  return std::move(*body);
}

void UfmClient::post(const std::string& path, std::string body) {
  const auto response = send("POST", path, std::move(body));
  if (response.status / 100 != 2) throw Error(describe("POST", path, response));
}

bool UfmClient::remove(const std::string& path) {
  const auto response = send("DELETE", path);
  if (response.status == 404 || response.status == 405) return false;
  if (response.status / 100 != 2) throw Error(describe("DELETE", path, response));
  return true;
}

void UfmClient::disconnect() {
  const std::scoped_lock lock(mutex_);
  http_.disconnect(peer_);
}

}  // namespace rackform::infiniband
