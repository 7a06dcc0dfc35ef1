// From a factory or previous password to the declared one. The site holds both ends, and every
// login tries both, so no kill can lose it.

#include <algorithm>
#include <cctype>

#include "engine/base/base64.hpp"
#include "engine/base/text.hpp"
#include "providers/clients/masking.hpp"
#include "providers/clients/nvue_revisions.hpp"
#include "providers/nvos/steps.hpp"

namespace rackform::nvos {
namespace {

using namespace std::chrono_literals;

constexpr Duration kPasswordShowsWithin = 90s;

std::string declaredPassword(const Call& call) {
  return call.session.context().secrets.reveal(call.session.access().password);
}

/// The site's secrets are scrubbed as they are, and NVUE gets this one in base64.
Report refusedPassword(const Call& call, const std::string& words) {
  const std::string password = declaredPassword(call);
  std::string text = masked(words, {password, base64Of(password)});
  std::erase(text, '\r');
  std::ranges::replace(text, '\n', ' ');
  return Report::failed("NVOS did not take the declared password: " + std::string(trimmed(text)));
}

/// Nothing is typed but at a prompt for a password, where a shell would log or run it.
Report answerForcedChange(const Call& call, const ssh::Target& shell) {
  const Context& context = call.session.context();
  const std::string password = declaredPassword(call);
  if (std::ranges::any_of(password, [](unsigned char c) { return std::iscntrl(c) != 0; })) {
    return Report::failed("the declared password has a control character, which cannot be typed");
  }
  const auto terminal = context.ssh.openTerminal(shell, {.type = "xterm"});
  auto heard = terminal->expect({"new password:", "current password:", "unix password:"});
  if (heard.prompt.value_or(0) > 0) {
    terminal->sendLine(context.secrets.reveal(*shell.password));
    heard = terminal->expect({"new password:"});
  }
  if (!heard.prompt) return refusedPassword(call, "it asked for none. It said: " + heard.text);
  terminal->sendLine(password);

  heard = terminal->expect(
      {"retype new password:", "re-enter new password:", "retype password:", "new password:"});
  if (heard.prompt.value_or(3) == 3 ||
      lowercase(heard.text).find("bad password") != std::string::npos) {
    return refusedPassword(call, heard.text);
  }
  terminal->sendLine(password);

  // It is left to finish and hang up. Whatever it says, the next login is the proof.
  heard = terminal->expect({"manipulation error", "password unchanged", "failure setting password",
                            "new password:", "~$ "});
  if (heard.prompt.value_or(4) < 4) return refusedPassword(call, heard.text);
  return Report::running({}, 0s);
}

Report changeByRevision(const Call& call, nvue::Client& api) {
  try {
    const std::string revision = nvue::openRevision(api);
    nvue::stageInRevision(api, revision,
                          "/system/aaa/user/" + nvue::urlEncoded(call.session.access().username),
                          json::object{{"password", base64Of(declaredPassword(call))}});
    nvue::applyRevision(api, revision);
    return Report::running(revision, 10s);
  } catch (const Unreachable& error) {
    throw Unreachable(masked(error.what(), {base64Of(declaredPassword(call))}), error.details());
  } catch (const Error& error) {
    return refusedPassword(call, error.what());
  }
}

Report checkPassword(const Call& call) {
  if (!call.fresh()) call.session.forgetLogin();
  const Login login = call.session.login();
  if (login.credential == Credential::Declared) {
    return login.expired ? Report::failed("NVOS demands another password than the declared one")
                         : Report::done();
  }
  if (!call.fresh() && call.sinceStart() < kPasswordShowsWithin) {
    return Report::waiting(15s, "waiting for the new password to work");
  }
  return Report::ready({}, "it still has the " + credentialName(login.credential) + " password");
}

Report startPassword(const Call& call) {
  SwitchSession& session = call.session;
  const bool forced = session.login().expired;
  Unfinished::edit(session, [](Unfinished& unfinished) { unfinished.unsaved = true; });
  session.expect(Credential::Declared);
  return forced ? answerForcedChange(call, session.shell()) : changeByRevision(call, session.api());
}

Report pollPassword(const Call& call) {
  const std::string& revision = call.attempt.token;
  call.session.forgetLogin();
  if (revision.empty() || call.session.login().credential == Credential::Declared ||
      call.sinceStart() >= kPasswordShowsWithin) {
    return Report::done();
  }
  if (const auto failure = nvue::revisionFailure(call.session.api(), revision)) {
    return refusedPassword(call, *failure);
  }
  return Report::running(revision, 15s, "NVOS is applying the password");
}

/// NVOS does not show whether what is applied has been saved, and saving twice does no harm.
Report checkSave(const Call& call) {
  const bool unsaved = Unfinished::from(call.session.notes()).unsaved;
  if (!call.finished()) {
    return unsaved || !call.argument("always").empty() ? Report::ready() : Report::done();
  }
  if (unsaved) Unfinished::edit(call.session, [](Unfinished& left) { left.unsaved = false; });
  return Report::done();
}

Report startSave(const Call& call) {
  nvue::saveApplied(call.session.api());
  return Report::done();
}

}  // namespace

const Verb kPasswordVerb{checkPassword, startPassword, pollPassword};
const Verb kSaveVerb{checkSave, startSave};

}  // namespace rackform::nvos
