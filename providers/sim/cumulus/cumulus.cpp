// A Cumulus switch's NVUE API.

#include "providers/sim/cumulus/cumulus.hpp"

#include <fmt/format.h>

#include "engine/base/base64.hpp"
#include "engine/base/text.hpp"
#include "providers/sim/cumulus/cumulus_switch.hpp"
#include "providers/sim/cumulus/nvue_tree.hpp"

namespace rackform::sim {
namespace {

struct CumulusReply {
  int status = 200;
  json::value body;
};

CumulusReply cumulusProblem(int status, const std::string& detail) {
  return {status, json::object{{"detail", detail}, {"status", status}, {"type", "about:blank"}}};
}

json::object describeCumulusRevision(const CumulusRevision& revision) {
  json::object issues;
  if (!revision.issue.empty()) {
    issues["0"] = {{"code", "config_invalid"}, {"message", revision.issue}, {"severity", "error"}};
  }
  return {{"state", revision.state},
          {"transition", json::object{{"issue", issues}, {"progress", ""}}}};
}

class CumulusApi final : public Endpoint {
 public:
  explicit CumulusApi(const FabricSurroundings& surroundings) : switch_(surroundings) {}

  bool acceptsConnections() override {
    switch_.catchUp();
    return !switch_.state().cutOff;
  }

  std::optional<Response> screen(const Request& head) override {
    constexpr std::uint64_t kLargestPatch = std::uint64_t{8} << 20U;
    if (head.bodySize > kLargestPatch) return Response{.status = 413};
    return std::nullopt;
  }

  Response handle(const Request& request) override {
    if (!acceptsConnections()) return {.delivery = Delivery::Drop};
    const auto mark = request.target.find('?');
    const std::string path = request.target.substr(0, mark);
    Query query;
    if (mark != std::string::npos) {
      for (const auto& pair : split(request.target.substr(mark + 1), '&'))
        query[pair.substr(0, pair.find('='))] = pair.substr(pair.find('=') + 1);
    }
    const auto refusal = refusalOf(request);
    const CumulusReply reply = refusal ? *refusal : answer(request, path, query);
    if (request.method != "GET" && !refusal) {
      switch_.save();
      switch_.note("write", {{"method", request.method}, {"path", path}, {"status", reply.status}});
    }
    return {.status = reply.status,
            .headers = {{"Content-Type", "application/json"}},
            .body = reply.status == 204 ? "" : json::serialize(reply.body),
            .latency = Duration(200)};
  }

 private:
  using Query = std::map<std::string, std::string>;

  const DeviceDescription& device() const { return switch_.surroundings().device; }
  static CumulusReply missing() {
    return cumulusProblem(404, "The requested item does not exist.");
  }

  std::optional<CumulusReply> refusalOf(const Request& request) const {
    const bool factory = device().password.empty();
    const auto login = device().username + ':' + (factory ? "cumulus" : device().password);
    if (request.header("authorization") != "Basic " + base64Of(login))
      return cumulusProblem(401, "Authorization Required");
    if (factory) return cumulusProblem(403, "Forbidden");
    return std::nullopt;
  }

  CumulusReply answer(const Request& request, const std::string& fullPath, Query& query) {
    constexpr std::string_view kRoot = "/nvue_v1/";
    if (!fullPath.starts_with(kRoot)) return missing();
    const std::string path = fullPath.substr(kRoot.size());
    json::error_code malformed;
    const json::value body = request.body.empty() ? nullptr : json::parse(request.body, malformed);
    if (malformed) return cumulusProblem(400, "The body is not JSON.");
    if (path == "revision" || path.starts_with("revision/"))
      return onRevisions(request.method, path.substr(std::min(path.size(), std::size_t{9})), body);
    if (request.method == "GET") return show(path, query);
    if (request.method == "PATCH" && path.empty()) return stage(query["rev"], body);
    return cumulusProblem(405, "Only a PATCH of the root is simulated.");
  }

