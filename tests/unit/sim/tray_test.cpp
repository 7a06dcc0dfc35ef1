#include <doctest/doctest.h>

#include <set>

#include "providers/sim/dhcp/dhcp_host.hpp"
#include "tests/unit/sim/hall.hpp"

namespace rackform::sim {
namespace {

constexpr const char* kGpuLimits = "Systems/HGX_Baseboard_0/Processors/GPU_2/EnvironmentMetrics";
constexpr const char* kPolicyPath = "Chassis/Chassis_0/Oem/Nvidia/Policies/LeakDetectionPolicy";

/// Installs at the first network boot, and then restarts the host.
class Installer final : public BootLoader {
 public:
  explicit Installer(Machine& machine) : machine_(machine) { machine.bootWith(this); }

  void advance() override {
    machine_.catchUp();
    const auto time = machine_.handedOverAt();
    if (!time || machine_.bootSource() == BootSource::Disk) return;
    sources.push_back(machine_.bootSource());
    machine_.setDiskBoots(true);
    machine_.restartItself(*time + 1min);
  }
  bool systemRuns() const override { return machine_.bootSource() == BootSource::Disk; }

  std::vector<BootSource> sources;

 private:
  Machine& machine_;
};

class Leases final : public DhcpHost {
 public:
  bool serves(const std::string& mac) const override { return macs.contains(mac); }
  std::optional<Time> boot() override { return {}; }
  const std::string& username() const override { return user_; }
  Completed run(const std::string& /*commandLine*/) override { return {}; }
  std::string absolute(const std::string& path) const override { return path; }
  std::filesystem::path stored(const std::string& path) override { return path; }

  std::set<std::string> macs;

