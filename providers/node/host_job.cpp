#include "providers/node/host_job.hpp"

#include <algorithm>
#include <deque>

#include "engine/base/digest.hpp"
#include "engine/base/embedded.hpp"
#include "engine/base/json.hpp"
#include "engine/base/text.hpp"

namespace rackform::node {
namespace {

constexpr int kActionsVersion = 1;
constexpr const char* kStagedImage = "files/image.bin";

json::object describeAction(const Action& action, const std::string& staged) {
  const auto& file = action.file;
  switch (action.kind) {
    case Action::Kind::Write:
      return {{"do", "write"},     {"path", file.path},   {"from", staged},
              {"mode", file.mode}, {"owner", file.owner}, {"keep", action.optional}};
    case Action::Kind::Delete:
      return {{"do", "delete"}, {"path", file.path}};
    case Action::Kind::Fstab:
      return {{"do", "fstab"}, {"path", file.path}, {"line", file.content}};
    case Action::Kind::Run:
      return {{"do", "run"}, {"command", jsonArray(action.command)}, {"mayFail", action.optional}};
    case Action::Kind::Burn:
      break;
  }
  json::object adapters;
  for (const auto& [address, version] : action.adapters) adapters[address] = version;
  return {{"do", "burn"},
          {"flint", action.command.at(0)},
          {"from", kStagedImage},
          {"adapters", adapters}};
}

}  // namespace

std::string HostJob::newId() {
  return "settings-" + randomHex(6);
}

HostJob::HostJob(const ManagedNode& node, Shell& shell, const std::string& id)
    : shell_(shell),
      job_{.id = id,
           .nodes = {node.device.name},
           .command = node.asRoot({"python3", "-IS", "configure.py"}),
           .timeout = kLongest} {
  checkJob(job_);
}

NodeRun HostJob::start(const Work& work, Secrets& secrets, const std::filesystem::path& image) {
  Job job = job_;
  Supervisor supervisor(shell_, job, 0);
  std::deque<std::string> contents;  // The job has only views of them.
  json::array actions;
  for (const Action& action : work.actions) {
    const std::string staged = "files/" + std::to_string(actions.size());
    if (action.kind == Action::Kind::Write) {
      job.files[staged] = contents.emplace_back(contentOf(action.file, secrets));
    }
    if (action.kind == Action::Kind::Burn) supervisor.attach(kStagedImage, image);
    actions.push_back(describeAction(action, staged));
  }
  job.files["actions.json"] = contents.emplace_back(
      json::serialize(json::object{{"version", kActionsVersion}, {"actions", actions}}));
  job.files["configure.py"] =
      std::ranges::find(embeddedFiles(), "programs/configure.py", &EmbeddedFile::path)->text;
  return supervisor.start({}).run;
}

NodeRun HostJob::status() {
  return Supervisor(shell_, job_, 0).status();
}

std::string HostJob::whyItFailed(const NodeRun& run) {
  if (run.state == NodeRun::State::TimedOut) {
    return "it did not end in " + formatDuration(kLongest) + "; see " + run.logPath +
           " on the host";
  }
  if (!run.detail.empty()) return run.detail;
  constexpr std::size_t kTailBytes = 4000;
  constexpr std::size_t kQuotedLines = 5;
  std::string tail;
  try {
    shell_.readFile(run.logPath, [&](std::string_view piece) {
      tail += piece;
      if (tail.size() > kTailBytes) tail.erase(0, tail.size() - kTailBytes);
    });
  } catch (const Error& error) {
    tail = error.what();
  }
  std::vector<std::string> lines;
  for (const auto& line : split(tail, '\n')) {
    if (!trimmed(line).empty()) lines.push_back(printable(trimmed(line), 200));
  }
  std::string cause = "it ended with no word";
  if (!lines.empty()) {
    cause = lines.back();
    lines.pop_back();
  }
  // apt and flint mark their errors.
  const auto isError = [](const auto& line) {
    return line.starts_with("E: ") || line.starts_with("-E-");
  };
  const bool marked = std::ranges::any_of(lines, isError);
  if (marked) std::erase_if(lines, [&](const auto& line) { return !isError(line); });
  const std::size_t quoted = std::min(lines.size(), marked ? kQuotedLines : 2);
  lines.erase(lines.begin(), lines.end() - static_cast<std::ptrdiff_t>(quoted));
  const bool ofProgram = cause.find(" code ") != std::string::npos || marked;
  return cause + (ofProgram && !lines.empty() ? ": " + joined(lines, " ") : "") + " (see " +
         run.logPath + " on the host)";
}

}  // namespace rackform::node
