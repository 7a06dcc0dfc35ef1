#include <doctest/doctest.h>

#include <set>

#include "tests/unit/sim/bench.hpp"

namespace rackform::sim {

namespace {

constexpr const char* kNtpPath = "Managers/BMC_0/NetworkProtocol";
constexpr const char* kNtpBody = R"({"NTP":{"NTPServers":["ntp1"]}})";

void collectLinks(const json::value& value, std::set<std::string>& links) {
  for (const auto& item : JsonView(value).items()) collectLinks(item, links);
  for (const auto& member : JsonView(value).members()) {
    if (member.key() == "@odata.id" || member.key() == "@Redfish.ActionInfo") {
      links.insert(JsonView(member.value()).text());
    }
    collectLinks(member.value(), links);
  }
}

}  // namespace

TEST_CASE("every link of every kind of device leads to a resource, and reading changes nothing") {
  for (const Hardware hardware :
       {Hardware::Gb200Tray, Hardware::Gb300Tray, Hardware::SwitchTray, Hardware::PowerShelf,
        Hardware::Server, Hardware::LenovoTray, Hardware::DellTray, Hardware::LiteOnShelf,
        Hardware::CoolingUnit, Hardware::Dpu}) {
    Bench bench(hardware);
    const auto state = [&] { return readFile(bench.folder.path / "r1-c03.json", 1 << 20); };
    const std::string before = state();
    std::set<std::string> seen{uriOf("")};
    for (std::set<std::string> waiting = seen; !waiting.empty();) {
      const std::string uri = waiting.extract(waiting.begin()).value();
      CAPTURE(uri);
      const Answer answer = bench.get(uri == uriOf("") ? "" : uri.substr(uriOf("").size() + 1));
      REQUIRE(answer["@odata.id"].text() == uri);
      std::set<std::string> links;
      collectLinks(answer.parsed, links);
      for (const auto& link : links) {
        if (seen.insert(link).second) waiting.insert(link);
      }
    }
    CHECK(seen.size() > 25);
    CHECK(state() == before);
  }
}

TEST_CASE("$expand inlines members, and Links only for a star") {
  Bench bench;
  const std::string inventory = "UpdateService/FirmwareInventory";
  CHECK(bench.get(inventory + "?%24expand=.%28%24levels%3D1%29").mentions("97.10.3E.00.05"));
  CHECK(bench.recorded("request", "path").back().ends_with("%29"));
  CHECK_FALSE(bench.get("Systems/System_0?$expand=.").mentions("ManagerType"));
  CHECK(bench.get("Systems/System_0?$expand=*").mentions("ManagerType"));
  CHECK_FALSE(bench.get("UpdateService?$expand=.").mentions("97.10.3E.00.05"));
  CHECK(bench.get("UpdateService?$expand=.($levels=2)").mentions("97.10.3E.00.05"));
  CHECK(bench.get("Systems?$expand=.($levels=7)").status == 400);
  CHECK(bench.get("Chassis?$expand=*($levels=6)").status == 507);

  bench.restart({Trap::BadExpand});
  CHECK(bench.get(inventory + "?$expand=.").mentions("SoftwareId"));
  CHECK_FALSE(bench.get(inventory + "?$expand=.").mentions("97.10.3E.00.05"));
  bench.restart({Trap::NoExpand});
  CHECK(bench.get(inventory + "?$expand=.").status == 501);
  CHECK(Bench(Hardware::SwitchTray).get(inventory + "?$expand=.").status == 501);
}

TEST_CASE("pages add up to the collection, unless they are endless") {
  Bench bench;
  const json::array whole = bench.get("Chassis")["Members"].items();
  const auto walk = [&] {
    json::array members;
    std::string next = uriOf("Chassis");
    while (!next.empty() && members.size() < 1000) {
      const Answer page = bench.get(next.substr(uriOf("").size() + 1));
      for (const auto& member : page["Members"].items()) members.push_back(member);
      next = page["Members@odata.nextLink"].text();
    }
    return members;
  };
  bench.restart({Trap::Paged});
  CHECK(bench.get("Chassis")["Members"].items().size() == 5);
  CHECK(walk() == whole);
  bench.restart({Trap::EndlessPages});
  CHECK(walk().size() >= 1000);
}

TEST_CASE("If-Match must be the current ETag") {
  Bench bench;
  const Headers match{{"if-match", bench.get(kNtpPath).headers.at("ETag")}};
  CHECK(bench.write("PATCH", kNtpPath, kNtpBody, match).status == 204);
  CHECK(bench.write("PATCH", kNtpPath, kNtpBody, match).status == 412);

  bench.restart({Trap::NeedsEtag});
  const std::string weak = bench.get(kNtpPath).headers.at("ETag");
  CHECK(bench.write("PATCH", kNtpPath, kNtpBody).status == 428);
  CHECK(bench.write("PATCH", kNtpPath, kNtpBody, {{"if-match", weak}}).status == 412);
  CHECK(bench.write("PATCH", kNtpPath, kNtpBody, {{"if-match", weak.substr(2)}}).status == 204);
}

TEST_CASE("a busy BMC takes a write after Retry-After, and minds an earlier try") {
  Bench bench;
  bench.restart({Trap::Busy});
  const Answer first = bench.write("PATCH", kNtpPath, kNtpBody);
  CHECK(first.status == 503);
  bench.clock.advance(std::chrono::seconds(std::stoi(first.headers.at("Retry-After")) - 1));
  CHECK(bench.write("PATCH", kNtpPath, kNtpBody).status == 503);
  CHECK_FALSE(bench.get(kNtpPath).mentions("ntp1"));
  bench.clock.advance(1s);
  CHECK(bench.write("PATCH", kNtpPath, kNtpBody).status == 204);
  CHECK(bench.violations().size() == 1);
}

TEST_CASE("a write whose reply is lost has taken effect") {
  Bench bench;
  bench.restart({Trap::LostReply});
  CHECK(bench.write("PATCH", kNtpPath, kNtpBody).delivery == Delivery::Drop);
  CHECK(bench.get(kNtpPath).mentions("ntp1"));
  CHECK(bench.write("PATCH", kNtpPath, kNtpBody).delivery == Delivery::Send);
  bench.restart({Trap::Drift});
  CHECK_FALSE(bench.get(kNtpPath).mentions("ntp1"));
}

TEST_CASE("a leaking tray may be powered off, and nothing else") {
  Bench bench;
  bench.reset("On");
  bench.upload("hmc-new");
  bench.restart({Trap::Leak});
  CHECK(bench.get("Chassis/Chassis_0/ThermalSubsystem/LeakDetection/LeakDetectors?$expand=.")
            .mentions(R"("DetectorState":"Critical")"));
  bench.reset("ForceOff");
  CHECK(bench.violations().empty());
  bench.write("PATCH", kNtpPath, kNtpBody);
  CHECK(bench.violations() == Texts{"a write to a leaking tray"});
}

TEST_CASE("a tray shows its slot and serial number, right or wrong") {
  Bench bench;
  const auto slot = [&] {
    return bench.get("Chassis/CBC_0")["Oem"]["Nvidia"]["ChassisPhysicalSlotNumber"].integer();
  };
  const auto serial = [&] { return bench.get("Chassis/PDB_0")["SerialNumber"].text(); };
  const std::string original = serial();
  CHECK(slot() == 3);
  bench.restart({Trap::WrongSlot, Trap::SwappedTray});
  CHECK(slot() == 4);
  CHECK(serial() != original);
  bench.reset("On");
  CHECK(bench.violations() == Texts{"a write to a tray in the wrong slot"});
}

TEST_CASE("faults that spoil a plain read") {
  Bench bench;
  const auto under = [&](Trap trap, const std::string& path) {
    bench.restart({trap});
    return bench.send({.method = "GET", .target = path, .reusedConnection = true});
  };
  CHECK(under(Trap::Dead, "").delivery == Delivery::Drop);
  CHECK(under(Trap::ResetConnections, "").delivery == Delivery::Drop);
  CHECK(bench.get("").delivery == Delivery::Send);
  CHECK(under(Trap::Hang, "").delivery == Delivery::Hang);
  CHECK(under(Trap::HugeBody, "").delivery == Delivery::Flood);
  CHECK(under(Trap::Html, "").mentions("<html>"));
  CHECK(under(Trap::ForeignLink, "Systems").mentions("http://127.0.0.1:9/"));
  CHECK(under(Trap::TasksUnreadable, "TaskService/Tasks").status == 500);
  const Answer systems = under(Trap::BaseboardFirst, "Systems");
  CHECK(systems.body.find("HGX_Baseboard_0") < systems.body.find("System_0"));
}

TEST_CASE("a tray's replies average the measured latency") {
  Bench bench;
  Duration total{0};
  for (int request = 0; request < 500; ++request) total += bench.get("Systems").latency;
  CHECK(total / 500 > 180ms);
  CHECK(total / 500 < 260ms);
}

}  // namespace rackform::sim
