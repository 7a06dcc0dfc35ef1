#include "providers/nvos/switch_state.hpp"

#include <algorithm>

#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "engine/domain/versions.hpp"
#include "providers/nvos/parts.hpp"

namespace rackform::nvos {
namespace {

constexpr const char* kStagedNote = "nvos.staged.";
constexpr const char* kUnsavedNote = "nvos.unsaved";
constexpr const char* kInstallingNote = "nvos.installing-since";
constexpr std::string_view kCycledMark = " cycled";

std::string buildIn(JsonView partition) {
  return imageVersion(partition["build-id"].exists() ? partition["build-id"].view()
                                                     : partition.view());
}

ClusterState readCluster(SwitchSession& session) {
  const Values notes = session.notes();
  ClusterState cluster{readController(session.api()), valueOf(notes, kTopologyNote),
                       notes.contains(kClusterUnsavedNote), notes.contains(kRestartOwedNote)};
  const std::string runs = cluster.controller.state == Controller::State::Disabled ? "" : "true";
  if (runs != valueOf(notes, kRunsControllerNote)) {
    session.editNotes([&](Values& edited) { edited[kRunsControllerNote] = runs; });
  }
  return cluster;
}

}  // namespace

std::string imageVersion(std::string_view buildId) {
  constexpr std::string_view kPrefix = "nvos-";
  if (buildId.starts_with(kPrefix)) buildId.remove_prefix(kPrefix.size());
  return printable(trimmed(buildId), 100);
}

/// "current" and "next" name a partition, by its number or its name, or else a build.
Images imagesFrom(JsonView answer) {
  const std::string first = buildIn(answer["partition1"]);
  const std::string second = buildIn(answer["partition2"]);
  const auto resolved = [&](JsonView choice) {
    const std::string name = choice.integer() ? std::to_string(*choice.integer()) : choice.text();
    if (name == "1" || name == "partition1") return std::string(first);
    if (name == "2" || name == "partition2") return std::string(second);
    return imageVersion(name);
  };
  Images images{resolved(answer["current"]), resolved(answer["next"])};
  if (images.current.empty()) throw Unreachable("NVOS does not say which image it runs", {});
  if (images.next.empty()) images.next = images.current;
  images.spare = images.current == first ? second : first;
  return images;
}

Images readImages(nvue::Client& api) {
  return imagesFrom(api.get("/system/image"));
}

Values readVersions(nvue::Client& api, const Images& images) {
  Values versions;
  const json::value components = api.get("/platform/firmware");
  for (const auto& component : JsonView(components).members()) {
    const auto version = trimmed(JsonView(component.value())["actual-firmware"].view());
    if (version.empty() || version == "N/A") continue;
    versions[printable(component.key(), 100)] = printable(version, 100);
  }
  versions[kImageId] = images.current;
  return versions;
}

Unfinished Unfinished::from(const Values& notes) {
  Unfinished unfinished{.unsaved = notes.contains(kUnsavedNote)};
  for (const auto& [part, note] : withPrefix(notes, kStagedNote)) {
    unfinished.staged[part] = {note.substr(0, note.find(' ')), note.ends_with(kCycledMark)};
  }
  if (notes.contains(kInstallingNote)) {
    unfinished.installingSince = Time(Duration(std::stoll(notes.at(kInstallingNote))));
  }
  return unfinished;
}

void Unfinished::edit(SwitchSession& session, const std::function<void(Unfinished&)>& change) {
  session.editNotes([&](Values& notes) {
    Unfinished unfinished = from(notes);
    change(unfinished);
    std::erase_if(notes, [](const auto& note) {
      const std::string& key = note.first;
      return key.starts_with(kStagedNote) || key == kUnsavedNote || key == kInstallingNote;
    });
    for (const auto& [part, one] : unfinished.staged) {
      notes[kStagedNote + part] = one.sha256 + std::string(one.cycled ? kCycledMark : "");
    }
    if (unfinished.unsaved) notes[kUnsavedNote] = "true";
    if (const auto since = unfinished.installingSince) {
      notes[kInstallingNote] = std::to_string(since->time_since_epoch().count());
    }
  });
}

const Unfinished::Staged* Unfinished::find(const std::string& part,
                                           const std::string& sha256) const {
  const auto found = staged.find(part);
  return found != staged.end() && found->second.sha256 == sha256 ? &found->second : nullptr;
}

Observation observeSwitch(SwitchSession& session) {
  SwitchState state{.login = session.login(), .unfinished = Unfinished::from(session.notes())};
  Observation observation;
  if (!state.login.expired) {
    state.images = readImages(session.api());
    observation.facts.firmware = readVersions(session.api(), state.images);
    if (nvlinkDomainOf(session.context().site, session.device().rack) != nullptr) {
      state.cluster = readCluster(session);
    }
  } else if (state.login.credential == Credential::Declared) {
    throw Unreachable(
        "NVOS demands a new password: declare one, and give this one as previousPassword or "
        "factoryPassword",
        {.transient = false});
  } else {
    observation.state = Observation::State::NotYetObservable;
    observation.reason = "NVOS shows nothing until its password is changed";
  }
  observation.detail = std::move(state);
  return observation;
}

Values outdatedIn(const Values& running, const Values& wanted) {
  const auto literal = [](const std::string& glob) {
    return std::ranges::count_if(glob, [](char c) { return c != '*' && c != '?'; });
  };
  Values outdated;
  for (const auto& [id, version] : running) {
    const Values::value_type* best = nullptr;
    for (const auto& entry : wanted) {
      if (!globMatches(entry.first, id)) continue;
      if (best == nullptr || literal(entry.first) > literal(best->first)) best = &entry;
    }
    if (best == nullptr) continue;
    const std::string to = id == kImageId ? imageVersion(best->second) : best->second;
    if (!sameVersion(to, version)) outdated[id] = to;
  }
  return outdated;
}

std::vector<std::string> globsMissingFrom(const Values& running, const Values& wanted) {
  std::vector<std::string> missing;
  for (const auto& entry : wanted) {
    const auto matches = [&](const auto& item) { return globMatches(entry.first, item.first); };
    if (std::ranges::none_of(running, matches)) missing.push_back(entry.first);
  }
  return missing;
}

}  // namespace rackform::nvos
