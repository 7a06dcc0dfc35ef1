#include "providers/redfish/link.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include "engine/base/text.hpp"
#include "engine/contract/provider.hpp"

namespace rackform::redfish {
namespace {

using Failure = http::TransportError::Kind;

const std::string kCertificateNote = std::string(Notes::kIdentity) + "certificate";
/// Set once a write has been lost on a reused connection, as iLO's are.
constexpr const char* kFreshWritesNote = "writes-need-a-new-connection";
constexpr int kMostRedirects = 3;
constexpr Duration kUsualPause = std::chrono::seconds(2);  // When a busy BMC names none.
constexpr int kTimeoutsPerReading = 10;
constexpr std::size_t kBytesPerReading = std::size_t{32} << 20U;

/// Dell sends one object where the standard has an array; bmcweb hangs some on a property.
std::vector<JsonView> messagesIn(JsonView body) {
  std::vector<JsonView> messages;
  for (const JsonView holder : {body["error"], body}) {
    for (const auto& member : holder.members()) {
      if (!member.key().ends_with("@Message.ExtendedInfo")) continue;
      if (member.value().is_object()) messages.emplace_back(member.value());
      for (const auto& item : JsonView(member.value()).items()) messages.emplace_back(item);
    }
  }
  return messages;
}

/// At most what the text takes once it is parsed: "[0,0,0" grows far more than prose does.
std::size_t memoryFor(std::string_view text) {
  constexpr std::size_t kBytesPerValue = 48;
  const auto values =
      std::ranges::count_if(text, [](char c) { return c == ',' || c == '[' || c == '{'; });
  return text.size() + kBytesPerValue * static_cast<std::size_t>(values);
}

json::value parseBody(const std::string& text) {
  json::parse_options options;
  options.max_depth = 64;
  options.allow_invalid_utf8 = true;
  json::error_code ignored;
  return json::parse(text, ignored, json::make_shared_resource<json::monotonic_resource>(),
                     options);
}

std::string percentEncoded(std::string_view path) {
  std::string safe;
  for (const char c : path) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte > ' ' && byte < 0x7f) {
      safe += c;
    } else {
      safe += fmt::format("%{:02X}", byte);
    }
  }
  return safe;
}

}  // namespace

std::string deviceText(JsonView value) {
  return printable(trimmed(value.view()), 300);
}

std::optional<double> deviceNumber(JsonView value) {
  if (!value.exists()) return std::nullopt;
  double number = 0;
  if (value.value()->is_number()) {
    number = value.value()->to_number<double>();
  } else {
    const auto text = trimmed(value.view());
    const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (problem != std::errc() || end != text.data() + text.size()) return std::nullopt;
  }
  return std::isfinite(number) ? std::optional(number) : std::nullopt;
}

JsonView Reply::message(std::string_view name) const {
  for (const JsonView one : messagesIn(body)) {
    const auto id = one["MessageId"].view();
    if (id.substr(id.rfind('.') + 1) == name) return one;
  }
  return {};
}

std::string Reply::describe() const {
  // Not cut short here: an echoed secret must stay whole until it has been scrubbed.
  std::vector<std::string> texts;
  for (const JsonView one : messagesIn(body)) {
    texts.push_back(one[one["Message"].exists() ? "Message" : "MessageId"].text());
  }
  if (texts.empty()) texts.push_back(JsonView(body)["error"]["message"].text());
  const auto text = joined(texts, " ");
  return text.empty() ? std::to_string(status()) : fmt::format("{}: {}", status(), text);
}

Link::Link(const Context& context, const Device& device, const BmcAccess& access)
    : context_(context),
      device_(device),
      access_(access),
      peer_{device.bmc.origin(), access.caFile, access.fingerprint, access.proxy},
      trustKnown_(!device.bmc.tls || !access.caFile.empty() || !access.fingerprint.empty()) {}

void Link::beginReading() {
  deadline_ = wallTime() + kTimeoutsPerReading * access_.timeout;
  bytesLeft_ = kBytesPerReading;
}

void Link::disconnect() {
  context_.http.disconnect(peer_);
}

std::string Link::pathOf(std::string_view uri) const {
  std::string_view path = uri.substr(0, uri.find('#'));
  if (!path.starts_with('/')) {
    const std::string& origin = peer_.origin;
    const std::string given = lowercase(path.substr(0, path.find('/', path.find("//") + 2)));
    const bool usualPort = device_.bmc.port == (device_.bmc.tls ? 443 : 80);
    const bool ours =
        given == origin || (usualPort && given == origin.substr(0, origin.rfind(':')));
    path = ours ? path.substr(given.size()) : "";
  }
  if (!path.starts_with('/') || path.starts_with("//")) {
    throw Unreachable(uri.empty() ? "the BMC left out a link that is needed"
                                  : "the BMC gave a link to another host, which is not followed: " +
                                        printable(uri, 200),
                      {.transient = uri.empty()});
  }
  return percentEncoded(path);
}

