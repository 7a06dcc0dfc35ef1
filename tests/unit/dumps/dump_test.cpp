#include "engine/domain/cabling/dump.hpp"

#include <algorithm>

#include "tests/unit/dumps/samples.hpp"
#include "tests/unit/fabric_design/requests.hpp"

namespace rackform::testing {
namespace {

using cabling::readDump;
using NodeKind = cabling::SeenNode::Kind;

std::string dumpRefusal(const std::string& text) {
  return refusalOf([&] { readDump(text, "dump.txt"); });
}

const cabling::SeenNode& nodeDescribed(const cabling::Seen& seen, const std::string& description) {
  const auto found = std::ranges::find(seen.nodes, description, &cabling::SeenNode::description);
  REQUIRE(found != seen.nodes.end());
  return *found;
}

cabling::Seen smallEthernet() {
  return seenOf(fullDesign({.model = kSn5600, .racks = 1, .hostsPerRack = 2, .rails = 2}));
}

TEST_CASE("the real dumps give their switches, adapters and cables" * withoutFabricCaptures()) {
  struct Truth {
    const char* file;
    int switches, adapters, aggregation;
    std::size_t links;
  };
  for (const auto& truth : {Truth{"gb200-8rack-ndr.txt", 40, 542, 40, 582 + 532},
                            {"selene-compute-hdr.txt", 666, 3675, 666, 12852},
                            {"small-lab.txt", 2, 12, 1, 16},
                            {"ports-mode-edr.txt", 4, 3, 0, 4}}) {
    CAPTURE(truth.file);
    const auto seen = readDump(fabricCapture(std::string("ibnetdiscover/") + truth.file), "x");
    CHECK(countOf(seen, NodeKind::Switch) == truth.switches);
    CHECK(countOf(seen, NodeKind::Adapter) == truth.adapters);
    CHECK(countOf(seen, NodeKind::Aggregation) == truth.aggregation);
    CHECK(seen.links.size() == truth.links);
  }
}

TEST_CASE("descriptions give names, unless any device could have them" * withoutFabricCaptures()) {
  const auto seen = readDump(fabricCapture("ibnetdiscover/gb200-8rack-ndr.txt"), "x");
  CHECK(nodeDescribed(seen, "MF0;A09-P1-IBLEAF-04-04:MQM9701/U1").name == "A09-P1-IBLEAF-04-04");
  CHECK(nodeDescribed(seen, "a06-p1-dgx-02-c01 HCA-6").name == "a06-p1-dgx-02-c01");
  CHECK(nodeDescribed(seen, "localhost HCA-2").adapter == "HCA-2");
  CHECK(std::ranges::count_if(seen.nodes, [](const auto& node) {
          return node.kind == NodeKind::Adapter && node.name.empty();
        }) == 69 + 5);
  CHECK(std::ranges::count(seen.links, 400, &cabling::SeenLink::gbps) == 1114);
}

TEST_CASE("an excerpt says that no switch of it is whole" * withoutFabricCaptures()) {
  const auto text = fabricCapture("ibnetdiscover/ports-mode-edr.txt");
  CHECK(readDump(text, "x").asked == std::vector<std::string>{""});
  CHECK(
      has(dumpRefusal(text.substr(0, text.find("SW  2052 35 0x506b4b03005c2740 4x"))), "cut off"));
}

TEST_CASE("the real dump is refused wherever it is cut" * withoutFabricCaptures()) {
  const auto text = fabricCapture("ibnetdiscover/small-lab.txt");
  for (std::size_t size = 0; size + 1 < text.size(); size += text[size] == '\n' ? 1 : 3) {
    CAPTURE(size);
    REQUIRE(dumpRefusal(text.substr(0, size)).starts_with("dump.txt: "));
  }
}

TEST_CASE("every format reads alike, however it was saved") {
  for (const bool ethernet : {false, true}) {
    const auto seen = ethernet ? smallEthernet() : seenOf(railDesign(2, 3, 2));
    std::vector<Format> formats{Format::Nvue};
    if (!ethernet) formats.assign(std::begin(kInfiniBandFormats), std::end(kInfiniBandFormats));
    for (const auto format : formats) {
      const auto text = dumpText(seen, format);
      for (const auto& variant :
           {text, "\xEF\xBB\xBF" + text, replaced(text, "\n", "\r\n"), asUtf16(text),
            replaced(text, "\t", "    "), replaced(text, "\t", ""), replaced(text, "\t", "\u00a0"),
            text.substr(0, text.size() - 1),
            "*** Switch room {restricted} ***\n[1]+ Done\n[root@ufm ~]# run\n" + text +
                "[root@ufm ~]# \n"}) {
        CAPTURE(variant);
        const auto read = readDump(variant, "x");
        CHECK(read.medium == seen.medium);
        CHECK(cablesOf(read) == cablesOf(seen));
        CHECK(read.nodes.size() == seen.nodes.size());
        CHECK(read.links.back().gbps == (format == Format::Ufm ? 0 : 400));
      }
    }
  }
}

TEST_CASE("every cut of every format is an error") {
  std::vector<std::string> texts{dumpText(smallEthernet(), Format::Nvue)};
  for (const auto format : kInfiniBandFormats) {
    texts.push_back(dumpText(seenOf(railDesign(1, 2, 1)), format));
  }
  for (const auto& text : texts) {
    for (std::size_t size = 0; size + 1 < text.size(); ++size) {
      CAPTURE(text.substr(0, size));
      const auto refusal = dumpRefusal(text.substr(0, size));
      REQUIRE(has(refusal, size > text.find('\n', 200) ? "cut off" : "dump.txt: "));
    }
  }
}

TEST_CASE("a dump that has lost any line with a cable is an error") {
  for (const auto format : {Format::Topology, Format::Ports, Format::LinkInfoLines}) {
    const auto text = dumpText(seenOf(railDesign(1, 2, 2)), format);
    for (std::size_t at = 0; at < text.size(); at = text.find('\n', at) + 1) {
      if (format == Format::Topology && text[at] != '[') continue;
      REQUIRE(has(dumpRefusal(std::string(text).erase(at, text.find('\n', at) - at)), "cut off"));
    }
  }
}

TEST_CASE("what is no dump, or two that disagree, is refused") {
  CHECK(dumpRefusal(" \n") == "dump.txt: is empty");
  CHECK(dumpRefusal("[]") == "dump.txt: lists no cables");
  CHECK(has(dumpRefusal("ibnetdiscover: command not found\n"), "is not the output of"));
  CHECK(has(dumpRefusal(R"({"error": "unauthorized"})"), "is not the output of"));
  CHECK(has(dumpRefusal(R"({"a": {"swp1": {}}, "b": {"status": 401}})"), "under \"b\""));
  CHECK(has(dumpRefusal(R"([{"source_guid": "ab", "source_port": "1"}])"), "link 1 lacks"));
  auto seen = seenOf(railDesign(1, 2, 1));
  const auto before = dumpText(seen, Format::Topology);
  CHECK(cablesOf(readDump(before + before, "x")) == cablesOf(seen));
  std::swap(seen.links[0].other, seen.links[1].other);
  CHECK(has(dumpRefusal(before + dumpText(seen, Format::Topology)), "two different cables"));
}

TEST_CASE("ibnetdiscover's options, directors and slow links are understood") {
  const auto seen = readDump(R"(Chassis 1 (guid 0xa0)
Switch	40 "S-00000000000000a0"		# "MF0;big:CS8500/L07/U2" base port 0 lid 1 lmc 0
[3][ext 9]	"H-00000000000000b0"[2](b2) 		# "the "odd" one" lid 2 4xHDR s=4 w=2 v=4
ibwarn: [77] mad_rpc: _do_madrpc failed
Ca	2 "H-00000000000000b0"		# "the "odd" one"
[2](b2) 	"S-00000000000000a0"[3][ext 9]		# lid 2 lmc 0 "big" lid 1 2xHDR s=4 w=2 v=4
)",
                             "x");
  REQUIRE(seen.links.size() == 1);
  CHECK(seen.nodes[0].name == "big/L07/U2");
  CHECK(seen.nodes[1].description == "the \"odd\" one");
  CHECK(seen.links[0].other.guid == 0xb2);
  CHECK(seen.links[0].gbps == 100);
}

TEST_CASE("iblinkinfo is read before a subnet manager has given out LIDs") {
  const auto seen = readDump(R"x(CA: ubuntu HCA-1:
      0x00000000000000b1      0    1[  ] ==( 1X       14.0625 Gbps Initialize/  LinkUp)==>       0    1[  ] "s" (Could be 4X )
CA: ubuntu HCA-1:
      0x00000000000000b2      0    1[  ] ==( 4X  10.0 Gbps (FDR10) Initialize/  LinkUp)==>       0    3[  ] "s" ( )
Switch: 0x00000000000000a0 s:
           0    1[  ] ==( 1X       14.0625 Gbps Initialize/  LinkUp) (HOQ:0 VL_Stall:7)==>       0    1[  ] "ubuntu HCA-1" ( )
           0    2[  ] ==(                Down/ Polling)==>             [  ] "" ( )
           0    3[  ] ==( 4X  10.0 Gbps (FDR10) Initialize/  LinkUp)==>       0    1[  ] "ubuntu HCA-1" ( )
)x",
                             "x");
  CHECK(cablesOf(seen) ==
        std::multiset<std::string>{"0 a0 s  1 - 1 b1  HCA-1 1", "0 a0 s  3 - 1 b2  HCA-1 1"});
  CHECK(seen.links[0].gbps == 14);
  CHECK(seen.links[1].speed == "4xFDR10");
}

