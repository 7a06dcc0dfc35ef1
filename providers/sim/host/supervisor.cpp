#include "providers/sim/host/supervisor.hpp"

#include <fmt/format.h>

#include "engine/base/error.hpp"

namespace rackform::sim {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxJobFileBytes = 16 << 20;
constexpr int kSimulatedMasterPort = 20480;
/// In a job's folder once it has been started: its share, or else its final state.
constexpr const char* kStartedFile = "started.json";

json::object stateNamed(const char* state) {
  return {{"version", 1}, {"state", state}};
}

std::optional<json::value> startedIn(const fs::path& folder) {
  std::error_code unreadable;
  if (!fs::is_regular_file(folder / kStartedFile, unreadable)) return std::nullopt;
  json::error_code malformed;
  return json::parse(readFile(folder / kStartedFile, kMaxJobFileBytes), malformed);
}

std::optional<Share> shareIn(const std::optional<json::value>& started) {
  if (!started) return std::nullopt;
  const auto run = JsonView(*started)["run"].integer();
  const auto node = JsonView(*started)["node"].integer();
  if (!run || !node) return std::nullopt;
  return Share{static_cast<std::size_t>(*run), static_cast<std::size_t>(*node)};
}

json::object stateOf(Jobs& jobs, const System& system, const fs::path& folder) {
  const auto started = startedIn(folder);
  if (!started) return stateNamed("absent");
  if (const auto end = JsonView(*started)["end"].integer()) {
    json::object state = stateNamed(system.stateOfJob(Time(Duration(*end))));
    if (state["state"] == "exited") state["code"] = started->at("code");
    return state;
  }
  const auto share = shareIn(started);
  if (!share && started->is_object()) return started->as_object();
  const JobRun* run = share ? jobs.find(*share) : nullptr;
  if (run == nullptr) return stateNamed("lost");

  const auto& end = run->members()[share->node].end;
  json::object state = stateNamed(end ? end->state() : "running");
  state["port"] = kSimulatedMasterPort;
  if (end) state["code"] = end->code;
  if (end && end->cause == JobEnd::Cause::NoProgram) {
    state["detail"] = run->spec().command.front() + " was not found";
  }
  return state;
}

/// Only its log stays, since a site has thousands of these.
json::object configured(System& system, const fs::path& folder) {
  const auto [code, log, end] = system.configure(folder / "work");
  replaceFile(folder / "log", log);
  fs::remove_all(folder / "work");
  fs::remove(folder / "job.json");
  fs::resize_file(folder / "supervise.py", 0);
  return {{"code", code}, {"end", end.time_since_epoch().count()}};
}

json::object startedAs(Jobs& jobs, System& system, const std::string& tray,
                       const fs::path& folder) {
  JobSpec spec;
  try {
    if (!fs::exists(folder / "job.json")) throw Error("there is no job.json");
    spec = parseJobSpec(readFile(folder / "job.json", kMaxJobFileBytes));
  } catch (const Error& error) {
    json::object state = stateNamed("not-started");
    state["detail"] = error.what();
    return state;
  }
  if (spec.command.back() == "configure.py") return configured(system, folder);
  // No daemon is asked for, so mpirun's own node stands for the whole job.
  if (spec.mpi() && spec.rank > 0) return {{"version", 1}, {"state", "exited"}, {"code", 0}};
  spec.nodes[spec.rank] = tray;
  const Share share = jobs.start(spec);
  return {{"run", share.run}, {"node", share.node}};
}

/// Moves an upload, FOLDER+HEX, into place, and returns the place.
fs::path adoptUpload(const fs::path& upload) {
  const std::string name = upload.filename();
  if (name.find('+') == std::string::npos) return upload;
  const std::string place = name.substr(0, name.rfind('+'));
  if (place.find_first_not_of('.') == std::string::npos) return upload;
  fs::path folder = upload.parent_path() / place;
  if (fs::exists(folder)) {
    fs::remove_all(upload);
  } else {
    fs::rename(upload, folder);
  }
  return folder;
}

}  // namespace

Completed supervise(Jobs& jobs, System& system, const std::string& tray, const fs::path& stored,
                    const std::string& path, const std::string& verb) {
  if (std::error_code unreadable; !fs::is_regular_file(stored, unreadable)) {
    return {
        2, "",
        fmt::format("python3: can't open file '{}': [Errno 2] No such file or directory\n", path)};
  }
  fs::path folder = stored.parent_path();
  if (verb == "start") {
    if (path.rfind('/') > 0) folder = adoptUpload(folder);
    if (!startedIn(folder)) {
      replaceFile(folder / "log", "");
      replaceFile(folder / kStartedFile, json::serialize(startedAs(jobs, system, tray, folder)));
    }
  } else if (verb == "stop") {
    const auto share = shareIn(startedIn(folder));
    if (share && jobs.find(*share) != nullptr) jobs.stop(*share);
  } else if (verb != "status" && verb != "remove" && verb != "tidy") {
    return {2, "", fmt::format("supervise.py: there is no command '{}'\n", verb)};
  }

  json::object state = stateOf(jobs, system, folder);
  if (state["state"] != "running") {
    if (verb == "tidy") fs::remove_all(folder / "work");
    if (verb == "remove") {
      fs::remove_all(folder);
      state = stateNamed("absent");
    }
  }
  return {0, json::serialize(state) + '\n'};
}

void writeLog(Jobs& jobs, const fs::path& file) {
  if (const auto share = shareIn(startedIn(file.parent_path())))
    replaceFile(file, jobs.log(*share));
}

}  // namespace rackform::sim
