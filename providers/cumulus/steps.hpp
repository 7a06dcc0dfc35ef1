#pragma once

// The steps of diffSwitch(). What one must know of the step before it is in OwnRevision.

#include "engine/contract/provider.hpp"
#include "providers/cumulus/diff_switch.hpp"

namespace rackform::cumulus {

struct Call {
  const ManagedSwitch& managed;
  Session& session;
  Notes& notes;
  Time now;
  const Step& step;
  const Attempt& attempt;

  std::optional<OwnRevision> own() const { return ownRevisionOf(notes, managed.name); }
  void note(const std::optional<OwnRevision>& revision) const {
    noteOwnRevision(notes, managed.name, revision);
  }
};

struct Verb {
  Report (*check)(const Call&);
  Report (*start)(const Call&);
  Report (*poll)(const Call&);
};

extern const Verb kProposeVerb;
extern const Verb kSettleVerb;
extern const Verb kSaveVerb;

/// Deletes rackform's own revision, which is not in effect, and forgets it. Returns, to follow a
/// failure's cause, how that leaves the switch.
std::string clearAway(const Call& call, const OwnRevision& own);

}  // namespace rackform::cumulus