TEST_CASE("UFM's adapters are told apart by their ports' names, not by the host's GUID") {
  const auto seen = readDump(R"([
    {"source_guid": "a0", "source_port": "5", "source_port_node_description": "leaf:1/3/1",
     "destination_guid": "b0", "destination_port": "1", "destination_port_name": "b4_1",
     "destination_port_node_description": "n1 mlx5_4", "width": "4x"},
    {"source_guid": "b0", "source_port": "1", "source_port_dname": "HCA-2/1", "width": "IB_1x",
     "destination_guid": "a0", "destination_port": 6, "name": "a0_6:b8_1"}])",
                             "x");
  CHECK(cablesOf(seen) ==
        std::multiset<std::string>{"0 a0 leaf  5 - 1 b4 n1 mlx5_4 1", "0 a0 leaf  6 - 1 b8   1"});
  CHECK(seen.links[1].speed == "1x");
}

TEST_CASE("NVUE's neighbours leave out what is stale, down or for management") {
  const std::string answer = R"({
    "eth0": {"lldp": {"neighbor": {"oob": {"port": {"name": "swp1"}}}}},
    "swp1": {"link": {"oper-status": "down"}, "lldp": {"neighbor": {"n1": {"port": {"name": "a"}}}}},
    "swp2": {"link": {"speed": "200G"}, "lldp": {"neighbor": {
      "old": {"age": 900, "port": {"name": "eth1"}},
      "n2": {"age": 9, "port": {"name": "AA:BB:CC:00:11:22", "description": "eth_r0"}}}}},
    "swp3": {}})";
  const auto seen = cabling::readNvueNeighbours(answer, "leaf1");
  CHECK(cablesOf(seen) == std::multiset<std::string>{"0 0 leaf1  swp2 - 1 0 n2 eth_r0 eth_r0"});
  CHECK(seen.links[0].other.mac == "aa:bb:cc:00:11:22");
  CHECK(seen.links[0].gbps == 200);
  CHECK(seen.asked == std::vector<std::string>{"leaf1"});
  CHECK(cablesOf(readDump(answer, "dumps/leaf1.json")) == cablesOf(seen));
  CHECK(cablesOf(readDump("cumulus@leaf1:mgmt:~$ nv show\n" + answer, "x")) == cablesOf(seen));
  CHECK(cabling::readNvueNeighbours("{}", "leaf1").nodes.size() == 1);
  CHECK(has(refusalOf([&] { cabling::readNvueNeighbours(answer.substr(0, 99), "leaf1"); }),
            "the answer of leaf1 is cut off"));
}