std::string Link::ownPathOf(std::string_view uri) const {
  const auto scheme = uri.find("://");
  if (scheme != std::string_view::npos && !uri.starts_with('/'))
    uri.remove_prefix(std::min(uri.find('/', scheme + 3), uri.size()));
  return pathOf(uri);
}

void Link::pinCertificate(const std::string& fingerprint) {
  context_.notes.editNotes(device_.name, [&](Values& notes) {
    peer_.fingerprint = notes.try_emplace(kCertificateNote, fingerprint).first->second;
  });
  trustKnown_ = true;
}

http::Response Link::exchange(const http::Request& request) {
  const bool reads = request.method == "GET";
  if (!std::exchange(notesRead_, true)) {
    Values notes = context_.notes.notes(device_.name);
    resetsConnections_ = notes.contains(kFreshWritesNote);
    if (!trustKnown_) peer_.fingerprint = notes[kCertificateNote];
    trustKnown_ = trustKnown_ || !peer_.fingerprint.empty();
  }
  if (resetsConnections_ && !reads) disconnect();
  for (int tries = 1;; ++tries) {
    try {
      auto response = context_.http.send(peer_, request);
      if (!trustKnown_) pinCertificate(response.fingerprint);
      return response;
    } catch (const http::TransportError& error) {
      const auto kind = error.kind();
      if (kind == Failure::BadRequest) throw Error(error.what());
      const bool newQuirk =
          kind == Failure::Broken && !reads && !std::exchange(resetsConnections_, true);
      if (newQuirk) {
        context_.notes.editNotes(device_.name,
                                 [](Values& notes) { notes[kFreshWritesNote] = "true"; });
      }
      if (kind == Failure::Broken && reads && tries == 1) continue;
      const bool sent = kind == Failure::Broken || kind == Failure::Timeout;
      const bool repinnable = kind == Failure::PinChanged && access_.fingerprint.empty();
      const auto what =
          repinnable
              ? fmt::format("it looks replaced, or reset: if so, `accept` it; {}", error.what())
              : fmt::format("{} {}: {}", request.method, request.path, error.what());
      throw Unreachable(what, {.transient = sent || kind == Failure::NotSent,
                               .mayHaveActed = !reads && (sent || kind == Failure::TooLarge),
                               .retryAfter = newQuirk ? std::optional(Duration{0}) : std::nullopt,
                               .remedy = repinnable ? Remedy::Accept : Remedy::Plan});
    }
  }
}

Reply Link::send(http::Request request) {
  const bool reads = request.method == "GET";
  if (reads && wallTime() > deadline_) {
    throw Unreachable("the BMC is too slow: one reading took over " +
                          formatDuration(kTimeoutsPerReading * access_.timeout),
                      {.transient = false});
  }
  if (request.parts.empty()) request.timeout = access_.timeout;
  request.headers.emplace_back("Accept", "application/json");
  if (!request.body.empty()) request.headers.emplace_back("Content-Type", "application/json");

  http::Response response = exchange(request);
  for (int hops = 0; hops < kMostRedirects; ++hops) {
    const int status = response.status;
    if (status != 307 && status != 308 && !(reads && (status == 301 || status == 302))) break;
    request.path = pathOf(response.header("location"));
    response = exchange(request);
  }
  const std::string text = std::move(response.body);
  const auto cost = memoryFor(text);
  if (cost > bytesLeft_) {
    throw Unreachable("the BMC's answers for one reading take more than 32 MiB",
                      {.transient = false, .mayHaveActed = !reads});
  }
  if (reads) bytesLeft_ -= cost;
  Reply reply{std::move(response), parseBody(text)};

  const bool busy = reply.status() == 429 || reply.status() == 503;
  if (busy || (reply.status() >= 500 && reply.status() != 501)) {
    const auto what =
        fmt::format("{} {} answered {}", request.method, request.path, reply.describe());
    const auto retryAfter = reply.response.retryAfter();
    if (busy) throw Unreachable(what, {.retryAfter = retryAfter.value_or(kUsualPause)});
    throw ServerFault(what, {.mayHaveActed = !reads, .retryAfter = retryAfter});
  }
  if (reads && reply.ok() && !reply.body.is_object()) {
    throw Unreachable(fmt::format("GET {} answered with {}, not Redfish JSON", request.path,
                                  trimmed(text).starts_with('<') ? "HTML" : "something else"),
                      {});
  }
  return reply;
}

}  // namespace rackform::redfish
