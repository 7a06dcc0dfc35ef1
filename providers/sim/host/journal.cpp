#include "providers/sim/host/journal.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "engine/base/text.hpp"
#include "providers/sim/stored.hpp"

namespace rackform::sim {
namespace {

constexpr int kJournalFormat = 1;
constexpr int kJobProtocol = 1;
constexpr std::size_t kMaxJournalBytes = std::size_t{1} << 30U;
constexpr double kLongestTimeoutSeconds = 1e10;
constexpr int kMostRanksPerNode = 1024;

}  // namespace

BOOST_DESCRIBE_STRUCT(JobSpec, (),
                      (version, id, nodes, rank, style, command, environment, timeoutSeconds,
                       ranksPerNode))
BOOST_DESCRIBE_STRUCT(PortCondition, (), (link, reach))
BOOST_DESCRIBE_STRUCT(JobPlan, (), (spec, seed, faults, ports, cliques))
BOOST_DESCRIBE_ENUM(JobEnd::Cause, Finished, Xid, PeerFailed, TimedOut, Stopped, NoProgram, Lost)
BOOST_DESCRIBE_STRUCT(JobEnd, (), (time, cause, code))
BOOST_DESCRIBE_STRUCT(JobStart, (), (time, boot))
BOOST_DESCRIBE_STRUCT(JournalEntry, (), (run, node, plan, start, end))

JobSpec parseJobSpec(std::string_view text) {
  JobSpec spec;
  try {
    fromStored(json::parse(text), spec);
  } catch (const std::exception&) {
    throw Error("job.json is malformed");
  }
  if (spec.version != kJobProtocol) throw Error("job.json is of another version");
  if (spec.command.empty() || spec.rank >= spec.nodes.size() || spec.ranksPerNode < 1 ||
      spec.ranksPerNode > kMostRanksPerNode || spec.timeoutSeconds > kLongestTimeoutSeconds) {
    throw Error("job.json has no command, or a rank, a rank count or a timeout out of range");
  }
  return spec;
}

const char* JobEnd::state() const {
  switch (cause) {
    case Cause::TimedOut:
      return "timed-out";
    case Cause::Stopped:
      return "stopped";
    case Cause::NoProgram:
      return "no-program";
    case Cause::Lost:
      return "lost";
    default:
      return "exited";
  }
}

void Journal::replay(const std::function<void(const JournalEntry&)>& apply) {
  if (!std::filesystem::exists(file_)) return;
  std::string text = readFile(file_, kMaxJournalBytes);
  text.resize(text.rfind('\n') + 1);
  std::filesystem::resize_file(file_, text.size());
  try {
    for (const auto& line : split(text, '\n')) {
      if (line.empty()) continue;
      const json::value stored = json::parse(line);
      if (JsonView(stored)["formatVersion"].integer() != kJournalFormat) throw Error("format");
      JournalEntry entry;
      fromStored(stored, entry);
      apply(entry);
    }
  } catch (const std::exception&) {
    throw Error(file_.string() + " is damaged or from another version; delete it, and the folder " +
                "hosts beside it, to have the hosts forget their jobs");
  }
}

void Journal::append(const JournalEntry& entry) {
  if (output_.number() < 0) output_ = openFile(file_, O_WRONLY | O_CREAT | O_APPEND);
  json::value stored = toStored(entry);
  stored.as_object()["formatVersion"] = kJournalFormat;
  if (entry.plan && entry.plan->ports.empty()) stored.at("plan").as_object().erase("ports");
  const std::string line = json::serialize(stored) + '\n';
  if (::write(output_.number(), line.data(), line.size()) != std::ssize(line)) {
    throw systemError("cannot write " + file_.string());
  }
}

}  // namespace rackform::sim
