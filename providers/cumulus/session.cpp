#include "providers/cumulus/session.hpp"

#include <fmt/format.h>
#include <netdb.h>

#include <array>
#include <cstdlib>
#include <memory>

#include "engine/base/text.hpp"
#include "providers/clients/credentials.hpp"

namespace rackform::cumulus {
namespace {

const std::string kRevisionNotes = "cumulus.revision.";
constexpr std::size_t kMostRefusedLogins = 4;

Duration durationIn(const std::string& text) {
  return Duration(std::strtoll(text.c_str(), nullptr, 10));
}

}  // namespace

std::optional<OwnRevision> ownRevisionOf(Notes& notes, const std::string& device) {
  Values noted = withPrefix(notes.notes(device), kRevisionNotes);
  if (noted.empty()) return std::nullopt;
  auto ports = split(noted["sessions"], ' ');
  std::erase(ports, "");
  return OwnRevision{.id = noted["id"],
                     .before = noted["before"],
                     .sessions = {ports.begin(), ports.end()},
                     .sentAt = Time(durationIn(noted["sentAt"])),
                     .rollback = durationIn(noted["rollback"]),
                     .accepted = noted["accepted"] == "true",
                     .doubt = noted["doubt"]};
}

void noteOwnRevision(Notes& notes, const std::string& device,
                     const std::optional<OwnRevision>& revision) {
  notes.editNotes(device, [&](Values& noted) {
    std::erase_if(noted, [](const auto& note) { return note.first.starts_with(kRevisionNotes); });
    if (!revision) return;
    const Values values{{"id", revision->id},
                        {"before", revision->before},
                        {"sessions", fmt::to_string(fmt::join(revision->sessions, " "))},
                        {"sentAt", std::to_string(revision->sentAt.time_since_epoch().count())},
                        {"rollback", std::to_string(revision->rollback.count())},
                        {"accepted", revision->accepted ? "true" : "false"},
                        {"doubt", revision->doubt}};
    for (const auto& [key, value] : values) noted[kRevisionNotes + key] = value;
  });
}

Session::Session(const std::string& device, const ApiIntent& intent, http::Client& http,
                 Secrets& secrets, Notes& notes, const Clock& clock)
    : device_(device),
      intent_(intent),
      secrets_(secrets),
      notes_(notes),
      api_(http, notes, device, intent.endpoint, *intent.access,
           {.name = "Cumulus Linux", .pin = "certificate"}),
      budget_(notes, clock, device, LoginBudget::Limit{"cumulus.refusals", kMostRefusedLogins},
              intent.access->lockoutWindow) {}

void Session::logIn() {
  using Admission = nvue::Client::Admission;
  const BmcAccess& access = *intent_.access;
  const auto refuse = [&](const std::string& why) {
    return refusal_.emplace(fmt::format("cannot log in as {}: {}", access.username, why),
                            Unreachable::Details{.transient = false});
  };
  const std::string password = passwordsToTry(access, secrets_, "").candidates.at(0).password;
  api_.establishTrust();
  if (!budget_.reserve()) {
    throw refuse(fmt::format("{} have failed, so no more is tried for {}",
                             counted(kMostRefusedLogins, "login"),
                             formatDuration(budget_.timeUntilNextTry())));
  }
  auto admission = Admission::Refused;
  try {
    admission = api_.logIn(password);
  } catch (const Error&) {
    budget_.refund();
    throw;
  }
  if (admission == Admission::Refused) {
    throw refuse("it refused the password; a new switch must be given it by ZTP or over SSH");
  }
  budget_.renew();
  if (admission == Admission::Forbidden) {
    throw refuse(
        "NVUE answers 403, as it does until the factory password has been changed, and "
        "to an account with no NVUE role");
  }
  loggedIn_ = true;
}

nvue::Client& Session::api() {
  if (refusal_) throw Unreachable(*refusal_);
  if (!loggedIn_) logIn();
  return api_;
}

void Session::forgetLogin() {
  budget_.reserve();
  loggedIn_ = false;
}

Identity Session::identify() {
  const json::value system = api().get("/system");
  JsonView release = JsonView(system)["version"]["product-release"];
  if (!release.exists()) release = JsonView(system)["product-release"];
  const auto dialect = dialectOf(release.view());
  if (!dialect) {
    throw Error(fmt::format("rackform knows Cumulus Linux 5, and it shows the release '{}'",
                            printable(release.view(), 40)));
  }
  const json::value platform = api().find("/platform").value_or(json::value());
  Identity seen{printable(release.view(), 40), *dialect,
                printable(JsonView(platform)["product-name"].view(), 64),
                printable(JsonView(platform)["serial-number"].view(), 64)};
  if (seen.serial.empty()) return seen;

  const std::string key = std::string(Notes::kIdentity) + "serial";
  std::string pinned = valueOf(notes_.notes(device_), key);
  if (pinned.empty()) {
    notes_.editNotes(
        device_, [&](Values& notes) { pinned = notes.emplace(key, seen.serial).first->second; });
  }
  if (pinned == seen.serial) return seen;
  throw Unreachable(fmt::format("its serial number is {}, and it was {}", seen.serial, pinned),
                    {.transient = false, .remedy = Remedy::Accept});
}

Tree Session::config(const char* revision) {
  return treeFrom(api().get(fmt::format("/?rev={}&filled=false", revision)));
}

std::set<std::string> Session::sessionsUp() {
  const json::value peers = api().find("/vrf/default/router/bgp/neighbor").value_or(json::value());
  std::set<std::string> ports;
  for (const auto& peer : JsonView(peers).members()) {
    if (lowercase(JsonView(peer.value())["state"].view()) == "established")
      ports.emplace(peer.key());
  }
  return ports;
}

std::vector<std::string> Session::addresses() const {
  std::vector<std::string> found{intent_.endpoint.host};
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  // Behind a proxy, the name is the proxy's to look up.
  if (!intent_.access->proxy.empty() ||
      ::getaddrinfo(intent_.endpoint.host.c_str(), nullptr, &wanted, &first) != 0) {
    return found;
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, ::freeaddrinfo);
  for (const addrinfo* one = first; one != nullptr; one = one->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    if (::getnameinfo(one->ai_addr, one->ai_addrlen, text.data(), text.size(), nullptr, 0,
                      NI_NUMERICHOST) == 0) {
      found.emplace_back(text.data());
    }
  }
  return found;
}

}  // namespace rackform::cumulus
