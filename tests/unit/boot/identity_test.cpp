#include "engine/contract/node_image.hpp"
#include "engine/contract/system_notes.hpp"
#include "tests/unit/boot/boot_lab.hpp"

namespace rackform::testing {
namespace {

constexpr const char* kOwnUuid = "11223344-5566-7788-99aa-bbccddeeff01";
constexpr const char* kNeighbourUuid = "11223344-5566-7788-99aa-bbccddeeff02";
constexpr const char* kStrangeUuid = "11223344-5566-7788-99aa-bbccddeeff03";

/// The node with a disk has been armed and started.
struct IdentityLab : BootLab {
  explicit IdentityLab(const std::string& diskSerial = "") {
    NodeImage image = *site.images.at("ubuntu");
    image.disk.serial = diskSerial;
    site.machines.at(kDisk).image = std::make_shared<const NodeImage>(image);
    show(kDisk, kOwnUuid, "S1001", "L1001");
    show(kMemory, kNeighbourUuid, "S1002", "L1002");
    await = *arm(kDisk).verify;
    startHost(kDisk);
  }

  void show(const char* device, const char* uuid, const char* serial, const char* label) const {
    store->editNotes(device, [&](Values& notes) {
      notes[kSystemUuidNote] = uuid;
      notes[kSystemSerialNote] = serial;
      notes["identity.serial"] = label;
    });
  }
  bool installs(const std::string& uuid, const std::string& serial) {
    return has(script(kDisk, "?uuid=" + uuid + "&serial=" + serial), " autoinstall ");
  }
  std::string failure() const {
    const Report report = provider->check(await, {});
    return report.state == Report::State::Ended ? report.verdict.reason : "";
  }

  Step await;
};

TEST_CASE("nothing that a healthy tray may say of itself keeps the installer from it") {
  IdentityLab lab;
  CHECK(lab.installs(kOwnUuid, "B7777"));
  CHECK(lab.installs(kOwnUuid, "S1002"));
  CHECK(lab.installs("44332211-6655-8877-99AA-BBCCDDEEFF01", ""));
  CHECK(lab.installs("44332211-6655-8877-99aa-01ffeeddccbb", ""));
  CHECK(lab.installs(kStrangeUuid, "s1001%20%20"));
  CHECK(lab.installs(kStrangeUuid, "L1001"));
  for (const char* unset :
       {"", "00000000-0000-0000-0000-000000000000", "ffffffff-ffff-ffff-ffff-ffffffffffff",
        "03000200-0400-0500-0006-000700080009"}) {
    CHECK(lab.installs(unset, "B7777"));
  }
  lab.show(BootLab::kDisk, "", "", "L1001");
  lab.show(BootLab::kMemory, "", "0123456789", "Default string");
  CHECK(lab.installs(kStrangeUuid, "0123456789"));
  CHECK(lab.installs(kStrangeUuid, "Default%20string"));
  CHECK(lab.failure().empty());
}

TEST_CASE("a machine that is another declared one gets no installer, and is named") {
  IdentityLab lab;
  SUBCASE("by its UUID") {
    CHECK_FALSE(lab.installs(kNeighbourUuid, "S1001"));
  }
  SUBCASE("by its system's serial number") {
    CHECK_FALSE(lab.installs("", "S1002"));
  }
  SUBCASE("by the one on its label") {
    CHECK_FALSE(lab.installs(kStrangeUuid, "L1002"));
  }
  CHECK(has(lab.failure(), "its hostMac 02:00:00:00:00:01 is really memory1's"));
  CHECK(lab.seedOf(BootLab::kDisk).empty());
}

TEST_CASE("a machine that the site does not know gets no installer for a disk that it may have") {
  for (const char* disk : {"", "S6*"}) {
    IdentityLab lab(disk);
    CHECK_FALSE(lab.installs(kStrangeUuid, "B7777"));
    CHECK(has(lab.failure(), kStrangeUuid));
    CHECK(has(lab.failure(), kOwnUuid));
  }
  CHECK(IdentityLab("S6WX01").installs(kStrangeUuid, "B7777"));
}

TEST_CASE("a node that boots by another's MAC fails at once, and by an undeclared port does not") {
  IdentityLab lab;
  const std::string query = std::string("?uuid=") + kOwnUuid;
  lab.get("/v1/nodes/02-00-00-00-00-09" + query);
  CHECK(lab.failure().empty());
  lab.script(BootLab::kMemory, query);
  CHECK(has(lab.failure(), "02:00:00:00:00:02, which is memory1's hostMac"));
}

}  // namespace
}  // namespace rackform::testing
