// The one power cycle that brings every install into effect, and the proof that it did.

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/text.hpp"
#include "providers/clients/nvue_actions.hpp"
#include "providers/nvos/steps.hpp"

namespace rackform::nvos {
namespace {

using namespace std::chrono_literals;

constexpr Duration kGoesDownWithin = 10min;
constexpr Duration kComesBackWithin = 30min;
constexpr Duration kVersionsShowWithin = 5min;

// A power cycle's token is the boot ID before it, and then a line with its job if that is known.

std::string bootBefore(const Call& call) {
  return call.attempt.token.substr(0, call.attempt.token.find('\n'));
}

/// Throws Unreachable while it is down. A new image may come up with the factory password.
bool hasRestarted(const Call& call) {
  call.session.forgetLogin();
  return call.session.login().expired || call.session.bootId() != bootBefore(call);
}

bool isCycled(const Call& call) {
  const Unfinished unfinished = Unfinished::from(call.session.notes());
  return std::ranges::all_of(withPrefix(call.step.arguments, kParts), [&](const auto& part) {
    const auto* staged = unfinished.find(part.first, part.second);
    return staged != nullptr && staged->cycled;
  });
}

Report noteCycled(const Call& call) {
  Unfinished::edit(call.session, [&](Unfinished& unfinished) {
    for (const auto& [part, sha256] : withPrefix(call.step.arguments, kParts)) {
      unfinished.staged[part].sha256 = sha256;
    }
    for (auto& [part, staged] : unfinished.staged) staged.cycled = true;
  });
  return Report::done();
}

Report checkPowerCycle(const Call& call) {
  if (call.finished()) return noteCycled(call);
  if (isCycled(call)) return Report::done("it has been power-cycled already");
  if (!call.fresh()) return Report::running(call.attempt.token, 0s);
  const Images images = readImages(call.session.api());
  if (call.versionGaps(readVersions(call.session.api(), images)).empty()) {
    return call.attempt.writes > 0 ? noteCycled(call)
                                   : Report::movedOn("it already runs these versions");
  }
  const auto image = withPrefix(call.step.arguments, kWanted);
  if (images.next != images.current &&
      (!image.contains(kImageId) || !outdatedIn({{kImageId, images.next}}, image).empty())) {
    return Report::movedOn("it would boot the image " + images.next + ", which was not planned");
  }
  return Report::ready(call.session.bootId(), "NVOS does not restart");
}

Report startPowerCycle(const Call& call) {
  const std::string job =
      nvue::startAction(call.session.api(), "/system", "@power-cycle", {{"force", true}});
  return Report::running(bootBefore(call) + '\n' + job, 30s);
}

Report pollPowerCycle(const Call& call) {
  const std::string& token = call.attempt.token;
  try {
    if (hasRestarted(call)) return Report::done();
    const auto lines = split(token, '\n');
    const bool answered = lines.size() > 1;
    const auto job =
        answered && !lines[1].empty() ? nvue::readJob(call.session.api(), lines[1]) : std::nullopt;
    // A job may end in an error merely because the system goes down under it.
    if (call.sinceStart() < kGoesDownWithin) {
      return call.keepPolling(token, job ? job->words : "waiting for NVOS to go down");
    }
    if (!answered) return Report::ready({}, "the request did not arrive");
    return Report::failed(fmt::format("NVOS has not restarted in {}{}",
                                      formatDuration(kGoesDownWithin),
                                      job ? "; it says: " + job->words : ""));
  } catch (const ssh::PasswordRefused&) {
    throw;  // To ask on would lock the account.
  } catch (const Unreachable& error) {
    if (error.details().remedy == Remedy::Accept) throw;
    if (call.sinceStart() < kComesBackWithin) return call.keepPolling(token, "waiting for NVOS");
    // The step stays open, so that a later run does not cycle it again.
    throw Unreachable(fmt::format("NVOS is not back {} after its power cycle: {}",
                                  formatDuration(call.sinceStart()), error.what()),
                      {.transient = false});
  }
}

Report checkVersions(const Call& call) {
  nvue::Client& api = call.session.api();
  const auto gaps = call.versionGaps(readVersions(api, readImages(api)));
  if (gaps.empty()) return Report::done();
  if (call.sinceFirstLook() < kVersionsShowWithin) {
    return Report::waiting(std::clamp<Duration>(call.sinceFirstLook() / 2, 10s, 1min),
                           "waiting for the new versions to show");
  }
  // The next apply installs again what did not take.
  Unfinished::edit(call.session, [](Unfinished& unfinished) {
    std::erase_if(unfinished.staged, [](const auto& part) { return part.second.cycled; });
  });
  return Report::failed("after its power cycle, " + joined(gaps, "; "));
}

}  // namespace

const Verb kPowerCycleVerb{checkPowerCycle, startPowerCycle, pollPowerCycle};
const Verb kVerifyVerb{checkVersions};

}  // namespace rackform::nvos
