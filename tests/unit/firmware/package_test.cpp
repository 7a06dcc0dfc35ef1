#include "engine/domain/package.hpp"

#include <doctest/doctest.h>

#include "engine/base/error.hpp"
#include "tests/unit/clients/fixtures.hpp"
#include "tests/unit/firmware/synthetic_package.hpp"

namespace rackform::testing {
namespace {

PackageHeader headerOf(const std::string& bytes) {
  return parsePackageHeader(bytes, bytes.size()).value();
}

/// Empty if all of it is sound. The payload is fed in pieces of `step` bytes.
std::string damageIn(const std::string& bytes, std::size_t step = 64) {
  try {
    const auto header = parsePackageHeader(bytes, bytes.size());
    if (!header) return "not PLDM";
    PayloadCheck payload(*header);
    for (std::size_t at = 0; at < bytes.size(); at += step) payload.add(bytes.substr(at, step));
    payload.finish();
    return {};
  } catch (const Error& error) {
    return error.what();
  }
}

Package::Versions versionsAs(const char* role, const SyntheticPackage& package) {
  return packageFor(role, headerOf(package.bytes())).versions();
}

}  // namespace

TEST_CASE("every revision of a header reads alike") {
  for (int revision = 0; revision <= 3; ++revision) {
    const auto bytes = gb300HmcPackage(revision).bytes();
    const auto header = headerOf(bytes);
    CHECK(header.minorRevision == revision);
    CHECK(header.name == "GB300-P4059_0002_250901.1.0");
    REQUIRE(header.records.size() == 6);
    CHECK(header.records[2].setVersion == "ERoT,SMR::");
    CHECK(header.records[2].components == std::vector<std::size_t>{0, 3});
    CHECK(header.records[2].apSku == "03040250");
    CHECK(header.records[2].ecSku == "4d35368b");
    CHECK(header.components.at(5).version == "97.10.4A.00.0D");
    CHECK(header.components.back().offset + header.components.back().size == bytes.size());
    CHECK(header.payloadChecksum.has_value() == (revision == 3));
  }
}

TEST_CASE("a package that is cut off anywhere is called so") {
  for (int revision = 0; revision <= 3; ++revision) {
    const auto bytes = gb300HmcPackage(revision).bytes();
    for (std::size_t kept = 1; kept < bytes.size(); ++kept)
      REQUIRE(damageIn(bytes.substr(0, kept)).starts_with("is cut off"));
  }
  CHECK(damageIn("") == "is empty");
}

TEST_CASE("a flipped bit is found anywhere in a header, and from 1.3 on anywhere at all") {
  for (const int revision : {0, 3}) {
    const auto sound = gb300HmcPackage(revision).bytes();
    const auto covered = revision == 3 ? sound.size() : headerOf(sound).size;
    for (std::size_t at = 16; at < covered; ++at) {
      auto bytes = sound;
      bytes[at] = static_cast<char>(bytes[at] ^ 1 << at % 8);
      REQUIRE(damageIn(bytes).starts_with("is c"));
    }
  }
}

TEST_CASE("the payload's checksum holds however it is read, and under an appended signature") {
  const auto bytes = gb300HmcPackage(3).bytes();
  for (const std::size_t step : {1U, 7U, 100U, 100'000U}) {
    CHECK(damageIn(bytes, step).empty());
    CHECK(damageIn(bytes + "a signature", step).empty());
  }
}

TEST_CASE("a record may name only components that are there") {
  auto package = gb300HmcPackage();
  package.records[0].components.push_back(9);
  CHECK(damageIn(package.bytes()) ==
        "is corrupt: a device record names a component that is not there");
  CHECK(damageIn("an OpenBMC image") == "not PLDM");
}

TEST_CASE("texts end at a NUL, and hold nothing that a terminal would obey") {
  auto package = gb300HmcPackage();
  package.name = std::string("a\x1b[2Jb\0rest", 11);
  CHECK(headerOf(package.bytes()).name == "a?[2Jb");
}

TEST_CASE("components map to inventory entries, each root of trust by its own record") {
  const Package package = packageFor("hmc", headerOf(gb300HmcPackage().bytes()));
  CHECK(package.versions() == Package::Versions{{"HGX_FW_BMC_*", "GB200Nvl-25.08-B"},
                                                {"HGX_FW_CPLD_*", "0.22"},
                                                {"HGX_FW_ERoT_BMC_*", "01.04.0031.0000_n04"},
                                                {"HGX_FW_ERoT_FPGA_*", "01.04.0031.0000_n04"},
                                                {"HGX_FW_FPGA_*", "1.60"},
                                                {"HGX_FW_GPU_*", "97.10.4A.00.0C"}});
  CHECK(package.untracked == std::vector<std::string>{"PCIeSwitch"});
  CHECK(package.gpuModel == "gb300");
  const auto images = package.imagesFor("HGX_FW_GPU_1");
  REQUIRE(images.size() == 2);
  CHECK(fitsSku(*images[1], "0x6D070000"));
  CHECK(fitsSku(*images[1], "0x00076d"));
  CHECK_FALSE(fitsSku(*images[0], "0x6D070000"));
}

TEST_CASE("in-band roles get their versions from a header too") {
  CHECK(versionsAs("switch-bios", {"GB200-P4978_0006_250205.1.0",
                                   {{"ERoT,SBIOS::", {0, 1}}},
                                   {{0xff00, "01.04"}, {0x38, "00.01.012"}}}) ==
        Package::Versions{{"BIOS", "00.01.012"}, {"EROT-CPU", "01.04"}});
  CHECK(
      versionsAs("switch-cpld",
                 {"GB200-P4978_0007", {{"CPLD::", {0}}}, {{0, "000370_REV0500_000377_REV0600"}}}) ==
      Package::Versions{{"CPLD1", "CPLD000370_REV0500"}, {"CPLD2", "CPLD000377_REV0600"}});
  CHECK(versionsAs("connectx", {"nic", {{"anything", {0}}}, {{1, "40.47.1026"}}}) ==
        Package::Versions{{"ConnectX-8*", "40.47.1026"}});
  CHECK(versionsAs("delta-pmc", {"3.2.3", {{"3.2.3", {0}}}, {{1, "3.2.3"}}}) ==
        Package::Versions{{"FW_PMC_primary", "3.2.3"}});
}

TEST_CASE("a header for other hardware is refused, by its part number or by its components") {
  auto package = gb300HmcPackage();
  CHECK_THROWS_WITH(versionsAs("bmc", package),
                    "is for other hardware: GB300-P4059_0002_250901.1.0 is a package for a compute "
                    "tray's HMC, not for the role bmc");
  CHECK_THROWS_WITH(versionsAs("bios", package),
                    "is for other hardware: it holds firmware for CPLD, GPU, HMC, SMR, and none "
                    "for the role bios");
  package.name = "renamed";
  CHECK_THROWS_AS(versionsAs("delta-psu", package), Error);
  CHECK(versionsAs("bmc", {"third party", {{"v2", {0}}}, {{1, "2"}}}).empty());
}

TEST_CASE("declared versions contradict a header only where no image has them") {
  const Package package = packageFor("hmc", headerOf(gb300HmcPackage().bytes()));
  CHECK(package
            .contradictions({{"HGX_FW_BMC_0", "25.08-B"},
                             {"HGX_FW_GPU_1", "97.10.4a.00.0d"},
                             {"HGX_InfoROM_GPU_*", "G548"}})
            .empty());
  CHECK(package.contradictions({{"HGX_FW_FPGA_0", "1.54"}}) ==
        std::vector<std::string>{"HGX_FW_FPGA_0 is declared as 1.54, and its header says 1.60"});
}

}  // namespace rackform::testing
