#include "providers/sim/nvos/switch_api.hpp"

#include <fmt/format.h>

#include <set>

#include "engine/base/base64.hpp"
#include "engine/base/text.hpp"
#include "providers/sim/nvos/cluster_api.hpp"
#include "providers/sim/nvos/nvlink_domain.hpp"

namespace rackform::sim {
namespace {

using Segments = std::vector<std::string>;

struct NvueReply {
  int status = 200;
  json::value body;
};

NvueReply nvueProblem(int status, const std::string& detail) {
  return {status, json::object{{"detail", detail},
                               {"status", status},
                               {"title", status == 404 ? "Not Found" : "Bad Request"},
                               {"type", "about:blank"}}};
}

json::object describeJob(const SwitchJob& job) {
  const bool failed = job.over && !job.failure.empty();
  json::array issues;
  if (failed) issues.push_back({{"message", job.failure}, {"severity", "error"}});
  const std::string doing = job.action == "@install"
                                ? fmt::format("Installing {}", job.component)
                                : (job.action == "@uninstall" ? "Uninstalling image" : "");
  return {{"detail", ""},
          {"http_status", 200},
          {"issue", issues},
          {"percentage", ""},
          {"state", job.over ? (failed ? "action_error" : "action_success") : "running"},
          {"status", job.over ? "" : doing}};
}

json::object describeRevision(const SwitchRevision& revision) {
  return {{"state", revision.applied ? "applied" : (revision.appliesAt ? "apply" : "pending")},
          {"transition", json::object{{"issue", json::object()}, {"progress", ""}}}};
}

class SwitchApi final : public Endpoint {
 public:
  explicit SwitchApi(std::shared_ptr<SwitchSystem> system) : system_(std::move(system)) {}

  bool acceptsConnections() override { return system_->up(); }

  std::optional<Response> screen(const Request& /*head*/) override {
    return Response{.status = 413};
  }

  Response handle(const Request& request) override {
    if (!system_->up()) return {.delivery = Delivery::Drop};
    Response response{.latency = Duration(150)};
    if (!admits(request)) {
      system_->save();
      response.status = 401;
      response.headers = {{"Content-Type", "text/html"}};
      response.body = "<html><head><title>401 Authorization Required</title></head></html>\n";
      return response;
    }
    const std::string path = request.target.substr(0, request.target.find('?'));
    const NvueReply reply = answer(request, path);
    system_->save();
    if (request.method != "GET") {
      system_->noteWrite(request.method, path, reply.status);
      if (system_->machine().has(Trap::LostReply) && reply.status < 300 &&
          unanswered_.insert(path + request.body).second) {
        return {.delivery = Delivery::Drop};
      }
    }
    response.status = reply.status;
    response.headers = {{"Content-Type", "application/json"}};
    response.body = json::serialize(reply.body);
    return response;
  }

 private:
  const SwitchOsState& state() const { return system_->state(); }

  /// An expired password is refused like a wrong one, but is not counted.
  bool admits(const Request& request) {
    constexpr std::string_view kScheme = "Basic ";
    const std::string_view header = request.header("authorization");
    if (!header.starts_with(kScheme)) return false;
    const std::string pair = bytesOfBase64(header.substr(kScheme.size()));
    const std::string user = system_->machine().description().hostUsername + ':';
    return pair.starts_with(user) && system_->admits(pair.substr(user.size())) &&
           !system_->passwordExpired();
  }

  NvueReply answer(const Request& request, const std::string& fullPath) {
    constexpr std::string_view kRoot = "/nvue_v1/";
    if (!fullPath.starts_with(kRoot)) return nvueProblem(404, "There is no such API.");
    const std::string path = fullPath.substr(kRoot.size());
    std::optional<NvueReply> reply;
    if (request.method == "GET") {
      if (auto body = show(path)) reply = {200, std::move(*body)};
    } else {
      json::error_code error;
      const json::value body = request.body.empty() ? nullptr : json::parse(request.body, error);
      if (error) return nvueProblem(400, "The body is not JSON.");
      if (request.method == "POST") reply = post(path, body);
      if (request.method == "PATCH") reply = patch(path, request.target, body);
    }
    return reply.value_or(nvueProblem(404, "The requested item does not exist."));
  }

  std::optional<json::value> show(const std::string& path) {
    const Segments parts = split(path, '/');
    json::object body;
    if (path == "system/image") {
      body = {{"current", state().current}, {"next", state().next}};
      for (const auto& [number, build] : state().partitions) {
        body["partition" + number] = json::object{{"build-id", build}};
      }
    } else if (path == "platform/firmware") {
      for (const auto& [id, version] : state().firmware) {
        body[id] = json::object{{"actual-firmware", version}, {"fw-source", "default"}};
      }
    } else if (path == "action" && !system_->machine().has(Trap::TasksUnreadable)) {
      for (const auto& [id, job] : state().jobs) body[id] = describeJob(job);
    } else if (parts.size() == 2 && parts[0] == "action" && state().jobs.contains(parts[1])) {
      body = describeJob(state().jobs.at(parts[1]));
    } else if (parts.size() == 2 && parts[0] == "revision" &&
               state().revisions.contains(parts[1])) {
      body = describeRevision(state().revisions.at(parts[1]));
    } else {
      return showStatus(path);
    }
    return body;
  }

