#include "providers/clients/nvue_revisions.hpp"

#include <set>

#include "engine/base/text.hpp"

namespace rackform::nvue {
namespace {

/// A state that is not known here is taken for a draft, so that it holds nothing up for ever.
Revision::Phase phaseOfState(const std::string& state) {
  using enum Revision::Phase;
  static const std::set<std::string> kApplied{
      "applied", "applied_and_saved", "auto_save", "save",
      "saving",  "auto_saving",       "saved",     "inactive"};
  static const std::set<std::string> kApplying{
      "apply",    "checking",    "checked",     "verifying",      "verified",
      "readying", "ready",       "ays",         "ays_yes",        "reloading",
      "reloaded", "confirm_yes", "ignore_fail", "ignore_fail_yes"};
  if (state == "confirm") return Unconfirmed;
  if (kApplied.contains(state)) return Applied;
  if (kApplying.contains(state)) return Applying;
  const bool failed = state == "invalid" || state.ends_with("error") || state.ends_with("fail") ||
                      state.ends_with("_no");
  return failed ? Failed : Draft;
}

}  // namespace

Revision revisionFrom(const std::string& id, JsonView status) {
  if (status[id].exists()) status = status[id];
  const std::string state = printable(status["state"].view(), 40);
  const std::string issues = issueText(status["transition"]["issue"]);
  return {id, phaseOfState(state), state, issues.empty() ? state : issues};
}

std::optional<Revision> readRevision(Client& api, const std::string& revision) {
  const auto answer = api.find("/revision/" + urlEncoded(revision));
  if (!answer) return std::nullopt;
  return revisionFrom(revision, *answer);
}

std::vector<Revision> listRevisions(Client& api) {
  const json::value answer = api.get("/revision");
  std::vector<Revision> revisions;
  for (const auto& member : JsonView(answer).members())
    revisions.push_back(revisionFrom(member.key(), member.value()));
  return revisions;
}

std::string openRevision(Client& api) {
  const json::value answer = api.post("/revision");
  const json::object& revisions = JsonView(answer).members();
  if (revisions.size() != 1)
    throw Error(api.systemName() + " did not name the revision that it opened");
  return revisions.begin()->key();
}

void stageInRevision(Client& api, const std::string& revision, const std::string& path,
                     const json::value& change) {
  api.patch(path + "?rev=" + urlEncoded(revision), change);
}

void applyRevision(Client& api, const std::string& revision) {
  api.patch("/revision/" + urlEncoded(revision),
            json::object{{"state", "apply"}, {"auto-prompt", json::object{{"ays", "ays_yes"}}}});
}

void applyWithRollback(Client& api, const std::string& revision, Duration time) {
  // No answer is given ahead to `confirm`, which would defeat the rollback.
  const json::object answers{{"ays", "ays_yes"}, {"ignore_fail", "ignore_fail_no"}};
  json::object controls;
  controls["confirm"] = std::chrono::ceil<std::chrono::seconds>(time).count();
  api.patch(
      "/revision/" + urlEncoded(revision),
      json::object{{"state", "apply"}, {"state-controls", controls}, {"auto-prompt", answers}});
}

void confirmRevision(Client& api, const std::string& revision) {
  api.patch(
      "/revision/" + urlEncoded(revision),
      json::object{{"state", "confirm_yes"}, {"auto-prompt", json::object{{"ays", "ays_yes"}}}});
}

void deleteRevision(Client& api, const std::string& revision) {
  api.remove("/revision/" + urlEncoded(revision));
}

std::optional<std::string> revisionFailure(Client& api, const std::string& revision) {
  const json::value answer = api.get("/revision/" + urlEncoded(revision));
  Revision seen = revisionFrom(revision, answer);
  if (seen.phase != Revision::Phase::Failed) return std::nullopt;
  return std::move(seen.words);
}

void saveApplied(Client& api) {
  api.patch("/revision/applied",
            json::object{{"state", "save"}, {"auto-prompt", json::object{{"ays", "ays_yes"}}}});
}

}  // namespace rackform::nvue
