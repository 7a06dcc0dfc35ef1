#include <doctest/doctest.h>

#include <algorithm>

#include "tests/unit/kinds/memory_site.hpp"

namespace rackform::testing {
namespace {

std::string valueOf(const Site& site, const std::string& device, const std::string& path) {
  const auto settings = site.settingsOf(device);
  const auto found = std::ranges::find(settings, path, &Setting::path);
  return found != settings.end() ? found->value : "(none)";
}

std::string networkWith(const std::string& more) {
  return document("Network", "mgmt",
                  R"({domain: DH4.example.com., subnets: {
    hosts: {cidr: 10.21.0.0/16, holds: [host]},
    bmc: {cidr: 10.20.0.0/16, gateway: 10.20.0.1, holds: [bmc]}})" +
                      more + "}");
}

TEST_CASE("a rack has switches with NVOS, shelves, DPUs and cooling") {
  const Site site = loadBesideSite(
      document("CoolingUnit", "cdu[1-2]", R"({bmc: "10.9.0.[1-2]", power: On, minimumFlow: 100.5,
        maximumSupplyCelsius: 32, bmcMac: [0200.0000.0001, 02-00-00-00-00-0A]})") +
      document("Rack", "r[1-2]", R"({model: gb200-nvl72, cooling: ["cdu{rack}"],
        compute: {bmc: "10.1.{rack}.[1-18]", gpuPowerCap: 1200, powerOffOnLeak: true},
        switches: {bmc: "10.2.{rack}.[1-9]", host: "10.3.{rack}.[1-9]", power: On,
                   hostAccess: {password: {env: NVOS}, sshPort: 2222}},
        powerShelves: {bmc: "10.4.{rack}.[1-8]", minimum: 6},
        dpus: {bmc: "10.5.{rack}.[1-36]"},
        overrides: {r1-c02: {lifecycle: rma, serial: 0123, hostMac: 0200000000FF},
                    r2: {cooling: ["cdu[1-2]"]}}})"));
  const auto& inventory = site.inventory;
  CHECK(inventory.findRack("r1")->cooling == std::vector<std::string>{"cdu1"});
  CHECK(inventory.findRack("r2")->cooling == std::vector<std::string>{"cdu1", "cdu2"});
  CHECK(inventory.findRack("r2")->minimumShelves == 6);
  CHECK(inventory.at("cdu2").role == Role::Cooling);
  CHECK(inventory.at("cdu2").bmcMac == "02:00:00:00:00:0a");
  CHECK(valueOf(site, "cdu1", "bmcMac") == "02:00:00:00:00:01");
  CHECK(site.machines.at("cdu1").cooling.minimumLitersPerMinute == 100.5);

  CHECK(inventory.at("r1-c02").serial == "0123");
  CHECK(inventory.at("r1-c02").hostMac == "02:00:00:00:00:ff");
  CHECK(site.machines.at("r1-c01").gpuPowerCapWatts == 1200);
  CHECK(site.machines.at("r1-c01").powerOffOnLeak == true);
  CHECK(site.machines.at("r1-p01").defaultBuilder == "delta");

  CHECK(inventory.at("r1-d04").parent == "r1-c02");
  CHECK(inventory.at("r1-d04").lifecycle == Lifecycle::Rma);
  CHECK(inventory.at("r1-d05").lifecycle == Lifecycle::Active);
  CHECK(inventory.at("r1-d36").slot == 27);
  CHECK(site.machines.at("r1-d01").defaultBuilder == "bluefield-3");

  const auto& tray = site.machines.at("r2-s09");
  CHECK_FALSE(tray.host);
  REQUIRE(tray.switchOs);
  CHECK(tray.switchOs->api.origin() == "https://10.3.2.9:443");
  CHECK(tray.switchOs->sshPort == 2222);
  CHECK(tray.switchOs->access->username == "admin");
  CHECK(valueOf(site, "r2-s09", "hostAccess.password") == "{env: NVOS}");
  CHECK(valueOf(site, "r2-s09", "sshAccess.username") == "(none)");
}

