// Confirms a revision once the switch has proved reachable and healthy. Any other is left to the
// switch's timed rollback, and then cleared away.

#include <fmt/format.h>

#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "providers/clients/nvue_revisions.hpp"
#include "providers/cumulus/steps.hpp"

namespace rackform::cumulus {
namespace {

using namespace std::chrono_literals;
using RevisionPhase = nvue::Revision::Phase;

constexpr const char* kConfirm = "confirm";
constexpr const char* kClear = "clear";
constexpr const char* kSecondTry = "secondTry";
constexpr Duration kSettleInterval = 10s;

/// Empty if every session to another switch is back, but for peers that are changing themselves.
std::string sessionsLost(const Call& call, const OwnRevision& own) {
  if (own.sessions.empty()) return "";
  const auto up = call.session.sessionsUp();
  std::vector<std::string> lost;
  std::vector<std::string> excused;
  bool anyUp = false;
  for (const auto& port : call.managed.own.ports) {
    if (!port.toSwitch || !own.sessions.contains(port.name)) continue;
    if (up.contains(port.name)) {
      anyUp = true;
    } else {
      (ownRevisionOf(call.notes, port.peer) ? excused : lost).push_back(port.name);
    }
  }
  if (lost.empty() && !anyUp) lost = std::move(excused);
  if (lost.empty()) return "";
  return "BGP has not come back on " + printable(joined(foldNames(lost), ","), 120);
}

Report inDoubt(const Call& call, OwnRevision own, const std::string& doubt) {
  if (std::exchange(own.doubt, doubt) != doubt) call.note(own);
  return Report::waiting(kSettleInterval, doubt + ", so its change is not confirmed");
}

/// With no revision open.
Report readBack(const Call& call) {
  if (call.step.arguments.contains(argument::kLeftover)) return Report::done();
  const Tree applied = call.session.config("applied");
  const Edit left = compare(call.managed, call.session.identify().dialect, applied).edit;
  if (left.empty()) return Report::done();
  const std::string planned = valueOf(call.step.expected, argument::kEdit);
  if (call.attempt.token == kConfirm && call.attempt.stage == Attempt::Stage::Finished) {
    return Report::failed(fmt::format(
        "it confirmed the revision, and '{}' is still not as declared",
        printable(left.set.empty() ? *left.unset.begin() : left.set.begin()->first, 200)));
  }
  if (call.step.arguments.contains(kSecondTry))
    return Report::failed("its revision was lost twice");
  // It was rolled back while no run was there to confirm it, or the switch has restarted.
  Values arguments = call.step.arguments;
  arguments[kSecondTry] = "true";
  Report again = Report::done();
  again.yields = {proposeStep(call.managed.name, arguments, planned),
                  settleStep(call.managed.name, arguments, planned)};
  again.yields.back().after = {again.yields.front().id};
  return again;
}

Report followRevision(const Call& call, const OwnRevision& own) {
  call.session.disconnect();  // An open connection may outlive the access that it came by.
  const auto revision = nvue::readRevision(call.session.api(), own.id);
  if (!revision || revision->phase == RevisionPhase::Applied) {
    call.note(std::nullopt);
    return readBack(call);
  }
  if (revision->phase == RevisionPhase::Failed ||
      (revision->phase == RevisionPhase::Draft && call.now >= own.sentAt + 30s)) {
    return Report::ready(kClear);
  }
  if (call.now > own.overBy()) {
    // By now, whatever has that ID and is under way may be someone else's.
    call.note(std::nullopt);
    return Report::failed(fmt::format("its revision {} is stuck in the state '{}'",
                                      printable(own.id, 80), revision->state));
  }
  if (revision->phase != RevisionPhase::Unconfirmed)
    return Report::waiting(kSettleInterval, "it is applying the revision");
  const std::string lost = sessionsLost(call, own);
  return lost.empty() ? Report::ready(kConfirm) : inDoubt(call, own, lost);
}

Report checkSettle(const Call& call) {
  const auto own = call.own();
  if (!own) return readBack(call);
  try {
    return followRevision(call, *own);
  } catch (const Unreachable& error) {
    if (!call.own()) throw;
    if (call.now <= own->overBy() && error.details().remedy != Remedy::Accept)
      return inDoubt(call, *own, "it stopped answering");
    return Report::ended({Outcome::Failed,
                          fmt::format("it has not answered since its change: {}", error.what()),
                          error.details().remedy});
  }
}

Report startSettle(const Call& call) {
  const auto own = call.own();
  if (!own) return Report::done();
  if (call.attempt.token == kConfirm) {
    nvue::confirmRevision(call.session.api(), own->id);
    return Report::running(kConfirm, 1s);
  }
  const auto revision = nvue::readRevision(call.session.api(), own->id);
  const std::string left = clearAway(call, *own);
  if (!revision || call.step.arguments.contains(argument::kLeftover)) return Report::done();
  if (!revision->rolledBack())
    return Report::failed(fmt::format("it refused the revision: {}; {}", revision->words, left));
  if (own->doubt.empty() || call.attempt.firstLook > own->sentAt + own->rollback)
    return Report::done();
  return Report::failed(fmt::format("{}, so it rolled the revision back; {}", own->doubt, left));
}

Report pollSettle(const Call& call) {
  const auto own = call.own();
  const auto revision = own ? nvue::readRevision(call.session.api(), own->id) : std::nullopt;
  const bool pending = revision && (revision->phase == RevisionPhase::Unconfirmed ||
                                    revision->phase == RevisionPhase::Applying);
  if (pending && call.now < call.attempt.startedAt + 30s) return Report::running(kConfirm, 5s);
  return Report::done();
}

}  // namespace

const Verb kSettleVerb{checkSettle, startSettle, pollSettle};

}  // namespace rackform::cumulus
