#include <doctest/doctest.h>

#include "providers/node/node_steps.hpp"
#include "providers/node/read_host.hpp"
#include "tests/unit/settings/fixture.hpp"

namespace rackform::node {
namespace {

/// Answers each program with fixed text, or nothing at all while it is down.
struct CannedHost final : Shell, Notes, Secrets {
  std::string address() const override { return "127.0.0.1"; }
  std::filesystem::path workDirectory() const override { return "work"; }
  process::Result run(const ssh::Command& command) override {
    if (down) throw Unreachable("no route", {});
    process::Result result;
    result.output = valueOf(answers, command.arguments.front());
    return result;
  }
  void makeFolders(const std::vector<std::string>& /*paths*/) override { FAIL("a write"); }
  void writeFile(const std::string& /*path*/, std::string_view /*content*/) override {
    FAIL("a write");
  }
  void readFile(const std::string& /*path*/,
                const std::function<void(std::string_view)>& /*consume*/) override {}
  Values notes(const std::string& /*device*/) override { return kept; }
  void editNotes(const std::string& /*device*/, const std::function<void(Values&)>& edit) override {
    edit(kept);
  }
  std::string reveal(const SecretRef& /*reference*/) override { return "secret"; }
  std::string scrub(std::string text) const override { return text; }

  bool down = false;
  Values answers;
  Values kept;
};

TEST_CASE("a host counts as flashing only while it burns, or may be burning for us") {
  using enum Flasher::Flashing::State;
  Site site = testing::siteWithSettings("{}");
  site.baselines["nics"].bundles.push_back({.role = "connectx", .route = Route::Host});
  site.machines.at("r1-c01").firmware = "nics";
  CannedHost host;
  VirtualClock clock;
  NodeSteps steps(site, host, host, clock, [&](const std::string&) -> Shell& { return host; });
  const auto state = [&] { return steps.flashing("r1-c01").state; };

  host.answers["pgrep"] = "71 flint_ext -d 03:00.0 query\n";
  CHECK(state() == No);
  host.answers["pgrep"] = "71 flint_ext -d 03:00.0 -i fw.bin burn\n";
  CHECK(state() == Yes);
  host.down = true;
  CHECK(state() == No);

  host.kept["node.burn.settings-1"] = std::to_string(clock.now().time_since_epoch().count());
  CHECK(state() == Unknown);
  host.down = false;
  host.answers = {{"python3", R"({"version": 1, "state": "running"})"}};
  CHECK(state() == Yes);
  host.answers = {{"python3", R"({"version": 1, "state": "exited", "code": 0})"}};
  CHECK(state() == No);
  host.down = true;
  clock.advance(std::chrono::hours(3));
  CHECK(state() == No);
}

TEST_CASE("NIC firmware is among a host's traits only where it is managed") {
  CannedHost host;
  const auto settingsWith = [&](const std::string& version, bool managed) {
    host.answers = {
        {"ls", "mlx5_0\n"},
        {"grep", "/proc/sys/kernel/osrelease:6.8\n/sys/class/infiniband/mlx5_0/fw_ver:" + version}};
    return readHostThrough(host, managed).traits.at("settings");
  };
  CHECK(settingsWith("28.1.1", true) != settingsWith("28.2.2", true));
  CHECK(settingsWith("28.1.1", false) == settingsWith("28.2.2", false));
}

}  // namespace
}  // namespace rackform::node