TEST_CASE("dhcp is a device, whose settings follow the MACs that it answers") {
  const auto withMac = [](const std::string& mac) {
    return loadBesideSite(
        networkWith(", dhcp: {interfaces: [eno1], host: ops1, sshAccess: {username: ops}}") +
        document("Server", "cp1", "{bmc: 10.20.0.9, host: 10.21.0.9, bmcMac: " + mac + "}"));
  };
  const Site site = withMac("020000000001");
  CHECK(site.network.domain == "dh4.example.com");
  CHECK(site.network.subnets.front().address == "10.20.0.0");
  CHECK(site.network.dhcp->host->access->username == "ops");
  CHECK(site.inventory.at("dhcp").role == Role::Service);
  CHECK(site.machines.at("dhcp").access != nullptr);
  CHECK_FALSE(site.machines.at("dhcp").host);
  CHECK(site.machines.at("cp1").host->address.host == "10.21.0.9");
  CHECK(valueOf(site, "dhcp", "interfaces") == "[eno1]");
  CHECK(valueOf(site, "dhcp", "bmcAccess.password") == "(none)");
  const auto reservations = valueOf(site, "dhcp", "reservations");
  CHECK(reservations == valueOf(withMac("02-00-00-00-00-01"), "dhcp", "reservations"));
  CHECK(reservations != valueOf(withMac("020000000002"), "dhcp", "reservations"));
}

TEST_CASE("a Delivery lies over the Site's defaults and under its Rack") {
  const Site site = loadSite(MemoryFiles(
      {{"a.yaml",
        document("Site", "s", "{bmc: {password: {env: P}, factoryPassword: {env: ALL}}}") +
            networkWith("") +
            document("Rack", "r[1-2]", R"({model: gb300-nvl72, lifecycle: active, compute: {},
        overrides: {r1-c02: {bmc: 10.20.9.9, serial: MINE, bmcAccess: {factoryPassword: {env: MINE}}},
                    r1-c04: {lifecycle: active}, r2-c01: {power: On}}})") +
            document("Delivery", "r1", R"({devices: {
        r1-c01: {serial: A, bmc: 10.20.0.2, bmcAccess: {factoryPassword: {env: A}}},
        r1-c02: {serial: B, bmc: 10.20.0.3, bmcAccess: {factoryPassword: {env: B}}},
        r1-c03: {lifecycle: planned, bmc: 10.20.0.4},
        r1-c04: {lifecycle: planned, bmc: 10.20.0.5}}})")}}));
  CHECK(site.machines.at("r1-c01").access->factoryPassword->name == "A");
  CHECK(site.machines.at("r1-c02").access->factoryPassword->name == "MINE");
  CHECK(site.machines.at("r1-c04").access->factoryPassword->name == "ALL");
  CHECK(site.inventory.at("r1-c01").bmc.host == "10.20.0.2");
  CHECK(site.inventory.at("r1-c02").bmc.host == "10.20.9.9");
  CHECK(site.inventory.at("r1-c02").serial == "MINE");
  CHECK(site.inventory.at("r1-c03").lifecycle == Lifecycle::Planned);
  CHECK(site.inventory.at("r1-c04").lifecycle == Lifecycle::Active);

  CHECK(site.inventory.devices().size() == 4);
  CHECK(site.inventory.findRack("r2")->lifecycle == Lifecycle::Planned);
  REQUIRE(site.warnings.size() == 1);
  CHECK(site.warnings.front().message.starts_with("no address yet for r1-c[05-18], which"));
}

TEST_CASE("a site with no devices loads for those who ask") {
  const MemoryFiles files({{"a.yaml", plainSite() + networkWith(", dhcp: {interfaces: [a]}")}});
  CHECK_THROWS_AS(loadSite(files), InvalidInput);
  CHECK(loadSite(files, EmptySite::Allow).network.subnets.size() == 2);
}

}  // namespace
}  // namespace rackform::testing
