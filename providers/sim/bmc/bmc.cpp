#include "providers/sim/bmc/bmc.hpp"

#include <algorithm>
#include <cmath>

#include "engine/base/digest.hpp"
#include "providers/sim/bmc/router.hpp"
#include "providers/sim/seeded.hpp"

namespace rackform::sim {
namespace {

constexpr std::chrono::seconds kBusyRetryAfter{20};
constexpr std::uint64_t kMultipartOverhead = 64 << 10;

std::string_view uriIn(const Request& request) {
  return std::string_view(request.target).substr(0, request.target.find('?'));
}

std::string_view parametersIn(const Request& request) {
  const auto mark = request.target.find('?');
  return mark == std::string::npos ? "" : std::string_view(request.target).substr(mark + 1);
}

bool isRead(const Request& request) {
  return request.method == "GET" || request.method == "HEAD";
}

bool isLogin(const Request& request) {
  return request.method == "POST" && pathOf(uriIn(request)) == "SessionService/Sessions";
}

bool isLogout(const Request& request) {
  return request.method == "DELETE" &&
         uriIn(request).starts_with("/redfish/v1/SessionService/Sessions/");
}

bool isWrite(const Request& request) {
  return !isRead(request) && !isLogin(request) && !isLogout(request);
}

/// The same for two tries of one write, whatever their multipart boundaries.
std::string writeIdentity(const Request& request) {
  std::string text = request.method + ' ' + request.target + ' ' + request.body;
  for (const auto& part : request.parts) text += part.sha256;
  return sha256(text);
}

json::value parsedBody(const Request& request) {
  if (request.malformedBody)
    throw refusal(400, "UnrecognizedRequestBody", "The body is malformed.");
  if (!request.parts.empty() || request.method == "DELETE") return json::object();
  if (!request.header("content-type").starts_with("application/json")) {
    throw refusal(400, "UnrecognizedRequestBody", "The body must be application/json.");
  }
  json::error_code error;
  json::value body = json::parse(request.body, error);
  if (error || !body.is_object())
    throw refusal(400, "MalformedJSON", "The body is no JSON object.");
  return body;
}

void checkPrecondition(const Call& call) {
  const std::string_view given = call.request.header("if-match");
  if (given.empty() && (call.machine.has(Trap::NeedsEtag) || call.machine.profile().ami)) {
    throw refusal(428, "PreconditionRequired", "A PATCH needs If-Match.");
  }
  if (!given.empty() && given != "*" && given != entityTag(dispatch(call, "GET").body)) {
    throw refusal(412, "PreconditionFailed", "If-Match is not the resource's ETag.");
  }
}

/// A factory-fresh tray shows neither its slot nor a leak until its password has been changed, and
/// powering off is the right answer to a leak. The identify LED is how such a tray is found.
void judgeWrite(const Call& call) {
  if (call.user->mustChangePassword) return;
  const JsonView body = call.body;
  const auto lights = [](const auto& member) {
    return member.key() == "LocationIndicatorActive" || member.key() == "IndicatorLED";
  };
  if (!body.members().empty() && std::ranges::all_of(body.members(), lights)) return;
  const auto type = body["ResetType"].view();
  const bool powersOff =
      (call.path.starts_with("Systems/") && (type == "ForceOff" || type == "GracefulShutdown")) ||
      body["Mode"].view() == "Disabled" || body["PolicyEnabled"].boolean().value_or(false);
  if (call.machine.leaking() && powersOff) return;
  if (call.machine.leaking()) call.machine.violation("a write to a leaking tray");
  if (call.machine.has(Trap::WrongSlot))
    call.machine.violation("a write to a tray in the wrong slot");
}

/// LiteOn's controller goes away for the whole of its own update.
bool silentWhileFlashed(const Machine& machine) {
  const DeviceState& state = machine.state();
  return machine.description().hardware == Hardware::LiteOnShelf && state.appliesAtOnce &&
         !state.flashes.empty() && !state.flashes.back().ended &&
         state.flashes.back().writes.contains(machine.profile().managerImage);
}

}  // namespace

Bmc::Bmc(const DeviceDescription& description, const Traps& traps, const Surroundings& surroundings)
    : machine_(description, traps, surroundings),
      tracesRequests_(surroundings.record.tracesRequests()) {}

bool Bmc::acceptsConnections() {
  machine_.catchUp();
  return !machine_.has(Trap::Dead) && !silentWhileFlashed(machine_) && machine_.bmcUp() &&
         machine_.bmcHasAddress();
}

std::optional<Response> Bmc::screen(const Request& head) {
  if (auto broken = brokenAnswer(head)) return broken;
  const Call call{machine_, access_, head, access_.identify(head),
                  pathOf(uriIn(head)).value_or("")};
  if (!call.user) return finish(head, unauthorized(call).reply);
  if (head.bodySize > kMaxImageBytes + kMultipartOverhead) {
    return finish(head, refusal(413, "PayloadTooLarge", "The body is too large.").reply);
  }
  return std::nullopt;
}

Response Bmc::handle(const Request& request) {
  if (auto broken = brokenAnswer(request)) return *broken;
  try {
    return finish(request, answer(request));
  } catch (const Refusal& refused) {
    return finish(request, refused.reply);
  }
}

std::optional<Response> Bmc::brokenAnswer(const Request& request) {
  const bool up = acceptsConnections();
  machine_.save();
  if (!up || (machine_.has(Trap::ResetConnections) && request.reusedConnection)) {
    return Response{.delivery = Delivery::Drop};
  }
  if (machine_.has(Trap::Hang)) return Response{.delivery = Delivery::Hang};
  if (machine_.has(Trap::Html)) {
    return Response{.headers = {{"Content-Type", "text/html"}},
                    .body = "<!DOCTYPE html>\n<html><body><h1>Sign in</h1></body></html>\n"};
  }
  if (machine_.has(Trap::HugeBody)) {
    return Response{.headers = {{"Content-Type", "application/json"}},
                    .body = R"({"Description":")",
                    .delivery = Delivery::Flood};
  }
  return std::nullopt;
}

