// Stages a revision and applies it under the switch's timed rollback; and saves a confirmed one.

#include <fmt/format.h>

#include "engine/base/text.hpp"
#include "providers/clients/nvue_revisions.hpp"
#include "providers/cumulus/steps.hpp"

namespace rackform::cumulus {
namespace {

using namespace std::chrono_literals;

/// The switch just before a write.
struct Look {
  Tree applied;
  Edit edit;
  std::optional<Report> instead;  // Of the write.
};

std::optional<Report> waitForOthers(const Call& call) {
  const std::string foreign = foreignRevisionOn(call.session);
  if (foreign.empty()) return std::nullopt;
  if (call.now < call.attempt.firstLook + 2min) return Report::waiting(20s, foreign);
  return Report::ended({Outcome::Blocked, foreign, Remedy::Apply});
}

Look lookBeforeProposing(const Call& call) {
  const Dialect dialect = call.session.identify().dialect;
  Look look{.applied = call.session.config("applied")};
  const SwitchState state =
      stateFrom(call.managed, dialect, look.applied, call.session.addresses(), look.edit);
  if (look.edit.empty()) {
    look.instead = Report::done();
  } else if (!state.obstacle.empty()) {
    look.instead = Report::ended({Outcome::Blocked, state.obstacle, Remedy::Explain});
  } else if (state.editDigest != valueOf(call.step.expected, argument::kEdit) ||
             (!state.idle && !call.step.arguments.contains(argument::kInUse))) {
    look.instead = Report::movedOn("its configuration has changed since the plan");
  } else {
    look.instead = waitForOthers(call);
  }
  return look;
}

Report checkPropose(const Call& call) {
  if (const auto own = call.own()) {
    // What becomes of it is the next step's to find out, even if the switch has gone silent.
    if (own->accepted) return Report::done();
    const auto revision = nvue::readRevision(call.session.api(), own->id);
    if (revision && revision->phase != nvue::Revision::Phase::Draft) return Report::done();
  }
  return lookBeforeProposing(call).instead.value_or(Report::ready());
}

Report startPropose(const Call& call) {
  if (const auto draft = call.own()) clearAway(call, *draft);
  const Look look = lookBeforeProposing(call);
  if (look.instead)
    return look.instead->state == Report::State::Waiting ? Report::ready() : *look.instead;
  nvue::Client& api = call.session.api();
  OwnRevision own{.before = digestOf(look.applied),
                  .sessions = call.session.sessionsUp(),
                  .sentAt = call.now,
                  .rollback = call.managed.fabric.rollback};
  own.id = nvue::openRevision(api);
  call.note(own);
  try {
    // One request must not both unset and set a thing.
    if (!look.edit.unset.empty()) nvue::stageInRevision(api, own.id, "/", nullsAt(look.edit.unset));
    if (!look.edit.set.empty()) nvue::stageInRevision(api, own.id, "/", jsonOf(look.edit.set));
    nvue::applyWithRollback(api, own.id, own.rollback);
  } catch (const Unreachable&) {
    throw;
  } catch (const Error& error) {
    return Report::failed(fmt::format("{}; {}", error.what(), clearAway(call, own)));
  }
  own.accepted = true;
  call.note(own);
  return Report::done();
}

Report checkSave(const Call& call) {
  const Dialect dialect = call.session.identify().dialect;
  if (compare(call.managed, dialect, call.session.config("startup")).edit.empty())
    return Report::done();
  if (!compare(call.managed, dialect, call.session.config("applied")).edit.empty())
    return Report::movedOn("its configuration has changed again, so it was not saved");
  if (call.attempt.stage == Attempt::Stage::Finished && call.now < call.attempt.startedAt + 1min)
    return Report::waiting(10s, "it is saving");
  // Saving would make someone else's unconfirmed change last.
  return waitForOthers(call).value_or(Report::ready({}, "a restart would lose its configuration"));
}

Report startSave(const Call& call) {
  nvue::saveApplied(call.session.api());
  return Report::done();
}

}  // namespace

std::string clearAway(const Call& call, const OwnRevision& own) {
  std::string left = "nothing is pending";
  try {
    nvue::deleteRevision(call.session.api(), own.id);
  } catch (const Unreachable&) {
    throw;
  } catch (const Error& error) {
    left = fmt::format("its revision {} is left: {}", printable(own.id, 80), error.what());
  }
  const bool same = digestOf(call.session.config("applied")) == own.before;
  call.note(std::nullopt);
  return fmt::format("its configuration is {}as it was, and {}", same ? "" : "NOT ", left);
}

const Verb kProposeVerb{checkPropose, startPropose, nullptr};
const Verb kSaveVerb{checkSave, startSave, nullptr};

}  // namespace rackform::cumulus
