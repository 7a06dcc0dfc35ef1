// Serves boots between applies, so that a stateless node comes back after a crash.

#include <fmt/format.h>

#include <mutex>
#include <optional>

#include "cli/commands.hpp"
#include "cli/signals.hpp"
#include "cli/simulation.hpp"
#include "cli/views/output.hpp"
#include "cli/workspace.hpp"
#include "engine/base/text.hpp"
#include "providers/boot/serving.hpp"
#include "providers/clients/site_secrets.hpp"

namespace rackform::cli {

int runServe(const Options& options) {
  Workspace workspace(options);
  const Environment& environment = workspace.connect();
  std::mutex printing;
  const auto tell = [&](const std::string& device, const std::string& what) {
    const std::scoped_lock lock(printing);
    const auto time = formatTime(environment.clock.now());
    if (options.json) {
      printJsonLine({{"time", time}, {"device", device}, {"event", what}});
    } else {
      printResult(fmt::format("{}  {}{}{}\n", time, device, device.empty() ? "" : ": ", what));
    }
  };
  const auto secrets = options.sim ? standInSecrets() : openSiteSecrets();
  const auto serving =
      boot::serve(environment.site, *secrets, environment.store, environment.clock, tell);
  const std::string url = environment.site.network.bootServer->url();
  for (std::optional<bool> held; environment.interrupts == 0;
       environment.clock.idleUntil(Time::max(), std::chrono::milliseconds(100))) {
    const bool holds = serving->holdsPort();
    if (held == holds) continue;
    held = holds;
    tell("",
         holds ? fmt::format("serving the boots of {} at {}", workspace.title(), url)
               : fmt::format("another rackform serves {}; this one takes over when it ends", url));
  }
  return kExitSuccess;
}

}  // namespace rackform::cli
