#include "engine/domain/cabling/dump_builder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "engine/base/error.hpp"
#include "engine/base/text.hpp"
#include "engine/domain/cabling/host_ports.hpp"

namespace rackform::cabling::dumps {
namespace {

/// What firmware writes: "MT4129 ConnectX7   Mellanox Technologies".
bool namesOnlyAModel(std::string_view description) {
  constexpr std::array kWords{"Mellanox Technologies", "ConnectX", "BlueField", "NVIDIA "};
  return std::ranges::any_of(
      kWords, [&](const char* word) { return description.find(word) != std::string_view::npos; });
}

/// "MF0;NAME:MQM9701/U1". A director is many switches, so each keeps its "/L01/U1".
std::string switchNameIn(std::string_view description) {
  if (!description.starts_with("MF0;")) return std::string(description);
  description.remove_prefix(4);
  const auto colon = std::min(description.rfind(':'), description.size());
  std::string name(description.substr(0, colon));
  const auto model = description.substr(colon);
  if (std::ranges::count(model, '/') == 2) name += model.substr(model.find('/'));
  return name;
}

/// "HOST mlx5_0", "HOST HCA-1", or either alone.
void nameAdapter(SeenNode& node) {
  const std::string_view text = node.description;
  const auto space = text.find(' ');
  if (space != std::string_view::npos) {
    node.name = text.substr(0, space);
    node.adapter = trimmed(text.substr(space));
  } else if (text.starts_with("mlx5_") || text.starts_with("HCA-")) {
    node.adapter = text;
  } else {
    node.name = text;
  }
}

}  // namespace

bool isGivenName(std::string_view name) {
  constexpr std::array kFactory{"", "localhost", "ubuntu", "debian", "(none)", "cumulus", "nvos"};
  return std::ranges::count(kFactory, lowercase(name.substr(0, name.find('.')))) == 0;
}

SeenNode describedNode(bool isSwitch, Guid guid, std::string_view description) {
  constexpr std::size_t kLongest = 200;
  SeenNode node{.kind = isSwitch ? SeenNode::Kind::Switch : SeenNode::Kind::Adapter,
                .guid = guid,
                .description = printable(trimmed(description), kLongest)};
  if (!isSwitch && node.description.find("Aggregation Node") != std::string::npos) {
    node.kind = SeenNode::Kind::Aggregation;
  } else if (namesOnlyAModel(node.description)) {
    return node;
  } else if (isSwitch) {
    node.name = switchNameIn(node.description);
  } else {
    nameAdapter(node);
  }
  if (!isGivenName(node.name)) node.name.clear();
  return node;
}

double gbpsOf(std::string_view speed) {
  static constexpr std::array<std::pair<std::string_view, double>, 9> kLanes{{{"xSDR", 2.5},
                                                                              {"xDDR", 5},
                                                                              {"xQDR", 10},
                                                                              {"xFDR10", 10},
                                                                              {"xFDR", 14},
                                                                              {"xEDR", 25},
                                                                              {"xHDR", 50},
                                                                              {"xNDR", 100},
                                                                              {"xXDR", 200}}};
  std::uint8_t lanes = 0;
  const char* end = speed.data() + speed.size();
  const std::string_view rest(std::from_chars(speed.data(), speed.data() + speed.size(), lanes).ptr,
                              end);
  for (const auto& [name, gbps] : kLanes) {
    if (rest == name) return lanes * gbps;
  }
  return 0;
}

std::string portKey(const SeenEnd& end) {
  return std::to_string(end.node) + ' ' + (end.port.empty() ? end.mac : end.port);
}

int Builder::node(bool isSwitch, Guid guid, std::string_view description) {
  const auto [found, added] = nodes_.try_emplace(guid, static_cast<int>(seen_.nodes.size()));
  if (added) {
    seen_.nodes.push_back(describedNode(isSwitch, guid, description));
  } else if (auto& known = seen_.nodes[std::size_t(found->second)]; known.description.empty()) {
    known = describedNode(isSwitch, guid, description);
  }
  return found->second;
}

std::string Builder::portText(const SeenEnd& end) const {
  const auto& node = seen_.nodeAt(end);
  return fmt::format("port {} of {}", end.port,
                     node.name.empty()      ? guidText(node.guid)
                     : node.adapter.empty() ? node.name
                                            : node.name + ' ' + node.adapter);
}

void Builder::report(SeenEnd from, SeenEnd to, std::string_view speed, int line) {
  const auto same = [](const SeenEnd& a, const SeenEnd& b) {
    return a.node == b.node && a.port == b.port;
  };
  const std::size_t next = seen_.links.size();
  const auto linkAt = [&](const SeenEnd& end) {
    return std::size_t(
        linkAt_.numberOf(end.node, end.port.empty() ? end.mac : end.port, int(next)));
  };
  const auto here = linkAt(from);
  const auto there = linkAt(to);
  const double gbps = gbpsOf(speed);
  if (here != there ||
      (here != next && same(from, to) != same(seen_.links[here].one, seen_.links[here].other))) {
    throw Error(fmt::format("{}{} has two different cables; give one dump, taken at one time",
                            line > 0 ? fmt::format("line {}: ", line) : "",
                            portText(here != next ? from : to)));
  }
  if (here == next) {
    confirmed_.push_back(same(from, to));  // A loopback plug.
    seen_.links.push_back({std::move(from), std::move(to), gbps, printable(speed)});
    return;
  }
  SeenLink& link = seen_.links[here];
  if (!same(link.other, from)) return;
  confirmed_[here] = true;
  if (from.guid != 0) link.other.guid = from.guid;
  if (link.one.guid == 0) link.one.guid = to.guid;
  if (gbps > 0 && (link.gbps == 0 || gbps < link.gbps)) {
    link.gbps = gbps;
    link.speed = speed;
  }
}

std::vector<const SeenLink*> Builder::oneSided() const {
  std::vector<const SeenLink*> links;
  for (std::size_t at = 0; at < confirmed_.size(); ++at) {
    if (!confirmed_[at]) links.push_back(&seen_.links[at]);
  }
  return links;
}

void Builder::requireBothEnds() const {
  const auto links = oneSided();
  if (links.empty()) return;
  throw Error(fmt::format(
      "is cut off, or filtered: it shows {} from one end only, such as {}, and nothing from {}; "
      "take the whole dump again",
      counted(links.size(), "cable"), portText(links[0]->one), portText(links[0]->other)));
}

}  // namespace rackform::cabling::dumps
