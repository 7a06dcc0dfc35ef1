#include <doctest/doctest.h>

#include <algorithm>
#include <random>
#include <set>

#include "providers/nvos/diff_switch.hpp"
#include "providers/nvos/steps.hpp"

using namespace rackform;
using namespace rackform::nvos;

namespace {

using Keys = std::vector<std::string>;

struct OneSwitch {
  OneSwitch() {
    site.inventory = Inventory({}, {{.name = "s1", .role = Role::Switch}});
    site.machines["s1"].firmware = "baseline";
    site.baselines["baseline"];
  }

  void declare(const std::string& role, const Values& versions) {
    site.baselines["baseline"].bundles.push_back({.role = role,
                                                  .sha256 = role + "-digest",
                                                  .versions = versions,
                                                  .device = Role::Switch,
                                                  .route = Route::SwitchOs});
  }
  void stage(const std::string& part, bool cycled = false) {
    state.unfinished.staged[part] = {std::string(partNamed(part).role) + "-digest", cycled};
  }

  Diff diff() const {
    return diffSwitch(site, site.inventory.at("s1"),
                      {.facts = {.firmware = running}, .detail = state});
  }
  /// The steps, without their common prefix.
  Keys steps() const {
    Keys ids;
    for (const Change& change : diff().changes) {
      for (const auto& step : {change.write, change.verify}) {
        if (step) ids.push_back(step->id.substr(std::string("s1/nvos-").size()));
      }
    }
    return ids;
  }
  std::string obstacle() const { return diff().obstacle.value_or(Verdict{}).reason; }

  Site site;
  SwitchState state{.images = {"1.0", "1.0"}};
  Values running{{"ASIC", "1.0"},  {"BIOS", "1.0"},  {"BMC", "1.0"},
                 {"CPLD1", "1.0"}, {"CPLD2", "1.0"}, {"EROT", "1.0"},
                 {"FPGA", "1.0"},  {"NVOS", "1.0"},  {"EROT-CPU", "1.0"}};
};

}  // namespace

TEST_CASE_FIXTURE(OneSwitch, "only the outdated components of a bundle are installed") {
  declare("switch-bmc", {{"BMC", "1.0"}, {"FPGA", "2.0"}, {"EROT", "1.0"}});
  CHECK(steps() ==
        Keys{"copy-switch-bmc-fpga", "install-switch-bmc-fpga", "power-cycle", "verify", "tidy"});
  running["FPGA"] = "02.00";
  CHECK(diff().changes.empty());
}

TEST_CASE_FIXTURE(OneSwitch, "a root of trust that two bundles hold is installed once") {
  declare("switch-bios", {{"EROT", "2.0"}});
  declare("switch-bmc", {{"EROT", "2.0"}});
  CHECK(steps() ==
        Keys{"copy-switch-bmc-erot", "install-switch-bmc-erot", "power-cycle", "verify", "tidy"});
  site.baselines["baseline"].bundles[0].versions["EROT"] = "3.0";
  CHECK(obstacle() == "the switch-bmc and switch-bios bundles give EROT different versions");
}

TEST_CASE_FIXTURE(OneSwitch, "what is installed or power-cycled already is not done again") {
  declare("switch-cpld", {{"CPLD*", "2.0"}});
  stage("switch-cpld");
  CHECK(steps() == Keys{"power-cycle", "verify", "tidy"});
  stage("switch-cpld", true);
  CHECK(steps() == Keys{"verify", "tidy"});
  CHECK(std::ranges::none_of(diff().changes, &Change::rackWide));
  state.unfinished.staged["switch-cpld"].sha256 = "another";
  CHECK(steps().front() == "copy-switch-cpld");
}

TEST_CASE_FIXTURE(OneSwitch, "the partitions decide what an image needs") {
  declare("nvos", {{"NVOS", "nvos-2.0"}});
  CHECK(steps().front() == "save");
  state.images.spare = "0.9";
  CHECK(steps().front() == "free-partition");
  state.images.spare = "2.0";
  CHECK(steps().front() == "save");
  state.images.next = "2.0";
  CHECK(steps().front() == "power-cycle");
}

TEST_CASE_FIXTURE(OneSwitch, "no power cycle starts an image that nobody declared") {
  state.images = {"1.0", "9.9", "9.9"};
  CHECK(diff().notices.size() == 1);
  CHECK(obstacle().empty());
  declare("switch-bios", {{"BIOS", "2.0"}});
  CHECK(obstacle() == "its next boot starts the image 9.9, which is not declared");
}

TEST_CASE_FIXTURE(OneSwitch, "a version that its bundle cannot bring about blocks the switch") {
  SUBCASE("unknown") {
    declare("switch-bios", {{"UEFI", "2.0"}});
    CHECK(obstacle() == "NVOS shows no version of UEFI, which the switch-bios bundle lists");
  }
  SUBCASE("of another role") {
    declare("switch-bios", {{"BMC", "2.0"}});
    CHECK(obstacle() == "a switch-bios bundle does not install BMC");
  }
  SUBCASE("of the image that runs") {
    declare("nvos", {{"NVOS", "1.0"}, {"ASIC", "2.0"}});
    CHECK(obstacle() == "it runs the declared image, yet ASIC is 1.0, not 2.0");
  }
}

TEST_CASE_FIXTURE(OneSwitch, "an expired password leaves only its own change") {
  declare("nvos", {{"NVOS", "2.0"}});
  state.login = {Credential::Factory, true};
  CHECK(steps() == Keys{"password", "save-password"});
}

TEST_CASE("any switch has one power cycle at most, after every install and within the bound") {
  std::mt19937 random(4);
  int cycled = 0;
  for (int round = 0; round < 300; ++round) {
    OneSwitch one;
    const auto version = [&] { return random() % 2 == 0 ? "1.0" : "2.0"; };
    one.declare("switch-cpld", {{"CPLD?", version()}});
    one.declare("switch-bmc", {{"BMC", version()}, {"FPGA", version()}, {"EROT", version()}});
    one.declare("switch-bios", {{"BIOS", version()}, {"*-CPU", version()}});
    one.declare("nvos", {{"NVOS", version()}});
    for (const Part& part : allParts()) {
      if (random() % 5 == 0) one.stage(part.name(), random() % 2 == 0);
    }
    REQUIRE(one.obstacle().empty());
    const Keys steps = one.steps();
    const auto cycle = std::ranges::find(steps, "power-cycle");
    const auto installs = [](const std::string& id) { return id.starts_with("install"); };
    CHECK(std::set(steps.begin(), steps.end()).size() == steps.size());
    CHECK(std::none_of(cycle == steps.end() ? steps.begin() : cycle, steps.end(), installs));
    cycled += static_cast<int>(cycle != steps.end());

    one.state = {.assumed = true, .login = {Credential::Factory, true}};
    const Keys bound = one.steps();
    for (const auto& id : steps) CHECK_MESSAGE(std::ranges::count(bound, id) == 1, id);
  }
  CHECK(cycled > 200);
}