 private:
  std::string user_;
};

Answer pushToAmi(Bench& bench, const std::string& bundle, const std::string& oem,
                 const std::string& parameters = R"({"Targets":[]})") {
  Request request{.method = "POST",
                  .target = "UpdateService/upload",
                  .parts = {{"UpdateParameters", "application/json", parameters},
                            {"UpdateFile", "application/octet-stream", "", 1000, bundle}}};
  if (!oem.empty()) request.parts.push_back({"OemParameters", "application/json", oem});
  return bench.send(request);
}

}  // namespace

TEST_CASE("a blank disk has no boot option until a network boot has installed it") {
  Hall hall;
  hall.devices.front().blankDisk = true;
  hall.devices.front().hostMac = "aa:bb:cc:00:11:22";
  hall.restart();
  const Installer installer(hall.machine("c1"));
  const auto options = [&] { return hall.get("c1", "Systems/System_0/BootOptions?$expand=."); };
  CHECK(options().mentions("UEFI HTTPv4 (MAC:AABBCC001122)"));
  CHECK_FALSE(options().mentions("HD("));

  BootSource expected = BootSource::Pxe;
  SUBCASE("by the factory's order") {}
  SUBCASE("by an override") {
    hall.write(
        "c1", "PATCH", "Systems/System_0/Settings",
        R"({"Boot":{"BootSourceOverrideTarget":"UefiHttp","BootSourceOverrideEnabled":"Once"}})");
    expected = BootSource::Http;
  }
  SUBCASE("by another order") {
    hall.write("c1", "PATCH", "Systems/System_0/Settings",
               R"({"Boot":{"BootOrder":["Boot0005"]}})");
    expected = BootSource::Http;
  }
  hall.power("c1", true);
  hall.clock.advance(1h);
  const Answer system = hall.get("c1", "Systems/System_0");
  CHECK(system["BootProgress"]["LastState"].view() == "OSRunning");
  CHECK(system["Boot"]["BootSourceOverrideEnabled"].view() == "Disabled");
  CHECK(installer.sources == std::vector{expected});
  CHECK(hall.recorded("boot") == Texts{"c1", "c1"});
  CHECK(options().mentions("HD("));
}

TEST_CASE("a host that never boots shows the stage that it stopped at") {
  Hall hall({{"c1", {Trap::NeverBoots}}});
  hall.power("c1", true);
  hall.clock.advance(1h);
  CHECK_FALSE(hall.machine("c1").hostUp());
  CHECK(hall.get("c1", "Systems/System_0").mentions("PCIResourceConfigStarted"));
}

TEST_CASE("a device with a declared MAC waits for DHCP, and one without does not") {
  Leases leases;
  Hall hall;
  hall.dhcp = &leases;
  hall.devices.front().bmcMac = "aa:00:00:00:00:01";
  hall.devices.front().hostMac = "aa:00:00:00:00:02";
  hall.restart();
  CHECK_FALSE(hall.answers("c1"));
  CHECK(hall.answers("c2"));
  leases.macs.insert("aa:00:00:00:00:01");
  CHECK(hall.answers("c1"));
  CHECK_FALSE(hall.machine("c1").hostHasAddress());
}

TEST_CASE("a GPU's power cap has a range, needs power, and is lost at a boot") {
  Hall hall;
  const auto cap = [&](int watts) {
    const std::string body = R"({"PowerLimitWatts":{"SetPoint":)" + std::to_string(watts) + "}}";
    return hall.write("c1", "PATCH", kGpuLimits, body).status;
  };
  const auto shown = [&] {
    return hall.get("c1", kGpuLimits)["PowerLimitWatts"]["SetPoint"].integer();
  };
  CHECK(cap(1200) == 400);
  CHECK_FALSE(shown());
  hall.power("c1", true);
  CHECK(cap(199) == 400);
  CHECK(cap(1401) == 400);
  CHECK(cap(1200) == 204);
  hall.restart();
  CHECK(shown() == 1200);
  hall.machine("c1").reboot(false);
  CHECK(shown() == 1400);
}

TEST_CASE("a leak powers off the tray whose policy is enabled, and no other") {
  Hall hall;
  for (const char* device : {"cdu", "c1", "c2"}) hall.power(device, true);
  CHECK(hall.get("c1", kPolicyPath)["PolicyEnabled"].boolean() == false);
  hall.write("c1", "PATCH", kPolicyPath, R"({"PolicyEnabled":true})");
  hall.restart({{"c1", {Trap::Leak}}, {"c2", {Trap::Leak}}});
  CHECK(hall.get("c1", "Systems/System_0")["PowerState"].view() == "Off");
  CHECK(hall.get("c2", "Systems/System_0")["PowerState"].view() == "On");
  CHECK(hall.get("s1", kPolicyPath).status == 404);

  hall.write("c2", "PATCH", "Systems/System_0", R"({"LocationIndicatorActive":true})");
  CHECK(hall.get("c2", "Chassis/Chassis_0")["LocationIndicatorActive"].boolean() == true);
  CHECK(hall.violations().empty());
}

TEST_CASE("a replaced tray is another unit, which keeps its own state") {
  Hall hall;
  hall.devices.front().serial = "SN-OLD";
  std::filesystem::remove(hall.folder.path / "c1.json");
  hall.restart();
  const auto serial = [&] { return hall.get("c1", "Chassis/PDB_0")["SerialNumber"].text(); };
  CHECK(serial() == "SN-OLD");
  hall.machine("c1").showVersion("FW_BMC_*", "99");
  hall.power("c1", true);

  const Hall::Faults replaced{{"c1", {Trap::ReplacedTray}}};
  hall.restart(replaced);
  CHECK(serial() != "SN-OLD");
  CHECK(hall.machine("c1").boots() == 0);
  CHECK(hall.get("c1", "Managers/BMC_0")["FirmwareVersion"].view() == "70.01.00.09");
  hall.power("c1", true);
  hall.devices.front().serial = "SN-NEW";
  hall.restart(replaced);
  CHECK(serial() == "SN-NEW");
  CHECK(hall.machine("c1").boots() == 1);
  hall.restart();
  CHECK(hall.get("c1", "Managers/BMC_0")["FirmwareVersion"].view() == "99");
}

TEST_CASE("a journal comes in pages of whole entries") {
  Bench bench;
  std::set<std::string> ids;
  int pages = 0;
  for (std::string uri = uriOf("Managers/BMC_0/LogServices/Journal/Entries"); !uri.empty();
       ++pages) {
    const Answer page = bench.get(uri.substr(uriOf("").size() + 1));
    for (const JsonView entry : page["Members"].items()) {
      if (entry["Message"].exists()) ids.insert(entry["Id"].text());
    }
    uri = page["Members@odata.nextLink"].text();
  }
  CHECK(pages == 3);
  CHECK(ids.size() == 60);
}

TEST_CASE("an AMI tray numbers its accounts, and wants If-Match and OemParameters") {
  Bench bench(Hardware::LenovoTray);
  CHECK(bench.get("AccountService/Accounts/2")["UserName"].view() == "root");
  CHECK(JsonView(bench.get("Systems")["Members"].items().at(0))["@odata.id"].view().ends_with(
      "HGX_Baseboard_0"));
  CHECK(bench.write("PATCH", "Managers/BMC_0/NetworkProtocol", "{}").status == 428);
  CHECK_FALSE(bench.get("UpdateService/FirmwareInventory?$expand=.").mentions("3.00.0"));

  bench.reset("On");
  const std::string hgx = R"({"ImageType":"PLDM","Platform":"HGX"})";
  CHECK(bench.upload("hmc-new").status == 404);
  CHECK(pushToAmi(bench, "hmc-new", "").status == 400);
  CHECK(pushToAmi(bench, "hmc-new", R"({"ImageType":"PLDM"})").status == 400);
  CHECK(pushToAmi(bench, "hmc-new", R"({"ImageType":"BMC"})", Bench::kHgx).status == 400);
  CHECK(pushToAmi(bench, "hmc-new", hgx).status == 202);
  bench.clock.advance(12min);
  bench.activate();
  CHECK(bench.version("HGX_FW_GPU_0") == "97.10.4A.00.0C");
}

TEST_CASE("a fault is refused on a device that could not show it") {
  const DeviceDescription shelf{"p1", Hardware::LiteOnShelf};
  CHECK(canShow(shelf, "psu-failed"));
  CHECK_FALSE(canShow(shelf, "leak"));
  CHECK(canShow({"cdu", Hardware::CoolingUnit}, "leak"));
  CHECK_FALSE(canShow({"c1", Hardware::DellTray}, "install-fails"));
  CHECK_FALSE(canShow({"s1", Hardware::SwitchTray}, "nvos-down"));
  CHECK_FALSE(canShow({"dhcp", Hardware::DhcpHost}, "dead"));
}

}  // namespace rackform::sim
