#include "providers/clients/login_budget.hpp"

#include <doctest/doctest.h>

using namespace rackform;
using namespace std::chrono_literals;

namespace {

class BudgetNotes final : public Notes {
 public:
  Values notes(const std::string& device) override { return byDevice_[device]; }
  void editNotes(const std::string& device, const std::function<void(Values&)>& edit) override {
    edit(byDevice_[device]);
  }

 private:
  std::map<std::string, Values> byDevice_;
};

}  // namespace

TEST_CASE("refusals that were stored as bare times count until they leave the window") {
  BudgetNotes notes;
  notes.editNotes("s1", [](Values& all) { all["refusals"] = "1000,500000,600000,700000"; });
  const VirtualClock clock(Time(800s));
  LoginBudget budget(notes, clock, "s1", LoginBudget::Limit{"refusals", 4}, 10min);
  CHECK(budget.reserve());
  CHECK_FALSE(budget.reserve());
  CHECK(budget.timeUntilNextTry() == 300s);

  budget.refund();
  CHECK(budget.reserve());
  budget.renew();
  CHECK(notes.notes("s1").empty());
}

TEST_CASE("a BMC's account has three failures, in a note that outlasts accept") {
  BudgetNotes notes;
  const VirtualClock clock(Time(800s));
  LoginBudget budget(notes, clock, "c1", "root", 10min);
  for (int tries = 0; tries < 3; ++tries) CHECK(budget.reserve());
  CHECK_FALSE(budget.reserve());
  CHECK(notes.notes("c1").contains("lasting.failed-logins.root"));
}