TEST_CASE("lldpctl is read in both of its JSON forms") {
  for (const auto* text :
       {R"({"lldp": {"interface": {"ens1": {"chassis": {"leaf1": {"id": {"value": "x"}}},
            "port": {"id": {"type": "ifname", "value": "swp7"}}}}}})",
        R"({"lldp": {"interface": [{"ens1": {"chassis": {"leaf1": {}},
            "port": {"id": {"value": "swp7"}}}}]}})",
        R"({"lldp": [{"interface": [{"name": "ens1", "port": [{"id": [{"value": "swp7"}]}],
            "chassis": [{"id": [{"value": "x"}], "name": [{"value": "leaf1"}]}]}]}]})"}) {
    CHECK(cablesOf(readDump(text, "n1.json")) ==
          std::multiset<std::string>{"0 0 leaf1  swp7 - 1 0 n1 ens1 ens1"});
  }
}

TEST_CASE("NetQ's graph gives names and breakout ports" * withoutFabricCaptures()) {
  const auto seen = readDump(fabricCapture("netq/topology-graph.json"), "x");
  CHECK(countOf(seen, NodeKind::Switch) == 3);
  CHECK(countOf(seen, NodeKind::Adapter) == 32);
  CHECK(seen.links.size() == 32 + 28 + 19);
  CHECK(cablesOf(seen).contains("0 0 net-unit-l2  swp17s0 - 1 0 dgx-05 ens4f0np0 ens4f0np0"));
}

TEST_CASE("merged dumps have each cable once") {
  const auto answer = [](const std::string& own, const std::string& port, const std::string& peer,
                         const std::string& peerPort) {
    return cabling::readNvueNeighbours(R"({")" + port + R"(": {"lldp": {"neighbor": {")" + peer +
                                           R"(": {"port": {"name": ")" + peerPort + "\"}}}}}}",
                                       own);
  };
  for (const auto* advertised : {"leaf1", "LEAF1.example.com", "cumulus", "old-name"}) {
    CAPTURE(advertised);
    const auto seen = cabling::merged({answer("spine1", "swp1", advertised, "swp33"),
                                       answer("leaf1", "swp33", "spine1", "swp1")});
    CHECK(cablesOf(seen) == std::multiset<std::string>{"0 0 leaf1  swp33 - 0 0 spine1  swp1"});
    CHECK(seen.nodes.size() == 2);
    CHECK(seen.asked.size() == 2);
  }
  const auto seen = seenOf(railDesign(1, 2, 2));
  const auto both = cabling::merged(
      {readDump(dumpText(seen, Format::Ufm), "x"), readDump(dumpText(seen, Format::Ports), "x")});
  CHECK(cablesOf(both) == cablesOf(seen));
  CHECK(both.links[0].gbps == 400);
  CHECK(has(refusalOf([&] { cabling::merged({seen, smallEthernet()}); }), "two networks"));
}

}  // namespace
}  // namespace rackform::testing
