#include "providers/cumulus/switch_state.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "providers/clients/nvue_revisions.hpp"
#include "providers/cumulus/access_guard.hpp"

namespace rackform::cumulus {
namespace {

constexpr std::size_t kMostFields = 24;

std::string foldedPorts(std::vector<std::string> ports) {
  return printable(joined(foldNames(std::move(ports)), ","), 120);
}

/// Whether it takes away what the cables, or the neighbours' sessions, were laid out for.
bool changesDesign(const Edit& edit, const Tree& applied) {
  const auto replaces = [&](const std::string& path) {
    return has(applied, path) &&
           (path.find(" breakout") != std::string::npos || path.ends_with(" autonomous-system") ||
            path.ends_with(" router-id"));
  };
  return std::ranges::any_of(edit.unset, replaces) ||
         std::ranges::any_of(edit.set, [&](const auto& one) { return replaces(one.first); });
}

/// Ports that change alike share a field.
std::vector<FieldChange> fieldsOf(const Edit& edit, const Tree& applied) {
  constexpr const char* kPort = "*";
  std::map<std::tuple<std::string, std::string, std::string>, std::vector<std::string>> alike;
  const auto add = [&](const std::string& path, const std::string& to) {
    const std::string value = leafAt(applied, path);
    auto words = split(path, ' ');
    const auto port = std::ranges::find_if(words, [](auto& one) { return one.starts_with("swp"); });
    const std::string name = port == words.end() ? "" : std::exchange(*port, kPort);
    const char* bare = has(applied, path) ? "set" : "unset";
    alike[{joined(words, "."), value.empty() ? bare : value, to}].push_back(name);
  };
  for (const auto& path : edit.unset) add(path, "unset");
  for (const auto& [path, value] : edit.set) add(path, value.empty() ? "set" : value);

  std::vector<FieldChange> fields;
  for (const auto& [change, ports] : alike) {
    if (fields.size() == kMostFields) {
      fields.push_back({"config", "other", counted(alike.size() - kMostFields, "more change")});
      break;
    }
    auto [field, from, to] = change;
    if (!ports.front().empty()) field.replace(field.find(kPort), 1, foldedPorts(ports));
    fields.push_back({printable(field, 200), printable(from, 100), to});
  }
  return fields;
}

/// The addresses of two switches may have been given the wrong way round.
std::string mistakenIdentity(const ManagedSwitch& managed, const Tree& applied) {
  const std::string shown = leafAt(applied, "system hostname");
  if (shown == managed.name || !managed.fabric.switches.contains(shown)) return "";
  return fmt::format(
      "the switch at its address calls itself {}; correct the address, or the "
      "switch's host name",
      shown);
}

void noteSessionsDown(const ManagedSwitch& managed, Session& session, SwitchState& state) {
  const auto up = session.sessionsUp();
  std::vector<std::string> down;
  for (const auto& port : managed.own.ports) {
    if (port.toSwitch && port.expected && !up.contains(port.name)) down.push_back(port.name);
  }
  if (!down.empty()) state.notices.push_back("BGP is down on " + foldedPorts(down));
}

}  // namespace

SwitchState stateFrom(const ManagedSwitch& managed, Dialect dialect, const Tree& applied,
                      const std::vector<std::string>& reachedAt, Edit& edit) {
  auto [needed, leftIn] = compare(managed, dialect, applied);
  edit = std::move(needed);
  SwitchState state{.idle = isIdle(applied)};
  for (const auto& [network, ports] : leftIn) {
    state.notices.push_back(fmt::format("{} {} in {}, which the site does not declare",
                                        foldedPorts(ports), ports.size() == 1 ? "stays" : "stay",
                                        printable(network, 40)));
  }
  if (edit.empty()) return state;
  state.editDigest = digestOf(edit, applied);
  if (!state.idle) state.fields = fieldsOf(edit, applied);
  if (!state.idle && changesDesign(edit, applied)) {
    state.notices.emplace_back(
        "this is a new design, with other breakouts, loopbacks or AS numbers: links will go down, "
        "and some may need recabling; compare the cut sheets first");
  }
  for (auto trouble : {mistakenIdentity(managed, applied), limitPassed(managed, dialect),
                       threatToAccess(edit, applied, dialect, reachedAt)}) {
    if (state.obstacle.empty()) state.obstacle = std::move(trouble);
  }
  return state;
}

std::string foreignRevisionOn(Session& session) {
  using enum nvue::Revision::Phase;
  for (const auto& revision : nvue::listRevisions(session.api())) {
    if (revision.phase != Applying && revision.phase != Unconfirmed) continue;
    return fmt::format("someone else's revision {} is in the state '{}'; they must end it first",
                       printable(revision.id, 80), revision.state);
  }
  return "";
}

SwitchState readState(const ManagedSwitch& managed, Dialect dialect, Session& session) {
  Edit edit;
  SwitchState state =
      stateFrom(managed, dialect, session.config("applied"), session.addresses(), edit);
  if (edit.empty()) {
    state.unsaved = !compare(managed, dialect, session.config("startup")).edit.empty();
    noteSessionsDown(managed, session, state);
  }
  if ((state.unsaved || !edit.empty()) && state.obstacle.empty())
    state.obstacle = foreignRevisionOn(session);
  return state;
}

}  // namespace rackform::cumulus
