#include <doctest/doctest.h>

#include <algorithm>

#include "tests/unit/delivery/dock.hpp"

namespace rackform::testing {
namespace {

std::map<std::string, std::string> siteFrom(const std::string& sheet) {
  Dock dock;
  dock.import({sheet});
  return dock.files;
}

std::string utf16(const std::string& ascii) {
  std::string wide = "\xFF\xFE";
  for (const char c : ascii) wide += {c, '\0'};
  return wide;
}

TEST_CASE("a sheet imports alike however it was saved") {
  const auto clean = siteFrom(
      "rack,type,slot,serial,bmc_mac,password\n"
      "r001,compute,4,007,02:00:00:00:00:0a,\"a,\"\"b;\"\n"
      "r001,switch,3,008,02:00:00:00:00:0b,c\n");
  const std::string withByteOrderMark =
      "\xEF\xBB\xBFRack;Type;Slot;S/N;BMC MAC Address;Factory Password\r\n"
      "r001;Compute Tray;4;007;02-00-00-00-00-0A;\"a,\"\"b;\"\r\n"
      "r001;NVLink Switch Tray;3;008;0200.0000.000B;c\r\n;;;;;\r\n";
  const std::string asUtf16 = utf16(
      "PASSWORD\tMAC (BMC)\tSERIAL NO.\tSLOT #\tRACK\r\n"
      "c\t02000000000b\t008\t3\tR001\r\na,\"b;\t02000000000a\t007\t4\tR001");
  const std::string withTitleAndTotal =
      "sep=;\nDelivery 17, hall 4;;\n\n;Rack No;Position;Serial;MAC;Pwd;Notes\n"
      ";1;4.0;=\"007\";2:0:0:0:0:a;\"a,\"\"b;\";\"two\nlines\"\n\n"
      ";;3;'008;02 00 00 00 00 0b;c\n;Total;;2\n";
  const std::string withRepeatedHeader =
      "rack, slot, serial, bmcMac, password\r Rack 1 , c03, 007\u00a0, 02000000000a, "
      "\"a,\"\"b;\"\r"
      "slot,rack,password,serial,bmcMac\rr001-s01,r001,c,008,02000000000b\r"
      "c01,r001,,N/A,-\r";
  const std::string withPipes =
      "rack|type|tray|serial|ipmi mac|password\nr001|node|3|007|02000000000a|a,\"b;\n"
      "r001|NVSwitch|1|008|02000000000b|c\nr001|Management switch|1|X|02000000000c|d\n";
  for (const auto& sheet :
       {withByteOrderMark, asUtf16, withTitleAndTotal, withRepeatedHeader, withPipes}) {
    CAPTURE(sheet);
    CHECK(siteFrom(sheet) == clean);
  }
}

TEST_CASE("DPUs come as columns of their tray, or as rows") {
  const auto columns = siteFrom(
      "rack,physical slot,serial,DPU0 BMC MAC,DPU1 BMC MAC,DPU1 password,DPU1 MAC\n"
      "r1,4,T,020000000001,020000000002,p,020000000003\n");
  CHECK(columns == siteFrom("rack,type,slot,serial,BMC MAC,password\nr1,compute,4,T\n"
                            "r1,BlueField-3 DPU 2,4,,020000000002,p\nr1,DPU 1,4,,020000000001\n"));
  CHECK(columns == siteFrom("rack,slot,serial,BMC MAC,password\nr1,c3,T\n"
                            "r1,d5,,020000000001\nr1,d6,,020000000002,p\n"));
  const Site site = loadSite(MemoryFiles(columns));
  CHECK(site.inventory.at("r1-d06").bmcMac == "02:00:00:00:00:02");
  CHECK(site.inventory.at("r1-d06").parent == "r1-c03");
  CHECK(site.inventory.at("r1-d01").lifecycle == Lifecycle::Planned);
}

TEST_CASE_FIXTURE(Dock, "a slot is never guessed") {
  model = "gb300-nvl72";
  const auto placed = [&](const std::string& rows) {
    Dock other = *this;
    other.import({"rack,type,slot,serial\n" + rows});
    const Site loaded = other.site();
    return std::ranges::find(loaded.inventory.devices(), "X", &Device::serial)->name;
  };
  CHECK(placed("r1,compute,18,X\nr1,compute,27,Y\n") == "r1-c09");
  CHECK(placed("r1,compute,18,X\nr1,compute,9,Y\n") == "r1-c18");
  CHECK(placed("r1,switch,9,X\nr1,compute,27,Y\n") == "r1-s01");
  CHECK(placed("r1,,9,X\n") == "r1-s01");
  CHECK(refusal({"rack,type,slot,serial\nr1,compute,18,X\n"}) ==
        "1.csv:2:1: slot 18 may be r1-c09 or r1-c18; call the column 'physical slot' for the "
        "first, or 'tray' for the second");
  CHECK(refusal({"rack,slot,serial\nr1,8,X\nr1,9,Y\n"})
            .starts_with("1.csv:3:1: slot 9 of gb300-nvl72 is one of the switch trays, but"));
  CHECK(
      refusal({"rack,type,slot,serial\nr1,compute,9,X\nr1,compute,27,Y\n"}) ==
      "1.csv:2:1: 9 fits only as a count of compute trays, but on line 3, 27 fits only as a slot");
}

TEST_CASE_FIXTURE(Dock, "a bad sheet is refused with its cause, and no password is shown") {
  const std::string head = "rack,type,slot,serial,BMC MAC,password\n";
  for (const auto& [sheet, start] : std::vector<std::pair<std::string, std::string>>{
           {"", "1.csv: the file is empty"},
           {"PK\x03\x04...", "1.csv: this is a workbook"},
           {"r1,1,hunter2\n", "1.csv: no row has headings"},
           {"Title\nrack,serial\nr1,hunter2\n", "1.csv:2:1: no column is called 'slot'"},
           {head, "1.csv: no row has a serial or a MAC"},
           {"rack,slot,BMC MAC,IPMI MAC\n", "1.csv:1:4: the columns 'BMC MAC' and 'IPMI MAC' mean"},
           {head + "r1,c,1,1.23457E+11", "1.csv:2:4: 'serial' has become a rounded number"},
           {head + "r1,c,1,A,\"2,00E+10\"", "1.csv:2:5: 'BMC MAC' has become a rounded number"},
           {head + "r1,c,1,A,20000000001", "1.csv:2:5: 'BMC MAC' has fewer than 12 digits"},
           {head + "r1,c,1,\"1,234,567\"", "1.csv:2:4: 'serial' has been formatted as a number"},
           {head + "r1,c,1,A,,#NAME?", "1.csv:2:6: 'password' holds a spreadsheet's error"},
           {head + "r1,c,1,A,,hunter\xE9", "1.csv:2:6: 'password' holds a control character"},
           {head + "r1,c,1,A,hunter2", "1.csv:2:5: 'BMC MAC' is not one MAC address"},
           {head + "r1,c,1,A,ff:ff:ff:ff:ff:ff", "1.csv:2:5: 'BMC MAC' is a group or zero"},
           {head + "r1,c,1,A,,hunter,hunter", "1.csv:2:7: this row has more cells than"},
           {head + "r1,c,1,A,,\"hunter\nr1,c,2,B", "1.csv:2:1: a quote in this row is not closed"},
           {head + "r1,hunter,1,A", "1.csv:2:2: 'type' must be compute"},
           {head + "r1,c,hunter2,A,020000000001", "1.csv:2:3: 'slot' must be a number"},
           {head + "r1,c,1,A\nr1,c,,B", "1.csv:3:3: 'slot' must be a number"},
           {head + "../hunter,c,1,A", "1.csv:2:1: 'rack' is not a rack's name"},
           {head + ",c,1,A", "1.csv:2:1: 'rack' is empty"},
           {head + "r1,c,7,A", "1.csv:2:1: 7 is none of the compute trays of small"},
           {head + "r1,,7,A", "1.csv:2:1: small has no tray in slot 7"},
           {head + "r1,dpu,1,A", "1.csv:2:1: a tray of small has 2 DPUs; say which"}}) {
    const auto message = refusal({sheet});
    CHECK(message.substr(0, start.size()) == start);
    CHECK(message.find("hunter") == std::string::npos);
  }
}

}  // namespace
}  // namespace rackform::testing
