// Bringing up a rack's NVLink controller. NVOS shows Fabric Manager's configuration only as a file
// that an action generates, which is a write, so the topology that runs is kept in the notes.

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/digest.hpp"
#include "engine/base/text.hpp"
#include "providers/clients/nvue_actions.hpp"
#include "providers/clients/nvue_revisions.hpp"
#include "providers/nvos/steps.hpp"

namespace rackform::nvos {
namespace {

using namespace std::chrono_literals;
using ControllerState = Controller::State;

constexpr Duration kLongestClusterJob = 10min;
/// How long a controller may be unconfigured on its way to being configured.
constexpr Duration kTimeToSettle = 2min;
constexpr const char* kGeneratedNote = "nvlink.generated";  // The latest generated file's path.

std::string noteOf(const Call& call, const char* key) {
  return valueOf(call.session.notes(), key);
}

/// An empty value removes it.
void setNote(const Call& call, const char* key, const std::string& value) {
  call.session.editNotes([&](Values& notes) {
    notes[key] = value;
    if (value.empty()) notes.erase(key);
  });
}

Controller controllerOf(const Call& call) {
  return readController(call.session.api());
}

/// The token keeps what `check` put in it, and gains the job's ID on a last line.
Report beginAction(const Call& call, const std::string& path, const char* action,
                   const json::object& parameters = {}) {
  const std::string job = nvue::startAction(call.session.api(), path, action, parameters);
  return job.empty() ? Report::done() : Report::running(call.attempt.token + '\n' + job, 3s);
}

Report pollClusterJob(const Call& call) {
  const std::string& token = call.attempt.token;
  const auto job = nvue::readJob(call.session.api(), token.substr(token.rfind('\n') + 1));
  if (!job || job->state == nvue::ActionJob::State::Succeeded) return Report::done();
  if (job->state == nvue::ActionJob::State::Failed) return Report::failed(job->words);
  return call.sinceStart() < kLongestClusterJob ? Report::running(token, 5s, job->words)
                                                : Report::failed("NVOS's job did not end");
}

/// For a write whose effect does not show yet.
Report notYet(const Call& call, std::string token = {}) {
  return !call.fresh() && call.sinceStart() < 1min
             ? Report::waiting(5s, "waiting for NVOS to show it")
             : Report::ready(std::move(token));
}

Report checkEnable(const Call& call) {
  return controllerOf(call).state == ControllerState::Disabled ? notYet(call) : Report::done();
}

/// Deletes the revision, so that nothing is left pending.
Report refusedRevision(const Call& call, const std::string& revision, std::string why) {
  try {
    nvue::deleteRevision(call.session.api(), revision);
  } catch (const Error& error) {
    why += fmt::format("; its revision {} is left: {}", printable(revision, 80), error.what());
  }
  return Report::failed(std::move(why));
}

Report startEnable(const Call& call) {
  nvue::Client& api = call.session.api();
  setNote(call, kRunsControllerNote, "true");
  setNote(call, kClusterUnsavedNote, "true");
  const std::string revision = nvue::openRevision(api);
  try {
    nvue::stageInRevision(api, revision, "/cluster", json::object{{"state", "enabled"}});
    nvue::applyRevision(api, revision);
  } catch (const Unreachable&) {
    throw;
  } catch (const Error& error) {
    return refusedRevision(call, revision, error.what());
  }
  return Report::running(revision, 10s);
}

Report pollEnable(const Call& call) {
  if (controllerOf(call).state != ControllerState::Disabled) return Report::done();
  if (const auto failure = nvue::revisionFailure(call.session.api(), call.attempt.token)) {
    return refusedRevision(call, call.attempt.token, "NVOS refused the revision: " + *failure);
  }
  return call.sinceStart() < kLongestClusterJob ? Report::running(call.attempt.token, 10s)
                                                : Report::failed("NVOS did not apply the revision");
}

Report checkSaveCluster(const Call& call) {
  if (call.finished()) setNote(call, kClusterUnsavedNote, "");
  return noteOf(call, kClusterUnsavedNote).empty() ? Report::done() : Report::ready();
}

Report startSaveCluster(const Call& call) {
  nvue::saveApplied(call.session.api());
  return Report::done();
}

std::string generatedConfig(const Call& call) {
  const auto result = call.session.run({"cat", noteOf(call, kGeneratedNote)});
  if (result.succeeded()) return result.output;
  throw Error("cannot read Fabric Manager's configuration: " +
              printable(trimmed(result.errors), 200));
}

/// The edited file is named for its content, so one that is there already is the right one.
struct EditedConfig {
  explicit EditedConfig(const Call& call) {
    const std::string generated = generatedConfig(call);
    needed = topologyIn(generated) != call.argument("topology");
    content = withTopology(generated, call.argument("topology"));
    name = "rackform_fm_config_" + sha256(content).substr(0, 12);
  }

