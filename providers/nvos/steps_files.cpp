// Copying a bundle to where NVOS looks for it, and deleting it afterwards.

#include <fmt/format.h>

#include "engine/base/text.hpp"
#include "providers/nvos/payload.hpp"
#include "providers/nvos/steps.hpp"

namespace rackform::nvos {
namespace {

constexpr Duration kTimeToHash = std::chrono::minutes(5);

std::string complaintIn(const process::Result& result) {
  return result.errors.empty() ? "it " + result.describeEnding()
                               : printable(trimmed(result.errors), 300);
}

Payload payloadFor(const Call& call) {
  return payloadOf(bundleOf(call.session.context().site, call.step));
}

Report checkCopy(const Call& call) {
  const Part& part = call.part();
  const std::string sha256 = call.argument("sha256");
  if (Unfinished::from(call.session.notes()).find(part.name(), sha256) != nullptr) {
    return Report::done("it is already installed");
  }
  // An earlier run's copy is simply dropped: this run has its own if the site still wants it.
  if (call.step.carriedFrom) return Report::ready();
  const auto result = call.session.run({"sha256sum", part.path(sha256)}, kTimeToHash);
  if (result.succeeded() && result.output.starts_with(payloadFor(call).sha256)) {
    return Report::done(call.attempt.writes == 0 ? "a whole copy is already there" : "");
  }
  return Report::ready({},
                       result.succeeded() ? "the copy has another digest" : complaintIn(result));
}

Report startCopy(const Call& call) {
  const Part& part = call.part();
  const Payload payload = payloadFor(call);
  ssh::Client& ssh = call.session.context().ssh;
  ssh.makeFolders(call.session.shell(), {std::string(part.folder)});
  try {
    ssh.sendFile(call.session.shell(), part.path(call.argument("sha256")), payload.file,
                 payload.extent);
  } catch (const ssh::PasswordRefused&) {
    throw;
  } catch (const Unreachable& error) {
    // A copy that breaks off counts as a try, so that it is not sent for ever.
    throw Unreachable(error.what(), {.transient = error.details().transient,
                                     .mayHaveActed = true,
                                     .remedy = error.details().remedy});
  }
  return Report::done();
}

std::vector<std::string> onOurFiles(const Call& call, std::vector<std::string> command) {
  for (const auto& [part, sha256] : withPrefix(call.step.arguments, kParts)) {
    command.push_back(partNamed(part).path(sha256));
  }
  return command;
}

Report checkTidy(const Call& call) {
  const auto left = call.session.run(onOurFiles(call, {"ls"})).output;
  if (!trimmed(left).empty())
    return Report::ready({}, printable(trimmed(left)) + " is still there");
  Unfinished::edit(call.session, [&](Unfinished& unfinished) {
    for (const auto& part : withPrefix(call.step.arguments, kParts)) {
      unfinished.staged.erase(part.first);
    }
  });
  return Report::done();
}

Report startTidy(const Call& call) {
  const auto result = call.session.run(onOurFiles(call, {"rm", "-f"}));
  return result.succeeded() ? Report::done()
                            : Report::failed("cannot delete the bundles: " + complaintIn(result));
}

}  // namespace

const Verb kCopyVerb{checkCopy, startCopy};
const Verb kTidyVerb{checkTidy, startTidy};

}  // namespace rackform::nvos
