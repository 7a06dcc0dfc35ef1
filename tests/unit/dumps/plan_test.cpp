#include <fmt/format.h>

#include <algorithm>

#include "engine/base/text.hpp"
#include "engine/domain/cabling/plan_sheet.hpp"
#include "tests/unit/dumps/samples.hpp"
#include "tests/unit/fabric_design/requests.hpp"

namespace rackform::testing {
namespace {

using fabric::Tier;

fabric::Design planOf(const std::string& text) {
  return cabling::readPlan({{"plan.csv", text}});
}

std::string planRefusal(const std::string& rows) {
  return refusalOf([&] { planOf("StartDevice,StartPort,EndDevice,EndPort\n" + rows); });
}

std::string briefly(const fabric::Design& design) {
  std::string text;
  for (const auto& cable : design.cables) {
    text += fmt::format("{}:{} {}:{} {}\n", design.nodeAt(cable.lower).name, cable.lower.port,
                        design.nodeAt(cable.upper).name, cable.upper.port, cable.gbps);
  }
  return text;
}

std::vector<std::string> fully(const fabric::Design& design) {
  const auto endText = [&](const fabric::End& end) {
    const auto& node = design.nodeAt(end);
    return fmt::format("{}:{} {} rail {} plane {} group {} pod {}", node.name, end.port,
                       nameOf(node.tier), node.rail, node.plane, node.leafGroup, node.pod);
  };
  std::vector lines{
      fmt::format("{} {} {} {}", int(design.medium), design.tiers, design.rails, design.planes)};
  for (const auto& cable : design.cables) {
    lines.push_back(fmt::format("{} - {} {} {} {}", endText(cable.lower), endText(cable.upper),
                                cable.gbps, cable.rail, cable.plane));
  }
  return lines;
}

TEST_CASE("the two real plans read as one fabric" * withoutFabricCaptures()) {
  const cabling::Sheet hosts{"hosts", fabricCapture("cabling/host-to-switch.csv")};
  const cabling::Sheet switches{"switches", fabricCapture("cabling/switch-to-switch.csv")};
  const auto design = cabling::readPlan({hosts, switches});
  CHECK(design.cables.size() == 720);
  CHECK(design.count(Tier::Host) == 40);  // Four names, in each of ten racks.
  CHECK(design.count(Tier::Leaf) == 20);
  CHECK(design.count(Tier::Spine) ==
        20);  // Two blades of ten directors, of which two share a name.
  const auto text = briefly(design);
  CHECK(text.starts_with("Server 1:IB Port 1 DSM07-0101-0806-01IB0:1 200\n"));
  CHECK(has(text, "Server 4 (F01C04-DR414):IB Port 8 DSM07-0101-0806-20IB0:16 200\n"));
  CHECK(has(text, "DSM07-0101-0806-01IB0:22 DSM07-0101-0806-01IB1/L02/U1:1 200\n"));
  CHECK(has(text, "DSM07-0101-0806-01IB0:31 DSM07-0101-0801-02IB1/L01/U1 (F01C04-DX448):1 200\n"));
  CHECK(cabling::readPlan({switches}).count(Tier::Leaf) == 20);
  CHECK(cabling::readPlan({hosts}).count(Tier::Host) == 40);
}

TEST_CASE("a plan reads alike however a spreadsheet saved it") {
  const std::string plain =
      "StartDevice,StartPort,EndDevice,EndPort,Speed\nn1,mlx5_0,a,1,400\na,33,b,5,400\n";
  for (const std::string& text : std::vector<std::string>{
           plain, "\xEF\xBB\xBF" + replaced(plain, "\n", "\r\n"),
           asUtf16(replaced(plain, ",", "\t")), "sep=;\n" + replaced(plain, ",", ";"),
           "#Fields:" + plain,
           "Hall 4, final\n,,,\n\n" +
               replaced(plain, "\na,", "\nUplinks,,,\n,,,,,,note,x\n#x,1,y,2\na,"),
           replaced(plain, "\na,", "\nStartDevice,StartPort,EndDevice,EndPort,Speed\na,"),
           plain + "b,5,a,33,400\n",
           ("SPEED,Port B,Device B,,port a,device a\n"
            "NDR,Port 01,a,x,mlx5_0,n1\n4xNDR,1/3/1,b,,33.0,A\n"),
           ("src_device,src_port,dst_device,dst_port,gbps\n"
            "\"n1\", mlx5_0 ,a,=\"1\",400G\na,17/1,b,sw3p1,400000\n"),
           "Name,NIC,Switch,Port,Speed\nn1,mlx5_0,a,P1,400\na,33,b,5,400\n",
           "Device,Port,Device,Port,Link speed\na,1,n1,n1 mlx5_0,400 Gb/s\nb,5,a,IB1/33,400\n"}) {
    CAPTURE(text);
    CHECK(briefly(planOf(text)) == "n1:mlx5_0 a:1 400\na:33 b:5 400\n");
  }
}

TEST_CASE("hosts whose ports are bare numbers are told from switches") {
  const auto design = planOf("From,From port,To,To port\nn1,1,a,1\nn2,1,a,2\na,33,b,1\n");
  CHECK(design.count(Tier::Host) == 2);
  CHECK(design.count(Tier::Spine) == 1);
}

TEST_CASE("every mistake in a plan is named at its row") {
  CHECK(planRefusal("n1,mlx5_0,a,7\nn2,mlx5_0,A,Port 7\nn3,,a,8\nn4,mlx5_0,,\nn5,ib0,a,3-Jan\n") ==
        "plan.csv:3:4: port 7 of A is used twice: in row 3, and in row 2\n"
        "plan.csv:4:2: the cable has no port on n3\n"
        "plan.csv:5:3: this end of the cable has no device\n"
        "plan.csv:6:4: the port has become the date '3-Jan'; format the column as text, and fill "
        "it again");
  CHECK(has(planRefusal("a,1,b,1\na,1,b,1\n"), "used twice"));
  CHECK(has(planRefusal("a,1,a,1\n"), "used twice"));
  CHECK(has(planRefusal("#REF!,1,b,1\nc,1,#REF!,2\n"), "'#REF!' is not a device's name"));
  CHECK(has(planRefusal("a,1,\"b,1\n"), "plan.csv:2:1: a quote"));
  CHECK(planRefusal("") == "plan.csv: lists no cables");
  CHECK(has(refusalOf([] { planOf("Rack,Serial\n1,2\n"); }), "has no headings"));
  const std::string sheet = "Host,Host port,Switch,Switch port\nn1,1,a,1\n";
  CHECK(has(refusalOf([&] { cabling::readPlan({{"x.csv", sheet}, {"y.csv", sheet}}); }),
            "y.csv:2:2: port 1 of n1 is used twice: in row 2, and in row 2 of x.csv"));
}

TEST_CASE("a cut sheet reads back as its design, and so do its cables alone") {
  for (const fabric::Demand& demand : std::vector<fabric::Demand>{
           {.model = kQm9700, .racks = 2, .hostsPerRack = 18, .rails = 4},
           {.model = kQm9700, .racks = 16, .hostsPerRack = 17, .rails = 2, .oversubscription = 1.1},
           {.model = kSn5600, .racks = 4, .hostsPerRack = 18, .rails = 2, .planes = 2}}) {
    auto design = fullDesign(demand);
    for (auto& cable : design.cables) cable.lower.port = replaced(cable.lower.port, "port", "eth");
    const auto sheet = cabling::planSheet(design);
    const auto read = planOf(sheet);
    CHECK(fully(read) == fully(design));
    CHECK(std::ranges::equal(read.cables, design.cables, {}, &fabric::Cable::hostAddress,
                             &fabric::Cable::hostAddress));
    CHECK(read.railPrefixLength >= design.railPrefixLength);
    const auto bare = replaced(replaced(sheet, " tier", " x"), ",rail,plane", ",x,x");
    CHECK(fully(planOf(bare)) == fully(design));
  }
}

TEST_CASE("a cut sheet shows cages and planned racks, and holds no formula") {
  auto request = requestFor({.model = kQm9700, .racks = 3, .hostsPerRack = 18, .rails = 1});
  request.racks = {rackAt(0, 6), rackAt(1, 1)};
  request.racks[1].active = false;
  request.racks[1].hosts[0].name = "=1+2,x";
  const auto sheet = cabling::planSheet(fabric::generate(request));
  const auto rows = split(replaced(sheet, "\r", ""), '\n');
  CHECK(rows[6] ==
        "r1,r1-c6,port0,,host,,leaf-01-01,6,cage 3 port 2,leaf,400,1,1,,expected,"
        "r1-c6:port0 to leaf-01-01:6");
  CHECK(rows[7] ==
        "r2,\"'=1+2,x\",port0,,host,,leaf-01-02,1,cage 1 port 1,leaf,400,1,1,,planned,"
        "\"'=1+2,x:port0 to leaf-01-02:1\"");
  CHECK(!has(sheet, "leaf-01-03"));
  CHECK(has(briefly(planOf(sheet)), "\n=1+2,x:port0 "));
}

}  // namespace
}  // namespace rackform::testing