  bool needed = false;
  std::string content;
  std::string name;
};

std::optional<Report> awaitController(const Call& call) {
  const Controller controller = controllerOf(call);
  // With the right topology, as after a restart of the switch, it needs no help.
  const bool settling = controller.state == ControllerState::Unconfigured &&
                        noteOf(call, kTopologyNote) == call.argument("topology") &&
                        call.sinceFirstLook() < kTimeToSettle;
  const bool wanted =
      controller.state == ControllerState::Configured ||
      (controller.state == ControllerState::Unconfigured && call.argument("purpose") == "edit");
  if (wanted && !settling) return std::nullopt;
  if (call.sinceFirstLook() < kLongestClusterJob) {
    return Report::waiting(15s, "the controller is " + controller.text());
  }
  return Report::failed(fmt::format(
      "after {}, the NVLink controller is {}; check the topology, the other switch trays and "
      "/var/log/nmx/nmx-c/fabricmanager.log",
      formatDuration(kLongestClusterJob), controller.text()));
}

Report judgeTopology(const Call& call) {
  const std::string found = topologyIn(generatedConfig(call));
  const std::string wanted = call.argument("topology");
  const std::string purpose = call.argument("purpose");
  if (purpose == "edit" && (found == wanted || call.argument("undrained").empty() ||
                            controllerOf(call).state != ControllerState::Configured)) {
    return Report::done();
  }
  setNote(call, kTopologyNote, found.empty() ? "(none)" : found);
  if (found == wanted) return Report::done();
  const auto what = fmt::format("its topology is '{}', not '{}'", found, wanted);
  return purpose == "confirm" ? Report::failed(what) : Report::movedOn(what);
}

/// The token lists the files that were there before.
Report checkReadTopology(const Call& call) {
  if (call.fresh()) {
    if (auto wait = awaitController(call)) return std::move(*wait);
  }
  const auto before = split(call.attempt.token, '\n');
  std::string names;
  for (const auto& [name, path] : readFmConfigs(call.session.api())) {
    names += name + '\n';
    if (call.fresh() || std::ranges::count(before, name) > 0 || !path.starts_with('/')) continue;
    setNote(call, kGeneratedNote, path);
    return judgeTopology(call);
  }
  return notYet(call, std::move(names));
}

Report startReadTopology(const Call& call) {
  return beginAction(call, kFmConfigPath, "@generate");
}

Report checkSendTopology(const Call& call) {
  const EditedConfig edited(call);
  return !edited.needed || readFmConfigs(call.session.api()).contains(edited.name) ? Report::done()
                                                                                   : notYet(call);
}

Report startSendTopology(const Call& call) {
  const EditedConfig edited(call);
  const std::string path = "/tmp/" + edited.name;
  call.session.context().ssh.writeFile(call.session.shell(), path, edited.content);
  return beginAction(call, kFmConfigPath, "@fetch", {{"remote-url", "file://" + path}});
}

/// Installing twice does no harm, and the last step reads the result back.
Report checkInstallTopology(const Call& call) {
  return call.finished() || !EditedConfig(call).needed ? Report::done() : Report::ready();
}

Report startInstallTopology(const Call& call) {
  const EditedConfig edited(call);
  setNote(call, kRestartOwedNote, "true");
  return beginAction(call, fmt::format("{}/files/{}", kFmConfigPath, edited.name), "@install");
}

Report checkStop(const Call& call) {
  const ControllerState state = controllerOf(call).state;
  if (state == ControllerState::Stopped) setNote(call, kRestartOwedNote, "");
  const bool needless =
      state == ControllerState::Configured && noteOf(call, kRestartOwedNote).empty();
  return needless || state == ControllerState::Stopped ? Report::done() : notYet(call);
}

Report startStop(const Call& call) {
  return beginAction(call, kControllerPath, "@stop");
}

Report checkStart(const Call& call) {
  return controllerOf(call).state == ControllerState::Stopped ? notYet(call) : Report::done();
}

Report startStart(const Call& call) {
  return beginAction(call, kControllerPath, "@start");
}

Report checkConfigured(const Call& call) {
  return awaitController(call).value_or(Report::done());
}

}  // namespace

const Verb kEnableClusterVerb{checkEnable, startEnable, pollEnable};
const Verb kSaveClusterVerb{checkSaveCluster, startSaveCluster};
const Verb kReadTopologyVerb{checkReadTopology, startReadTopology, pollClusterJob};
const Verb kSendTopologyVerb{checkSendTopology, startSendTopology, pollClusterJob};
const Verb kInstallTopologyVerb{checkInstallTopology, startInstallTopology, pollClusterJob};
const Verb kStopControllerVerb{checkStop, startStop, pollClusterJob};
const Verb kStartControllerVerb{checkStart, startStart, pollClusterJob};
const Verb kAwaitControllerVerb{checkConfigured};

}  // namespace rackform::nvos