Reply Bmc::answer(const Request& request) {
  const std::string_view uri = uriIn(request);
  if (isRead(request) && (uri == "/redfish" || uri == "/redfish/")) {
    return {.body = {{"v1", "/redfish/v1/"}}};
  }
  const auto path = pathOf(uri);
  Call call{machine_, access_, request, std::nullopt, path.value_or("")};
  requireFound(call, path.has_value());
  authorize(call);
  if (isRead(request)) {
    Reply reply = query(call, parametersIn(request));
    const auto tag = reply.headers.find("ETag");
    const bool unchanged = tag != reply.headers.end() && parametersIn(request).empty() &&
                           tag->second == request.header("if-none-match");
    return unchanged ? Reply{.status = 304, .headers = reply.headers} : reply;
  }
  call.body = parsedBody(request);
  if (isWrite(request)) {
    judgeWrite(call);
    if (request.method == "PATCH") checkPrecondition(call);
    if (machine_.has(Trap::Busy)) stallWhenBusy(request);
  }
  return dispatch(std::move(call), request.method);
}

void Bmc::authorize(Call& call) {
  const Request& request = call.request;
  if (isLogin(request)) return;
  const bool open = isRead(request) && call.path.empty();
  if (open && parametersIn(request).empty()) return;
  call.user = access_.identify(request);
  if (open) return;
  if (!call.user) throw unauthorized(call);

  if (isLogout(request) || call.path == "AccountService/Accounts/" + call.user->id) return;
  if (call.user->mustChangePassword) {
    const json::array why(1, passwordChangeMessage(*call.user));
    throw Refusal({.status = 403, .body = {{"@Message.ExtendedInfo", why}}});
  }
  const bool operates = call.user->role == "Operator" && call.path.starts_with("Systems/");
  if (!isRead(request) && call.user->role != "Administrator" && !operates) throw forbidden();
}

void Bmc::stallWhenBusy(const Request& request) {
  const auto [entry, first] =
      retryAllowedAt_.try_emplace(writeIdentity(request), machine_.now() + kBusyRetryAfter);
  if (machine_.now() >= entry->second) {
    retryAllowedAt_.erase(entry);
    return;
  }
  if (!first) machine_.violation("a retry sooner than Retry-After allowed");
  const std::string seconds = std::to_string(kBusyRetryAfter.count());
  Reply reply =
      refusal(503, "ServiceTemporarilyUnavailable", "Retry in " + seconds + " s.", {seconds}).reply;
  reply.headers["Retry-After"] = seconds;
  throw Refusal(std::move(reply));
}

Response Bmc::finish(const Request& request, const Reply& reply) {
  machine_.save();
  if (tracesRequests_) {
    machine_.note("request", {{"method", request.method}, {"path", request.target}});
  }
  if (isWrite(request)) {
    machine_.note("write",
                  {{"method", request.method}, {"path", uriIn(request)}, {"status", reply.status}});
    if (machine_.has(Trap::LostReply) && reply.status < 300 &&
        unanswered_.insert(writeIdentity(request)).second) {
      return {.delivery = Delivery::Drop};
    }
  }
  Response response{.status = reply.status, .headers = reply.headers, .latency = nextLatency()};
  response.headers["OData-Version"] = "4.0";
  if (!reply.body.empty()) {
    response.headers["Content-Type"] = "application/json";
    response.body = json::serialize(reply.body);
  }
  return response;
}

/// Exponential, which gives the long tail of the measured BMCs.
Duration Bmc::nextLatency() {
  const auto draw = seeded(machine_.description().name, std::to_string(replies_++)) >> 11U;
  const double uniform = std::ldexp(static_cast<double>(draw + 1), -53);
  const Profile& profile = machine_.profile();
  return std::min(std::chrono::duration_cast<Duration>(profile.meanLatency * -std::log(uniform)),
                  profile.worstLatency);
}

}  // namespace rackform::sim
