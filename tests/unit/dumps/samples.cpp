#include "tests/unit/dumps/samples.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <map>

#include "engine/base/files.hpp"
#include "engine/base/text.hpp"
#include "tests/unit/fabric_design/requests.hpp"

namespace rackform::testing {
namespace {

using cabling::Seen;
using cabling::SeenEnd;
using cabling::SeenLink;
using cabling::SeenNode;

constexpr const char* kFabricCaptures = RACKFORM_SOURCE_DIR "/../shared/data/fabric/";

bool isSwitchNode(const SeenNode& node) {
  return node.kind == SeenNode::Kind::Switch;
}

struct View {
  const SeenEnd& near;
  const SeenEnd& far;
  const SeenLink& link;
  const SeenNode& own;
  const SeenNode& peer;
};

std::string headingText(const SeenNode& node, Format format) {
  const bool sw = isSwitchNode(node);
  if (format == Format::LinkInfo) {
    return sw ? fmt::format("Switch: 0x{:016x} {}:\n", node.guid, node.description)
              : fmt::format("CA: {}:\n", node.description);
  }
  if (format != Format::Topology) return "";
  return fmt::format(
      "\nvendid=0x2c9\ndevid=0x1021\n{}guid=0x{:x}\n{} \"{}-{:016x}\"\t\t# \"{}\"{}\n",
      sw ? "switch" : "ca", node.guid, sw ? "Switch\t65" : "Ca\t1", sw ? 'S' : 'H', node.guid,
      node.description, sw ? " enhanced port 0 lid 7 lmc 0" : "");
}

std::string portText(const View& view, Format format) {
  const auto& [near, far, link, own, peer] = view;
  const auto guidOf = [](const SeenNode& node) {
    return isSwitchNode(node) ? "" : fmt::format("({:x}) ", node.guid);
  };
  if (format == Format::Topology) {
    return fmt::format("[{}]{}\t\"{}-{:016x}\"[{}]{}\t\t# {}\"{}\" lid {} {}\n", near.port,
                       guidOf(own), isSwitchNode(peer) ? 'S' : 'H', peer.guid, far.port,
                       guidOf(peer), isSwitchNode(own) ? "" : "lid 9 lmc 0 ", peer.description,
                       far.node, link.speed);
  }
  if (format == Format::Ports) {
    return fmt::format("{} {:5} {:>2} 0x{:016x} 4x NDR - {} {:5} {:>2} 0x{:016x} ( '{}' - '{}' )\n",
                       isSwitchNode(own) ? "SW" : "CA", near.node, near.port, own.guid,
                       isSwitchNode(peer) ? "SW" : "CA", far.node, far.port, peer.guid,
                       own.description, peer.description);
  }
  const bool lines = format == Format::LinkInfoLines;
  const auto start = lines ? fmt::format("0x{:016x} \"{:>30}\" ", own.guid, own.description)
                     : isSwitchNode(own) ? "      "
                                         : fmt::format("      0x{:016x} ", own.guid);
  return fmt::format(
      "{}{:6} {:>4}[  ] ==( 4X        106.25 Gbps Active/  LinkUp)==>  {}{:6} {:>4}[  ] \"{}\" ( "
      ")\n",
      start, near.node, near.port, lines ? fmt::format("0x{:016x} ", peer.guid) : "", far.node,
      far.port, peer.description);
}

std::string ufmText(const Seen& seen) {
  std::vector<std::string> links;
  const auto endText = [&](const char* side, const SeenEnd& end) {
    const auto& node = seen.nodeAt(end);
    return fmt::format(
        R"("{0}_guid": "{1:016x}", "{0}_port": "{2}", "{0}_port_node_description": "{3}")", side,
        node.guid, end.port, isSwitchNode(node) ? node.name + ":" + end.port : node.description);
  };
  links.reserve(seen.links.size());
  for (const auto& link : seen.links) {
    links.push_back(fmt::format("{{{},\n {}, \"width\": \"4x\"}}", endText("source", link.one),
                                endText("destination", link.other)));
  }
  return "[\n" + joined(links, ",\n") + "\n]\n";
}

std::string nvueText(const std::map<int, std::vector<View>>& views) {
  std::vector<std::string> switches;
  for (const auto& [node, own] : views) {
    if (!isSwitchNode(own.front().own)) continue;
    std::vector<std::string> ports;
    for (const auto& view : own) {
      ports.push_back(fmt::format(
          R"("{}": {{"link": {{"speed": "400G"}}, "lldp": {{"neighbor": {{"{}": {{"port": {{"name": "{}"}}}}}}}}}})",
          view.near.port, view.peer.name, view.far.port));
    }
    switches.push_back(fmt::format("\"{}\": {{{}}}", own.front().own.name, joined(ports, ",\n")));
  }
  return "{" + joined(switches, ",\n") + "}\n";
}

}  // namespace

doctest::skip withoutFabricCaptures() {
  static const bool absent = [] {
    if (std::filesystem::exists(kFabricCaptures)) return false;
    std::puts("SKIP: real dumps and plans: needs the captures in ../shared/data/fabric");
    return true;
  }();
  return doctest::skip(absent);
}

std::string fabricCapture(const std::string& path) {
  return readFile(kFabricCaptures + path, std::size_t{1} << 24U);
}

fabric::Design railDesign(int racks, int hosts, int rails, int tiers) {
  // A leaf takes one rack.
  return fullDesign({.model = kQm9700,
                     .racks = racks,
                     .hostsPerRack = hosts,
                     .rails = rails,
                     .tiers = tiers,
                     .mostHostsPerLeaf = hosts});
}

Seen seenOf(const fabric::Design& design) {
  const bool infiniBand = design.medium == fabric::Medium::InfiniBand;
  Seen seen{.medium = design.medium};
  std::map<int, int> switches;
  const auto add = [&](SeenNode node) {
    if (infiniBand) node.guid = 0x0c42a10300000000 + 8 * seen.nodes.size();
    seen.nodes.push_back(std::move(node));
    return int(seen.nodes.size()) - 1;
  };
  for (int at = 0; at < std::ssize(design.nodes); ++at) {
    const auto& node = design.nodes[std::size_t(at)];
    if (!node.isSwitch() || node.presence != fabric::Presence::Expected) continue;
    switches[at] = add({SeenNode::Kind::Switch, 0, "MF0;" + node.name + ":MQM9701/U1", node.name});
  }
  const auto endOf = [&](const fabric::End& end) -> SeenEnd {
    const auto& node = design.nodeAt(end);
    if (node.isSwitch()) return {switches.at(end.node), end.port};
    return {add({SeenNode::Kind::Adapter, 0, node.name + ' ' + end.port, node.name, end.port}),
            infiniBand ? "1" : end.port};
  };
  for (const auto& cable : design.cables) {
    if (design.presenceOf(cable) != fabric::Presence::Expected) continue;
    seen.links.push_back({endOf(cable.lower), endOf(cable.upper), 400, "4xNDR"});
  }
  return seen;
}

std::string dumpText(const Seen& seen, Format format) {
  if (format == Format::Ufm) return ufmText(seen);
  std::map<int, std::vector<View>> views;
  for (const auto& link : seen.links) {
    const auto& [one, other] = std::tie(link.one, link.other);
    views[one.node].push_back({one, other, link, seen.nodeAt(one), seen.nodeAt(other)});
    views[other.node].push_back({other, one, link, seen.nodeAt(other), seen.nodeAt(one)});
  }
  if (format == Format::Nvue) return nvueText(views);
  std::string text = format == Format::Topology ? "#\n# Topology file: generated today\n#\n" : "";
  for (const auto& [node, own] : views) {
    text += headingText(own.front().own, format);
    for (const auto& view : own) text += portText(view, format);
  }
  return text;
}

std::multiset<std::string> cablesOf(const Seen& seen) {
  const auto endText = [&](const SeenEnd& end) {
    const auto& node = seen.nodeAt(end);
    return fmt::format("{} {:x} {} {} {}", int(node.kind), node.guid, node.name, node.adapter,
                       end.port);
  };
  std::multiset<std::string> cables;
  for (const auto& link : seen.links) {
    const auto [low, high] =
        std::pair<std::string, std::string>(std::minmax(endText(link.one), endText(link.other)));
    cables.insert(fmt::format("{} - {}", low, high));
  }
  return cables;
}

int countOf(const Seen& seen, SeenNode::Kind kind) {
  return int(std::ranges::count(seen.nodes, kind, &SeenNode::kind));
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  std::string result;
  std::size_t done = 0;
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, done)) {
    result.append(text, done, at - done).append(to);
    done = at + from.size();
  }
  return text.replace(0, done, result);
}

std::string asUtf16(const std::string& ascii) {
  std::string wide = "\xFF\xFE";
  for (const char c : ascii) wide.append({c, '\0'});
  return wide;
}

}  // namespace rackform::testing