  std::optional<json::value> showStatus(const std::string& path) {
    const Machine& machine = system_->machine();
    const std::string& build = state().partitions.at(state().current);
    if (path == "system") {
      const Duration uptime = machine.now() - machine.state().host.bootStart;
      return json::object{{"hostname", machine.description().name},
                          {"product-name", "nvos"},
                          {"product-release", build.substr(build.find('-') + 1)},
                          {"status", "System is ready"},
                          {"uptime", uptime.count() / 1000}};
    }
    if (path == "system/version") return json::object{{"image", json::object{{"build-id", build}}}};
    if (path == "system/health") {
      return json::object{{"issues", json::object()},
                          {"status", machine.leaking() ? "Not OK" : "OK"}};
    }
    if (path == "platform") {
      return json::object{{"product-name", "N5110_LD"}, {"serial-number", machine.serial("nvos")}};
    }
    return showCluster(*system_, path);
  }

  std::optional<NvueReply> post(const std::string& path, JsonView body) {
    if (path == "revision") {
      const std::string id = std::to_string(state().revisions.size() + 1);
      return NvueReply{200, json::object{{id, describeRevision(system_->edit().revisions[id])}}};
    }
    if (body.members().size() != 1) return nvueProblem(400, "The body must name one action.");
    const std::string action = body.members().begin()->key();
    if (body[action]["state"].view() != "start")
      return nvueProblem(400, "Its state must be start.");
    const JsonView parameters = body[action]["parameters"];
    const Segments parts = split(path, '/');
    std::string job;
    if (action == "@power-cycle" && path == "system") {
      job = system_->powerCycle();
    } else if (action == "@uninstall" && path == "system/image") {
      job = system_->uninstall();
    } else if (action == "@install" && parts.size() == 4 &&
               path.starts_with("system/image/files/")) {
      job = install(SwitchSystem::kImage, parts[3], parameters["reboot"].view() == "no");
    } else if (action == "@install" && parts.size() == 5 &&
               path.starts_with("platform/firmware/") && parts[3] == "files" &&
               parts[2] != SwitchSystem::kImage && !SwitchSystem::folderOf(parts[2]).empty()) {
      job = install(parts[2], parts[4], parameters["skip-reboot"].boolean() == true);
    } else if (const auto failure = actOnCluster(*system_, path, action, parameters)) {
      job = system_->shortJob(action, *failure);
    } else {
      return std::nullopt;
    }
    return NvueReply{201, std::stoi(job)};
  }

  std::string install(const std::string& component, const std::string& file, bool staysUp) {
    if (!staysUp) system_->machine().violation("an install that lets the switch restart itself");
    return system_->install(component, file);
  }

  std::optional<NvueReply> patch(const std::string& path, const std::string& target,
                                 JsonView body) {
    Machine& machine = system_->machine();
    if (path == "revision/applied" && body["state"].view() == "save") {
      system_->edit().savedPassword = state().password;
      system_->edit().cluster.saved = state().cluster.enabledAt.has_value();
      return NvueReply{200, json::object{{"state", "save"}}};
    }
    const bool cluster = path == "cluster" && system_->domain() != nullptr;
    const bool stages = cluster || path == "system/aaa/user/" + machine.description().hostUsername;
    const std::string id = target.substr(target.rfind(stages ? '=' : '/') + 1);
    if (!state().revisions.contains(id)) return std::nullopt;
    SwitchRevision& revision = system_->edit().revisions.at(id);
    if (cluster) {
      revision.enablesCluster = body["state"].view() == "enabled";
      if (!revision.enablesCluster) return nvueProblem(400, "Only enabling is simulated.");
      return NvueReply{200, json::object{{"state", "enabled"}}};
    }
    if (stages) {
      const std::string password = bytesOfBase64(body["password"].view());
      if (const auto objection = system_->objectionTo(password); !objection.empty()) {
        return nvueProblem(400, fmt::format("'{}': {}", body["password"].view(), objection));
      }
      revision.password = machine.passwordDigest(password);
      return NvueReply{200, json::object{{"password", "*"}}};
    }
    if (path != "revision/" + id || body["state"].view() != "apply") return std::nullopt;
    revision.appliesAt = machine.now() + std::chrono::seconds(6);
    if (ClusterState& own = system_->edit().cluster; revision.enablesCluster && !own.enabledAt) {
      own.enabledAt = revision.appliesAt;
      own.start(*revision.appliesAt);
      if (system_->domain()->controllers() > 1) machine.violation("a second NVLink controller");
    }
    return NvueReply{200, describeRevision(revision)};
  }

  std::shared_ptr<SwitchSystem> system_;
  std::set<std::string> unanswered_;
};

}  // namespace

std::unique_ptr<Endpoint> makeSwitchApi(std::shared_ptr<SwitchSystem> system) {
  return std::make_unique<SwitchApi>(std::move(system));
}

}  // namespace rackform::sim
