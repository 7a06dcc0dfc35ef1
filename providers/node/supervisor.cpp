#include "providers/node/supervisor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <set>

#include "engine/base/digest.hpp"
#include "engine/base/embedded.hpp"
#include "engine/base/json.hpp"
#include "engine/base/text.hpp"
#include "engine/contract/provider.hpp"

namespace rackform::node {
namespace {

using State = NodeRun::State;

constexpr int kProtocolVersion = 1;
// Somewhat more than the supervisor's own limits.
constexpr Duration kStartPatience = std::chrono::seconds(15);
constexpr Duration kStopPatience = std::chrono::seconds(100);
constexpr std::size_t kLargestAnswer = std::size_t{64} << 20U;  // It may hold thousands of daemons.

constexpr std::array<std::pair<std::string_view, State>, 9> kStateNames{{
    {"absent", State::Absent},
    {"running", State::Running},
    {"exited", State::Exited},
    {"signalled", State::Signalled},
    {"timed-out", State::TimedOut},
    {"stopped", State::Stopped},
    {"no-program", State::NoProgram},
    {"not-started", State::NotStarted},
    {"lost", State::Lost},
}};

std::string_view supervisorSource() {
  return std::ranges::find(embeddedFiles(), "programs/supervise.py", &EmbeddedFile::path)->text;
}

/// A login script may print first.
json::value parseLastLine(std::string_view output) {
  output = trimmed(output);
  json::error_code ignored;
  return json::parse(output.substr(output.rfind('\n') + 1), ignored);
}

bool isPathPart(std::string_view name) {
  return !name.empty() && name != "." && name != ".." &&
         name.find_first_of(std::string_view("/\0", 2)) == std::string_view::npos;
}

}  // namespace

void checkJob(const Job& job) {
  const auto require = [&](bool met, std::string_view problem, std::string_view name = {}) {
    if (met) return;
    throw Error(fmt::format("the job {} {}{}", printable(job.id), problem, printable(name)));
  };
  const auto plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-'; };
  require(!job.id.empty() && std::ranges::all_of(job.id, plain),
          "has an ID that is not of letters, digits and hyphens");
  require(!job.nodes.empty(), "has no nodes");
  std::set<std::string_view> seen;
  for (const std::string& node : job.nodes) {
    require(isPathPart(node) && node.find('+') == std::string::npos,
            "has a node whose name cannot be a folder's: ", node);
    require(seen.insert(node).second, "has a node twice: ", node);
  }
  for (const auto& [path, content] : job.files) {
    require(!path.empty() && std::ranges::all_of(split(path, '/'), isPathPart),
            "has a file outside its folder: ", path);
  }
}

Supervisor::Supervisor(Shell& shell, const Job& job, std::size_t rank)
    : shell_(shell),
      job_(job),
      rank_(rank),
      folder_((shell.workDirectory() / "jobs" / job.id / job.nodes[rank]).lexically_normal()) {
  if (folder_.native().starts_with('-')) folder_ = "." / folder_;  // Or Python reads an option.
}

Supervisor::Answer Supervisor::failed(State state, std::string detail) const {
  return {.run = {.node = job_.nodes[rank_], .state = state, .detail = std::move(detail)}};
}

Supervisor::Answer Supervisor::ask(const std::filesystem::path& folder, const std::string& verb,
                                   Duration patience) {
  process::Result result;
  try {
    result = shell_.run({.arguments = {"python3", "-IS", folder / "supervise.py", verb},
                         .patience = patience,
                         .maxOutputBytes = verb == "start" ? kLargestAnswer : 65536});
  } catch (const Error& error) {
    return failed(State::Unreachable, error.what());
  }
  if (exitedWith(result, Shell::kNoProgram)) {
    return failed(State::NotStarted, "the host has no python3 on its PATH, which runs every job");
  }
  if (exitedWith(result, 2)) {  // Python could not open the script.
    if (verb != "start" && result.errors.find("[Errno 2]") != std::string::npos) {
      return failed(State::Absent, "");
    }
    // No permission, or not a folder. Another error, such as one of NFS, may pass.
    for (const char* lasting : {"[Errno 2]", "[Errno 13]", "[Errno 20]"}) {
      if (result.errors.find(lasting) == std::string::npos) continue;
      return failed(State::NotStarted, describeFailure("python3", result));
    }
  }

  const json::value parsed = parseLastLine(result.output);
  const JsonView reply(parsed);
  const auto* named = std::ranges::find(kStateNames, reply["state"].view(),
                                        &decltype(kStateNames)::value_type::first);
  if (!result.succeeded() || reply["version"].integer() != kProtocolVersion ||
      named == kStateNames.end()) {
    return failed(State::Unreachable,
                  "no state came back: " + describeFailure("supervise.py " + verb, result));
  }
  Answer answer = failed(named->second, printable(reply["detail"].view(), 600));
  answer.run.code = static_cast<int>(reply["code"].integer().value_or(0));
  if (answer.run.state != State::Absent) answer.run.logPath = logPath();
  answer.waiting = reply["waiting"].boolean().value_or(false);
  answer.rendezvous.address = shell_.address();
  answer.rendezvous.port = static_cast<int>(reply["port"].integer().value_or(0));
  for (const auto& daemon : reply["daemons"].members()) {
    answer.rendezvous.daemons.emplace(daemon.key(), JsonView(daemon.value()).text());
  }
  return answer;
}

std::string Supervisor::describeJob(const Rendezvous& rendezvous) const {
  json::object environment;
  for (const auto& [name, value] : job_.environment) environment[name] = value;
  const auto daemon = rendezvous.daemons.find(job_.nodes[rank_]);
  return json::serialize(json::object{
      {"version", kProtocolVersion},
      {"id", job_.id},
      {"nodes", jsonArray(job_.nodes)},
      {"rank", rank_},
      {"style", job_.style == Job::Style::Mpi ? "mpi" : "each-node"},
      {"command", jsonArray(job_.command)},
      {"environment", environment},
      {"timeoutSeconds", std::chrono::duration<double>(job_.timeout).count()},
      {"masterAddress", rendezvous.address},
      {"masterPort", rendezvous.port},
      {"ranksPerNode", job_.ranksPerNode},
      {"mpirun", job_.mpirun},
      {"daemon", daemon == rendezvous.daemons.end() ? "" : daemon->second},
      {"container", json::object{{"image", job_.container.image},
                                 {"runtime", job_.container.runtime},
                                 {"arguments", jsonArray(job_.container.arguments)}}}});
}

void Supervisor::upload(const std::filesystem::path& folder, const Rendezvous& rendezvous) {
  std::set<std::string> folders;  // In order, so each comes after its parent.
  const auto addWithParents = [&](std::filesystem::path path) {
    for (; path.has_relative_path(); path = path.parent_path()) folders.insert(path);
  };
  addWithParents(folder / "work");
  for (const auto& file : job_.files) addWithParents((folder / "work" / file.first).parent_path());
  for (const auto& file : attached_) addWithParents((folder / "work" / file.first).parent_path());
  shell_.makeFolders({folders.begin(), folders.end()});

  shell_.writeFile(folder / "supervise.py", supervisorSource());
  for (const auto& [path, content] : job_.files) shell_.writeFile(folder / "work" / path, content);
  for (const auto& [path, local] : attached_) shell_.sendFile(folder / "work" / path, local);
  shell_.writeFile(folder / "job.json", describeJob(rendezvous));
}

Supervisor::Answer Supervisor::start(const Rendezvous& rendezvous) {
  const std::string uploaded = folder_.native() + "+" + randomHex(6);
  try {
    upload(uploaded, rendezvous);
  } catch (const Unreachable& error) {
    return failed(State::Unreachable, error.what());
  } catch (const Error& error) {
    return failed(State::NotStarted, error.what());
  }
  Answer answer = ask(uploaded, "start", kStartPatience);
  // Each call waits on the node, and the job's timeout ends the waiting.
  const auto deadline = std::chrono::steady_clock::now() + job_.timeout + kStopPatience;
  while (answer.waiting) {
    if (std::chrono::steady_clock::now() > deadline) {
      return failed(State::NotStarted, "mpirun never asked for its daemons");
    }
    answer = ask(folder_, "start", kStartPatience);
  }
  return answer;
}

NodeRun Supervisor::stop() {
  return ask(folder_, "stop", kStopPatience).run;
}

void Supervisor::remove(bool keepLog) {
  ask(folder_, keepLog ? "tidy" : "remove", kStopPatience);
}

}  // namespace rackform::node
