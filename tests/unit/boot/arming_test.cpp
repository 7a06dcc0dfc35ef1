#include "engine/contract/node_image.hpp"
#include "providers/boot/ledger.hpp"
#include "providers/boot/serving.hpp"
#include "tests/unit/boot/boot_lab.hpp"

namespace rackform::testing {
namespace {

using namespace std::chrono_literals;
constexpr const char* kDisk = BootLab::kDisk;
constexpr const char* kMemory = BootLab::kMemory;

std::unique_ptr<boot::Serving> standingServer(BootLab& lab) {
  return boot::serve(lab.site, lab.secrets, *lab.store, lab.clock, {});
}

/// Ends the apply, as a kill would, and waits until `serving` has the port.
void abandon(BootLab& lab, boot::Serving& serving) {
  lab.provider = lab.newProvider();
  REQUIRE(serving.holdsPort());
}

TEST_CASE("a plan listens on nothing, and an install always counts as an erasure") {
  BootLab lab;
  const Change install = lab.diff(kDisk).changes.at(0);
  CHECK(install.write->erases);
  CHECK(install.replacesHost);
  CHECK(install.activation == Activation::Reboot);
  CHECK(install.bundle == lab.site.images.at("ubuntu")->digest);
  CHECK_FALSE(lab.diff(kMemory).changes.at(0).write->erases);
  CHECK_THROWS_AS(lab.get("/boot.ipxe"), http::TransportError);
}

TEST_CASE("an armed node gets the installer only once the engine has started it") {
  BootLab lab;
  lab.startHost(kDisk);
  lab.arm(kDisk);
  CHECK(has(lab.script(kDisk), "\nexit 1\n"));
  lab.startHost(kDisk);
  CHECK(has(lab.script(kDisk), " autoinstall ---"));
  CHECK(has(lab.script(kMemory), "\nexit 1\n"));
  CHECK(has(lab.get("/v1/nodes/${x}%0Ashell").body, "it is not armed\nexit 1\n"));
}

TEST_CASE("a token serves its files until the erasure, and takes one host key") {
  BootLab lab;
  lab.arm(kDisk);
  lab.startHost(kDisk);
  const std::string replaced = lab.seedOf(kDisk);
  const std::string seed = lab.seedOf(kDisk);
  CHECK(lab.get(replaced + "user-data").status == 403);
  for (const char* file : {"meta-data", "user-data", "vendor-data", "user-data"}) {
    CHECK(lab.get(seed + file).status == 200);
  }
  CHECK(lab.report(seed, hostKeyOf('a')) == 403);  // Nothing has been installed yet.
  CHECK(lab.post(seed + "erase") == 200);
  CHECK(lab.post(seed + "erase") == 200);
  CHECK(lab.get(seed + "user-data").status == 403);
  CHECK(lab.seedOf(kDisk).empty());
  CHECK(lab.post(seed + "installed") == 200);
  CHECK(lab.seedOf(kDisk).empty());

  CHECK(lab.report(seed, "N/A") == 400);
  CHECK(lab.report(replaced, hostKeyOf('b')) == 403);
  CHECK(lab.report(seed, hostKeyOf('a')) == 200);
  CHECK(lab.report(seed, hostKeyOf('a')) == 200);
  CHECK(lab.report(seed, hostKeyOf('b')) == 403);
  CHECK(lab.post(seed + "erase") == 403);
  CHECK(lab.post(seed + "failed") == 403);
  CHECK(lab.pin(kDisk) == boot::pinOf(hostKeyOf('a')));

  const std::string token = seed.substr(seed.size() - 33, 32);
  for (const auto& file : std::filesystem::directory_iterator(lab.folder.path() / "state")) {
    CHECK_FALSE(has(readFile(file.path(), std::size_t{1} << 26U), token));
  }
}

TEST_CASE("a token expires with the image's timeout") {
  BootLab lab;
  lab.arm(kMemory);
  lab.startHost(kMemory);
  const std::string seed = lab.seedOf(kMemory);
  lab.clock.advance(29min);
  CHECK(lab.get(seed + "user-data").status == 200);
  lab.clock.advance(1min);
  CHECK(lab.get(seed + "user-data").status == 403);
  CHECK(lab.report(seed, hostKeyOf('a')) == 403);
  CHECK(lab.seedOf(kMemory).empty());
}

TEST_CASE("the arming of an apply that has ended leads nowhere") {
  BootLab lab;
  lab.arm(kDisk);
  lab.startHost(kDisk);
  const auto serving = standingServer(lab);
  CHECK_FALSE(serving->holdsPort());
  abandon(lab, *serving);
  CHECK(lab.seedOf(kDisk).empty());
}

TEST_CASE("an installer whose apply has ended waits, and the next apply needs no second boot") {
  BootLab lab;
  const auto serving = standingServer(lab);
  lab.arm(kDisk);
  lab.startHost(kDisk);
  const std::string seed = lab.seedOf(kDisk);
  abandon(lab, *serving);
  CHECK(lab.post(seed + "erase") == 503);

  const Change next = lab.diff(kDisk).changes.at(0);
  CHECK(next.activation == Activation::None);
  CHECK(next.write->erases);
  lab.provider->preflight({&*next.write});
  CHECK(lab.post(seed + "erase") == 503);
  lab.arm(kDisk);
  CHECK(lab.post(seed + "erase") == 200);
}

TEST_CASE("an installer that was given another disk than is now declared never gets leave") {
  BootLab lab;
  const auto serving = standingServer(lab);
  const Step await = *lab.arm(kDisk).verify;
  lab.startHost(kDisk);
  const std::string seed = lab.seedOf(kDisk);
  abandon(lab, *serving);
  NodeImage image = *lab.site.images.at("ubuntu");
  image.disk = {.model = "the right one"};
  lab.site.machines.at(kDisk).image = std::make_shared<const NodeImage>(image);

  CHECK(has(lab.provider->check(await, {}).verdict.reason, "its disk or hostMac has changed"));
  CHECK(lab.post(seed + "erase") == 503);
  CHECK(lab.arm(kDisk).activation == Activation::Reboot);
  CHECK(lab.post(seed + "erase") == 403);
  lab.startHost(kDisk);
  CHECK(has(lab.get(lab.seedOf(kDisk) + "user-data").body, "the right one"));
}

TEST_CASE("a takeover that needed no consent gives none to a later arming") {
  BootLab lab;
  const auto serving = standingServer(lab);
  const Step arm = *lab.arm(kDisk).write;
  lab.startHost(kDisk);
  REQUIRE(lab.post(lab.seedOf(kDisk) + "erase") == 200);
  const Step takeOver = *lab.diff(kDisk).changes.at(0).write;
  REQUIRE_FALSE(takeOver.erases);
  lab.provider->start(arm, {});
  abandon(lab, *serving);
  CHECK(
      has(lab.provider->check(takeOver, {}).verdict.reason, "the boot that the plan saw is over"));
}

TEST_CASE("a hold keeps a node from the installer, and a running installer from its disk") {
  BootLab lab;
  lab.arm(kDisk);
  lab.startHost(kDisk);
  lab.store->hold({kDisk}, {});
  CHECK(lab.seedOf(kDisk).empty());
  lab.store->release({kDisk});
  const std::string seed = lab.seedOf(kDisk);
  lab.store->hold({kDisk}, {});
  CHECK(lab.post(seed + "erase") == 503);
  lab.store->release({kDisk});
  CHECK(lab.post(seed + "erase") == 200);
}

TEST_CASE("a node that stops times out with the last thing that it fetched, and is disarmed") {
  BootLab lab;
  const Step await = *lab.arm(kDisk).verify;
  lab.startHost(kDisk);
  std::string expected = "it fetched nothing from http://127.0.0.1:";
  SUBCASE("nothing") {}
  SUBCASE("the first script") {
    lab.get("/boot.ipxe");
    expected = "its last boot stage, 30m ago: started iPXE";
  }
  SUBCASE("its seed") {
    lab.get(lab.seedOf(kDisk) + "user-data");
    expected = "30m ago: fetched its cloud-init configuration";
  }
  Report report = lab.provider->check(await, {});
  for (; report.state == Report::State::Waiting; report = lab.provider->check(await, {})) {
    lab.clock.advance(report.delay);
  }
  CHECK(report.verdict.outcome == Outcome::Failed);
  CHECK_MESSAGE(has(report.verdict.reason, expected), report.verdict.reason);
  CHECK(lab.seedOf(kDisk).empty());
  CHECK(lab.diff(kDisk).changes.at(0).activation == Activation::Reboot);
}

TEST_CASE("an installer's words reach the operator as plain text, without its token") {
  BootLab lab;
  const Step await = *lab.arm(kDisk).verify;
  lab.startHost(kDisk);
  const std::string seed = lab.seedOf(kDisk);
  CHECK(lab.post(seed + "failed", "detail=2+disks%1B[2J+" + seed.substr(seed.size() - 33)) == 200);
  CHECK(lab.provider->check(await, {}).verdict.reason ==
        "the installer gave up, and erased nothing: 2 disks?[2J .../");
}

TEST_CASE("a stateless node that boots by itself is served, and its new key is not pinned") {
  BootLab lab;
  const auto serving = standingServer(lab);
  CHECK(lab.seedOf(kMemory).empty());  // It has never been brought up.
  lab.arm(kMemory);
  lab.startHost(kMemory);
  REQUIRE(lab.report(lab.seedOf(kMemory), hostKeyOf('a')) == 200);
  boot::Ledger(*lab.store).verify(kMemory, boot::markerOf(*lab.site.images.at("live")));
  abandon(lab, *serving);
  CHECK(lab.diff(kMemory).changes.empty());  // It is merely down.

  const std::string seed = lab.seedOf(kMemory);
  CHECK(lab.get(seed + "user-data").status == 200);
  CHECK(lab.report(seed, hostKeyOf('b')) == 200);
  CHECK(lab.pin(kMemory) == boot::pinOf(hostKeyOf('a')));
}

TEST_CASE("only declared artifacts are served, and only while they have their digest") {
  BootLab lab;
  lab.arm(kDisk);
  const std::string kernel = "/v1/artifacts/" + sha256("the kernel");
  CHECK(lab.get(kernel).body == "the kernel");
  CHECK(lab.get(boot_paths::kIpxeArm64).body == "the ipxe");
  CHECK(lab.get(boot_paths::kIpxeX86).status == 404);
  CHECK(lab.get("/v1/artifacts/kernel").status == 404);
  CHECK(lab.get("/v1/artifacts/" + sha256("another")).status == 404);
  lab.folder.write("kernel", "a newer one");
  CHECK(lab.get(kernel).status == 503);
  lab.folder.write("kernel", "the kernel");
  CHECK(lab.get(kernel).body == "the kernel");
}

TEST_CASE("what stands in the way is named before anything is armed") {
  BootLab lab;
  const Step write = *lab.diff(kDisk).changes.at(0).write;
  const auto refuses = [&](const char* words) {
    CHECK_THROWS_WITH(lab.provider->preflight({&write}), doctest::Contains(words));
  };
  SUBCASE("a rackform with another state has the port") {
    BootLab other;
    other.site.network = lab.site.network;
    other.arm(kDisk);
    refuses("another program has that port, or a rackform with another state");
  }
  SUBCASE("the TFTP port is taken") {
    const auto taken = boot::bindSocket(SOCK_DGRAM, "127.0.0.1", 0);
    NodeImage image = *lab.site.images.at("ubuntu");
    image.boot = NetworkBoot::Pxe;
    image.tftpPort = portOf(*taken);
    lab.site.machines.at(kDisk).image = std::make_shared<const NodeImage>(image);
    refuses("boots by PXE, which needs TFTP, but another program has UDP port");
  }
  SUBCASE("the site lists its host keys") {
    lab.site.machines.at(kDisk).host->access =
        std::make_shared<const SshAccess>(SshAccess{.knownHosts = lab.folder.path() / "known"});
    CHECK(has(lab.diff(kDisk).obstacle->reason, "knownHosts: null"));
    refuses("knownHosts cannot list");
  }
  SUBCASE("the ISO is cut off") {
    lab.folder.write("iso", "the");
    CHECK_THROWS_AS(lab.provider->preflight({&write}), InvalidInput);
  }
}

}  // namespace
}  // namespace rackform::testing
