#include "providers/clients/login_budget.hpp"

#include <algorithm>
#include <charconv>
#include <functional>
#include <vector>

#include "engine/base/digest.hpp"
#include "engine/base/text.hpp"

namespace rackform {
namespace {

constexpr std::size_t kMostBmcFailures = 3;

/// Stored as "<milliseconds>:<tag>". The tag is empty while it is not known what was refused. A
/// bare time is read too, and matches no password.
struct FailedLogin {
  Time time;
  std::string tag;
};

using FailedLogins = std::vector<FailedLogin>;

FailedLogins recentFailures(const Values& notes, const std::string& key, Time since) {
  FailedLogins failures;
  const auto found = notes.find(key);
  if (found == notes.end()) return failures;
  for (const auto& entry : split(found->second, ',')) {
    std::int64_t milliseconds = 0;
    std::from_chars(entry.data(), entry.data() + entry.size(), milliseconds);
    const Time time{Duration(milliseconds)};
    if (time > since) failures.push_back({time, entry.substr(entry.find(':') + 1)});
  }
  return failures;
}

void editFailures(Notes& store, const std::string& device, const std::string& key, Time since,
                  const std::function<void(FailedLogins&)>& edit) {
  store.editNotes(device, [&](Values& notes) {
    auto failures = recentFailures(notes, key, since);
    edit(failures);
    std::vector<std::string> entries;
    for (const auto& [time, tag] : failures) {
      entries.push_back(std::to_string(time.time_since_epoch().count()) + ":" + tag);
    }
    notes[key] = joined(entries, ",");
    if (entries.empty()) notes.erase(key);
  });
}

FailedLogins::iterator findReservation(FailedLogins& failures, Time time) {
  return std::ranges::find_if(
      failures, [&](const FailedLogin& one) { return one.time == time && one.tag.empty(); });
}

}  // namespace

LoginBudget::LoginBudget(Notes& notes, const Clock& clock, std::string device, Limit limit,
                         Duration window)
    : notes_(notes),
      clock_(clock),
      device_(std::move(device)),
      key_(std::move(limit.note)),
      mostFailures_(limit.mostFailures),
      window_(window) {}

LoginBudget::LoginBudget(Notes& notes, const Clock& clock, std::string device,
                         const std::string& username, Duration window)
    : LoginBudget(
          notes, clock, std::move(device),
          Limit{std::string(Notes::kLasting) + "failed-logins." + username, kMostBmcFailures},
          window) {}

/// Twelve bits of a salted hash: enough to tell a corrected password from the refused one, and far
/// too few to recover either. One salt serves the site, so its devices do not add up to more.
std::string LoginBudget::tagOf(const std::string& password) const {
  constexpr std::size_t kHexDigits = 3;
  std::string salt;
  notes_.editNotes("", [&](Values& site) {
    salt = site.try_emplace("login-salt", randomHex(16)).first->second;
  });
  return sha256(salt + password).substr(0, kHexDigits);
}

int LoginBudget::refusals(const std::string& password) const {
  const auto failures = recentFailures(notes_.notes(device_), key_, clock_.now() - window_);
  if (failures.empty()) return 0;
  return static_cast<int>(std::ranges::count(failures, tagOf(password), &FailedLogin::tag));
}

bool LoginBudget::reserve() {
  reserved_ = clock_.now();
  bool granted = false;
  editFailures(notes_, device_, key_, reserved_ - window_, [&](FailedLogins& failures) {
    granted = failures.size() < mostFailures_;
    if (granted) failures.push_back({reserved_, {}});
  });
  return granted;
}

void LoginBudget::refund() {
  editFailures(notes_, device_, key_, reserved_ - window_, [&](FailedLogins& failures) {
    if (const auto ours = findReservation(failures, reserved_); ours != failures.end()) {
      failures.erase(ours);
    }
  });
}

void LoginBudget::accepted(const std::string& password) {
  refund();
  if (refusals(password) == 0) return;
  const auto tag = tagOf(password);
  editFailures(notes_, device_, key_, clock_.now() - window_, [&](FailedLogins& failures) {
    for (auto& failure : failures) {
      if (failure.tag == tag) failure.tag = "-";
    }
  });
}

void LoginBudget::refused(const std::string& password) {
  const auto tag = tagOf(password);
  editFailures(notes_, device_, key_, reserved_ - window_, [&](FailedLogins& failures) {
    if (const auto ours = findReservation(failures, reserved_); ours != failures.end()) {
      *ours = {clock_.now(), tag};
    }
  });
}

void LoginBudget::forgetRefusals() {
  editFailures(notes_, device_, key_, clock_.now() - window_, [](FailedLogins& failures) {
    for (auto& failure : failures) failure.tag = "-";
  });
}

void LoginBudget::renew() {
  notes_.editNotes(device_, [&](Values& notes) { notes.erase(key_); });
}

Duration LoginBudget::timeUntilNextTry() const {
  const Time since = clock_.now() - window_;
  const auto failures = recentFailures(notes_.notes(device_), key_, since);
  if (failures.empty()) return {};
  return std::ranges::min(failures, {}, &FailedLogin::time).time - since;
}

}  // namespace rackform
