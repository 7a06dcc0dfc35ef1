// A host's serial console, which its BMC serves over SSH.

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>

#include "cli/commands.hpp"
#include "cli/errands.hpp"
#include "cli/raw_terminal.hpp"
#include "cli/views/output.hpp"
#include "engine/base/text.hpp"
#include "providers/clients/http.hpp"
#include "providers/clients/login_budget.hpp"
#include "providers/clients/site_secrets.hpp"
#include "providers/clients/ssh.hpp"

namespace rackform::cli {
namespace {

constexpr const char* kConsolePin = "consoleHostKey";

/// As OpenSSH's: at the start of a line, `~.` leaves and `~~` is one tilde.
class ConsoleEscape {
 public:
  /// Takes the escapes out of what was typed. False if one says to leave.
  bool filter(std::string& typed) {
    for (const char key : std::exchange(typed, {})) {
      if (std::exchange(afterTilde_, false)) {
        if (key == '.') return false;
        if (key != '~') typed += '~';
      } else if (key == '~' && atLineStart_) {
        afterTilde_ = true;
        continue;
      }
      typed += key;
      atLineStart_ = key == '\r' || key == '\n';
    }
    return true;
  }

 private:
  bool atLineStart_ = true;
  bool afterTilde_ = false;
};

std::pair<int, int> consoleSize() {
  winsize size{};
  if (::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0) return {80, 24};
  return {size.ws_col, size.ws_row};
}

/// Only the one that last let rackform in is tried, since every refusal counts toward a lockout.
const SecretRef& consolePassword(const BmcAccess& access, const Values& notes) {
  const auto worked = valueOf(notes, "credential");
  if (worked == "factory" && access.factoryPassword) return *access.factoryPassword;
  if (worked == "previous" && access.previousPassword) return *access.previousPassword;
  return access.password;
}

/// The first console pins whatever answers, so the certificate must vouch that it is the same unit.
void requireSameUnit(const Device& device, const BmcAccess& access, const Values& notes) {
  const Values pins = withPrefix(notes, Notes::kIdentity);
  const auto pinned =
      access.fingerprint.empty() ? valueOf(pins, "certificate") : access.fingerprint;
  if (pins.contains(kConsolePin) || pinned.empty() || !access.caFile.empty()) return;
  try {
    http::Client().send({.origin = device.bmc.origin(), .fingerprint = pinned},
                        {.path = "/redfish/v1", .timeout = access.timeout});
  } catch (const http::TransportError& error) {
    // A console is most wanted when Redfish is down.
    if (error.kind() != http::TransportError::Kind::PinChanged) return;
    throw Error(fmt::format("{}; if the unit was replaced, accept {}", error.what(), device.name));
  }
}

/// The account is the one that Redfish logs in to, so the two share their count of failures.
std::unique_ptr<ssh::Terminal> openConsole(ssh::Client& client, const ssh::Target& target,
                                           const std::string& password, LoginBudget budget) {
  if (budget.refusals(password) >= LoginBudget::kMostRefusals || !budget.reserve()) {
    throw Error(
        fmt::format("logins to {} have failed; so as not to lock its account, none is "
                    "tried for {}",
                    target.device, formatDuration(budget.timeUntilNextTry())));
  }
  const char* type = std::getenv("TERM");  // NOLINT(concurrency-mt-unsafe): nothing sets any.
  const auto [columns, rows] = consoleSize();
  try {
    auto terminal = client.openTerminal(target, {type == nullptr ? "vt100" : type, columns, rows});
    budget.accepted(password);
    return terminal;
  } catch (const ssh::PasswordRefused&) {
    budget.refused(password);
    throw;
  } catch (const Unreachable& error) {
    budget.refund();
    if (error.details().remedy != Remedy::Accept) throw;
    throw Error(
        fmt::format("{}; if the unit was replaced, accept {}", error.what(), target.device));
  }
}

ssh::Terminal::Ending relayConsole(ssh::Terminal& terminal) {
  const RawTerminal raw;
  ConsoleEscape escape;
  auto size = consoleSize();
  return terminal.relay(STDIN_FILENO, STDOUT_FILENO, [&](std::string& typed, bool /*inputEnded*/) {
    if (const auto now = consoleSize(); std::exchange(size, now) != now)
      terminal.resize(now.first, now.second);
    return escape.filter(typed);
  });
}

}  // namespace

int runConsole(const Options& options) {
  Workspace workspace(options);
  const Device& device = namedController(workspace);
  const BmcAccess& access = *workspace.site().machines.at(device.name).access;
  if (options.sim) throw Error("no console is simulated; this command is for real hardware");
  if (device.role == Role::PowerShelf || device.role == Role::Cooling)
    throw Error(device.name + " has no host, and so no console");
  if (device.lifecycle != Lifecycle::Active)
    throw Error(device.name + " is not active, so it is not contacted");
  if (!access.proxy.empty())
    throw Error("the BMC of " + device.name + " is behind a proxy, which a console cannot use");
  if (options.json) {
    printJson({{"name", device.name},
               {"address", device.bmc.host},
               {"port", options.port},
               {"username", access.username}});
    return kExitSuccess;
  }

  Store& store = workspace.store();
  requireSameUnit(device, access, store.notes(device.name));
  const auto secrets = openSiteSecrets();
  const SecretRef& password = consolePassword(access, store.notes(device.name));
  const auto login = std::make_shared<SshAccess>(
      SshAccess{.username = access.username, .timeout = access.timeout});
  const ssh::Target target{
      device.name, {{device.bmc.host, options.port}, login}, password, kConsolePin};
  ssh::Client client(*secrets, store);
  const ScaledClock clock;
  const auto terminal =
      openConsole(client, target, secrets->reveal(password),
                  {store, clock, device.name, access.username, access.lockoutWindow});
  printProgress(fmt::format("The console of {}. To leave, type Enter and then ~.\n", device.name));
  const bool closed = relayConsole(*terminal) == ssh::Terminal::Ending::Closed;
  printProgress(closed ? "\nThe BMC has closed the console.\n" : "\nLeft the console.\n");
  return kExitSuccess;
}

}  // namespace rackform::cli
