#include "providers/clients/nvue_revisions.hpp"

namespace rackform::nvue {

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

std::optional<std::string> revisionFailure(Client& api, const std::string& revision) {
  const json::value answer = api.get("/revision/" + urlEncoded(revision));
  JsonView status(answer);
  if (status[revision].exists()) status = status[revision];
  const std::string state = status["state"].text();
  if (state != "invalid" && !state.ends_with("error") && !state.ends_with("fail")) {
    return std::nullopt;
  }
  const std::string issues = issueText(status["transition"]["issue"]);
  return issues.empty() ? state : issues;
}

void saveApplied(Client& api) {
  api.patch("/revision/applied",
            json::object{{"state", "save"}, {"auto-prompt", json::object{{"ays", "ays_yes"}}}});
}

}  // namespace rackform::nvue
