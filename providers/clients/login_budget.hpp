#pragma once

#include <cstddef>
#include <string>

#include "engine/contract/store.hpp"

namespace rackform {

/// Counts one account's failed logins across runs, so that rackform never locks it out.
class LoginBudget {
 public:
  /// The note that holds the count, and how many failures it allows within the window.
  struct Limit {
    std::string note;
    std::size_t mostFailures = 0;
  };

  /// A refused password is tried once more, since BMCs send stray 401s. No more than that: the last
  /// failure is left for a corrected one.
  static constexpr int kMostRefusals = 2;

  LoginBudget(Notes& notes, const Clock& clock, std::string device, Limit limit, Duration window);
  /// For an account of a BMC.
  LoginBudget(Notes& notes, const Clock& clock, std::string device, const std::string& username,
              Duration window);

  /// How often this password has been refused within the window.
  int refusals(const std::string& password) const;

  /// Counts a login as failed before it is tried, so that a kill cannot lose one. Returns false if
  /// the budget is spent.
  bool reserve();
  /// The reserved login did not fail after all.
  void refund();
  /// Also clears its name: what refusals it has had were stray ones.
  void accepted(const std::string& password);
  void refused(const std::string& password);

  /// The account has a new password, so past refusals say nothing of which one works.
  void forgetRefusals();
  /// For a device whose own count starts afresh with each login that succeeds.
  void renew();

  /// Until the oldest failure leaves the window.
  Duration timeUntilNextTry() const;

 private:
  std::string tagOf(const std::string& password) const;

  Notes& notes_;
  const Clock& clock_;
  std::string device_;
  std::string key_;
  std::size_t mostFailures_;
  Duration window_;
  Time reserved_;
};

}  // namespace rackform