  CumulusReply show(const std::string& path, Query& query) {
    const CumulusState& state = switch_.state();
    if (path.empty() && query["rev"] == "applied") return {200, state.applied};
    if (path.empty() && query["rev"] == "startup") return {200, state.startup};
    if (path == "system") {
      const json::object version{{"product-release", switch_.release()}};
      return {200, json::object{{"hostname", hostName()}, {"version", version}}};
    }
    if (path == "platform") {
      const auto guid = switch_.surroundings().plant.guidOf({device().name, ""});
      return {200, json::object{{"product-name", "SN5600"},
                                {"serial-number", fmt::format("MT{:010X}", guid & 0xffffffffffU)}}};
    }
    if (path == "interface") {
      if (!query.contains("include"))
        switch_.note("violation", {{"what", "a read of every interface with no filter"}});
      return {200, neighbours()};
    }
    if (path != "vrf/default/router/bgp/neighbor") return missing();
    json::object peers;
    for (const auto& [port, session] : switch_.sessions())
      peers[port] = json::object{{"state", session}};
    return peers.empty() ? missing() : CumulusReply{200, peers};
  }

  std::string hostName() {
    const json::value* system = switch_.state().applied.if_contains("system");
    return system == nullptr ? "cumulus" : JsonView(*system)["hostname"].text();
  }

  /// As if every port were up and every switch had its name, configured or not.
  json::object neighbours() const {
    json::object ports;
    for (auto [own, far, gbps] : switch_.surroundings().plant.linksOf(device().name)) {
      if (own.node != device().name) std::swap(own, far);
      json::object peer{{"age", 9}};
      peer["port"].emplace_object()["name"] = far.port;
      json::object& port = ports[own.port].emplace_object();
      port["lldp"].emplace_object()["neighbor"].emplace_object()[far.node] = std::move(peer);
      port["link"] = {{"oper-status", "up"}, {"speed", fmt::format("{:g}G", gbps)}};
    }
    return ports;
  }

  CumulusReply stage(const std::string& id, const json::value& body) {
    const auto found = switch_.state().revisions.find(id);
    if (found == switch_.state().revisions.end()) return missing();
    if (found->second.state != "pending" || !body.is_object())
      return cumulusProblem(400, "Only a pending revision can be changed, and by a map.");
    const auto objection = schemaObjection(body.as_object(), switch_.old());
    if (!objection.empty()) return cumulusProblem(400, objection);
    mergePatch(found->second.config, body.as_object());
    return {200, body};
  }

  CumulusReply onRevisions(const std::string& method, const std::string& id, JsonView body) {
    CumulusState& state = switch_.state();
    if (id.empty()) {
      json::object listed;
      if (method == "POST") {
        const std::string opened = std::to_string(++state.lastRevision);
        listed[opened] =
            describeCumulusRevision(state.revisions[opened] = {.config = state.applied});
      } else {
        for (const auto& [name, one] : state.revisions) listed[name] = describeCumulusRevision(one);
      }
      return {200, listed};
    }
    if (id == "applied" && method == "PATCH" && body["state"].view() == "save") {
      if (switch_.hasRevisionUnderWay())
        switch_.note("violation", {{"what", "a save while a revision is under way"}});
      state.startup = state.applied;
      return {200, json::object{{"state", "save"}}};
    }
    const auto found = state.revisions.find(id);
    if (found == state.revisions.end()) return missing();
    const std::string now = found->second.state;
    if (method == "DELETE") {
      if (now == "reloading" || now == "confirm") return cumulusProblem(409, "It is under way.");
      state.revisions.erase(found);
      return {204, nullptr};
    }
    if (method == "PATCH") {
      const std::string_view next = body["state"].view();
      if (next == "apply" && now == "pending" && !switch_.hasRevisionUnderWay()) {
        switch_.apply(id, body["state-controls"]["confirm"].integer().value_or(0));
        return {200, describeCumulusRevision({.state = "apply"})};
      }
      if (now != "confirm" || (next != "confirm_yes" && next != "confirm_no"))
        return cumulusProblem(409, fmt::format("A revision cannot go from {} to {}.", now, next));
      switch_.answer(id, next == "confirm_yes");
    }
    return {200, describeCumulusRevision(found->second)};
  }

  CumulusSwitch switch_;
};

}  // namespace

std::unique_ptr<Endpoint> makeCumulus(const FabricSurroundings& surroundings) {
  return std::make_unique<CumulusApi>(surroundings);
}

}  // namespace rackform::sim
