#include <algorithm>
#include <set>
#include <unordered_map>

#include "engine/base/error.hpp"
#include "engine/base/text.hpp"
#include "engine/domain/addressing.hpp"
#include "engine/domain/cabling/dump.hpp"
#include "engine/domain/cabling/dump_builder.hpp"

namespace rackform::cabling {
namespace dumps {
namespace {

/// A switch advertises its name with its domain, and is asked without.
std::string bareName(const std::string& name) {
  return lowercase(parseIpv4(name) ? name : name.substr(0, name.find('.')));
}

class Merger {
 public:
  explicit Merger(const std::vector<Seen>& parts) : parts_(parts) {
    whole_.medium = parts.front().medium;
    for (const auto& part : parts) {
      indexes_.emplace_back(part.nodes.size(), -1);
      for (const auto& name : part.asked) {
        if (asked_.insert(name).second) whole_.asked.push_back(name);
      }
    }
    if (std::ranges::any_of(parts, [](const Seen& part) { return part.asked.empty(); })) {
      whole_.asked.clear();
    }
    for (const auto& name : asked_) {
      const auto [found, added] = askedByBareName_.try_emplace(bareName(name), name);
      if (!added) found->second.clear();
    }
  }

  Seen run() {
    for (std::size_t part = 0; part < parts_.size(); ++part) {
      for (std::size_t node = 0; node < parts_[part].nodes.size(); ++node) {
        const auto& seen = parts_[part].nodes[node];
        const bool certain = seen.guid != 0 || asked_.contains(seen.name);
        if (seen.kind == SeenNode::Kind::Switch && certain && !identityOf(seen).empty()) {
          indexOf(part, node);
        }
      }
    }
    // Where two switches disagree, one of them has usually advertised an old name. So the cables
    // between switches that were asked come first.
    for (const bool first : {true, false}) {
      for (std::size_t part = 0; part < parts_.size(); ++part) {
        for (const auto& link : parts_[part].links) {
          const bool known = indexes_[part][std::size_t(link.one.node)] >= 0 &&
                             wasAsked(parts_[part].nodeAt(link.other));
          if (known == first) add(part, link);
        }
      }
    }
    return std::move(whole_);
  }

 private:
  std::string askedName(const std::string& name) const {
    if (asked_.contains(name)) return name;
    const auto found = askedByBareName_.find(bareName(name));
    return found == askedByBareName_.end() ? "" : found->second;
  }

  bool wasAsked(const SeenNode& node) const { return !askedName(node.name).empty(); }

  /// Empty for a node that cannot be known again. A host's name proves nothing.
  std::string identityOf(const SeenNode& node) const {
    if (node.guid != 0) return '#' + std::to_string(node.guid);
    if (node.name.empty() || node.kind != SeenNode::Kind::Switch) return "";
    return ' ' + (wasAsked(node) ? askedName(node.name) : lowercase(node.name));
  }

  int indexOf(std::size_t part, std::size_t at) {
    int& index = indexes_[part][at];
    if (index >= 0) return index;
    const SeenNode& node = parts_[part].nodes[at];
    index = static_cast<int>(whole_.nodes.size());
    if (const auto identity = identityOf(node); !identity.empty()) {
      index = nodes_.try_emplace(identity, index).first->second;
    }
    if (std::size_t(index) == whole_.nodes.size()) whole_.nodes.push_back(node);
    if (auto& known = whole_.nodes[std::size_t(index)]; known.name.empty()) known = node;
    return index;
  }

  /// The cable that is in this port already, or null.
  SeenLink* linkAt(std::size_t part, SeenEnd end) {
    const auto found = nodes_.find(identityOf(parts_[part].nodeAt(end)));
    if (found == nodes_.end()) return nullptr;
    end.node = found->second;
    const auto link = links_.find(portKey(end));
    return link == links_.end() ? nullptr : &whole_.links[link->second];
  }

  void add(std::size_t part, SeenLink link) {
    for (const SeenEnd* end : {&link.one, &link.other}) {
      // Tools differ on an adapter's GUID, and agree on a switch's.
      const bool reliable =
          parts_[part].nodeAt(*end).kind == SeenNode::Kind::Switch ||
          parts_[part].nodeAt(link.one).kind == parts_[part].nodeAt(link.other).kind;
      SeenLink* known = reliable ? linkAt(part, *end) : nullptr;
      if (known == nullptr) continue;
      if (link.gbps > 0 && (known->gbps == 0 || link.gbps < known->gbps)) {
        known->gbps = link.gbps;
        known->speed = link.speed;
      }
      return;
    }
    for (SeenEnd* end : {&link.one, &link.other}) {
      end->node = indexOf(part, std::size_t(end->node));
      links_.try_emplace(portKey(*end), whole_.links.size());
    }
    whole_.links.push_back(std::move(link));
  }

  const std::vector<Seen>& parts_;
  Seen whole_;
  std::set<std::string> asked_;
  std::unordered_map<std::string, std::string> askedByBareName_;  // Empty if several have it.
  std::vector<std::vector<int>> indexes_;                         // By part and node.
  std::unordered_map<std::string, int> nodes_;
  std::unordered_map<std::string, std::size_t> links_;
};

}  // namespace
}  // namespace dumps

Seen merged(std::vector<Seen> parts) {
  if (parts.empty()) return {};
  if (parts.size() == 1) return std::move(parts.front());
  for (const auto& part : parts) {
    if (part.medium != parts.front().medium) {
      throw Error("the dumps are of two networks, InfiniBand and Ethernet; check each by itself");
    }
  }
  return dumps::Merger(parts).run();
}

}  // namespace rackform::cabling
