#include "engine/domain/cabling/compare_layout.hpp"

#include <algorithm>
#include <charconv>

#include "engine/base/text.hpp"

namespace rackform::cabling::comparing {
namespace {

/// "Port 07" is "7". NVIDIA's driver describes mlx5_0 as HCA-1.
std::string usualSpelling(std::string_view name) {
  std::string text = lowercase(name);
  const auto numberAfter = [&](std::string_view prefix) {
    int number = kNone;
    if (!text.starts_with(prefix)) return kNone;
    const char* end = text.data() + text.size();
    return std::from_chars(text.data() + prefix.size(), end, number).ptr == end ? number : kNone;
  };
  if (const int hca = numberAfter("hca-"); hca > 0) return "mlx5_" + std::to_string(hca - 1);
  if (const int port = std::max(numberAfter("port "), numberAfter("")); port >= 0) {
    return std::to_string(port);
  }
  return text;
}

std::string styleOf(std::string_view name) {
  std::string text = usualSpelling(name);
  std::erase_if(text, [](char c) { return c >= '0' && c <= '9'; });
  return text;
}

}  // namespace

std::string shortName(std::string_view name) {
  return lowercase(name.substr(0, name.find('.')));
}

Layout::Layout(const fabric::Design& design) : design_(design), portsByNode_(design.nodes.size()) {
  for (int index = 0; index < std::ssize(design.nodes); ++index) {
    const auto& name = node(index).name;
    nodesByName_.emplace(lowercase(name), index);
    if (name.find('.') == std::string::npos) continue;
    const auto [entry, fresh] = nodesByShortName_.emplace(shortName(name), index);
    if (!fresh) entry->second = kNone;
  }
  ports_.reserve(design.cables.size() * 2);
  for (const auto& cable : design.cables) {
    for (const auto* end : {&cable.lower, &cable.upper}) {
      const int port = add(end->node, end->port);
      portsByName_.numberOf(end->node, usualSpelling(end->port), port);
      portsByNode_[static_cast<std::size_t>(end->node)].push_back(port);
    }
  }
}

bool Layout::onHost(int port) const {
  return port != kNone && (*this)[port].node != kNone && !node((*this)[port].node).isSwitch();
}

int Layout::findNode(std::string_view name) const {
  const auto in = [](const auto& nodes, const std::string& key) {
    const auto found = nodes.find(key);
    return found == nodes.end() ? kNone : found->second;
  };
  if (name.empty()) return kNone;
  const auto whole = lowercase(name);
  if (const int index = in(nodesByName_, whole); index != kNone) return index;
  return std::max(in(nodesByName_, shortName(name)), in(nodesByShortName_, whole));
}

int Layout::portOf(int index, std::string_view name) {
  const int port = portsByName_.numberOf(index, usualSpelling(name), size());
  return port == size() ? add(index, name) : port;
}

bool Layout::namesPortsLike(int index, std::string_view name) const {
  if (name.empty()) return false;
  const auto style = styleOf(name);
  return std::ranges::any_of(portsOf(index),
                             [&](int port) { return styleOf((*this)[port].name) == style; });
}

int Layout::add(int index, std::string_view name) {
  ports_.push_back({.node = index, .name = name});
  return size() - 1;
}

}  // namespace rackform::cabling::comparing
