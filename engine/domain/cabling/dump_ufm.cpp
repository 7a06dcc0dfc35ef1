// UFM's answer to GET /resources/links.

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/error.hpp"
#include "engine/base/text.hpp"
#include "engine/domain/cabling/dump_builder.hpp"
#include "engine/domain/cabling/dump_json.hpp"
#include "engine/domain/cabling/dump_lines.hpp"
#include "engine/domain/cabling/host_ports.hpp"

namespace rackform::cabling::dumps {
namespace {

struct UfmEnd {
  Guid system = 0;  // All the adapters of a host share it.
  Guid guid = 0;
  int port = 0;
  std::string_view label;
  std::string_view description;

  bool isSwitch() const {
    if (label.starts_with("HCA-")) return false;
    return description.empty() || description.find(':') != std::string_view::npos || port > 2;
  }
};

/// A port's name is "GUID_NUMBER".
Guid guidOfPortName(std::string_view name) {
  return parseGuid(name.substr(0, name.find('_')));
}

UfmEnd ufmEnd(JsonView link, const std::string& side) {
  const auto port = link[side + "_port"];
  const auto number = port.integer().value_or(Cursor(port.view()).number());
  return {.system = parseGuid(link[side + "_guid"].view()),
          .guid = guidOfPortName(link[side + "_port_name"].view()),
          .port = static_cast<int>(std::clamp<std::int64_t>(number, 0, 65535)),
          .label = link[side + "_port_dname"].view(),
          .description = link[side + "_port_node_description"].view()};
}

/// Older releases name the ports only in the link's name, in either order.
Guid guidInLinkName(std::string_view name, const UfmEnd& end, const UfmEnd& peer) {
  const auto ports = split(name, ':');
  if (ports.size() != 2 || end.isSwitch()) return end.system;
  const Guid guid = guidOfPortName(ports[guidOfPortName(ports[0]) == peer.system ? 1 : 0]);
  return guid != 0 ? guid : end.system;
}

/// "NAME:1/3/1", or "NAME:L01/U1/7" on a director.
std::string switchOfUfmPort(std::string_view description) {
  const auto colon = description.rfind(':');
  if (description.starts_with("MF0;") || colon == std::string_view::npos) {
    return std::string(description);
  }
  std::string name(description.substr(0, colon));
  const auto label = split(description.substr(colon + 1), '/');
  if (label.size() == 3 && label[1].starts_with('U')) name += '/' + label[0] + '/' + label[1];
  return name;
}

SeenEnd addUfmEnd(Builder& builder, const UfmEnd& end) {
  const auto port = std::to_string(end.port);
  if (end.isSwitch()) return {builder.node(true, end.guid, switchOfUfmPort(end.description)), port};
  return {builder.node(false, end.guid, end.description), port, end.guid};
}

}  // namespace

bool isUfmLinks(JsonView document) {
  return !document.items().empty() && JsonView(document.items()[0])["source_guid"].exists();
}

Seen readUfmLinks(JsonView document) {
  Builder builder;
  int count = 0;
  for (const JsonView link : document.items()) {
    ++count;
    auto source = ufmEnd(link, "source");
    auto destination = ufmEnd(link, "destination");
    if (source.system == 0 || destination.system == 0 || source.port == 0 ||
        destination.port == 0) {
      throw Error(fmt::format("link {} lacks the GUID or the port of one of its ends", count));
    }
    const auto name = link["name"].view();
    if (source.guid == 0) source.guid = guidInLinkName(name, source, destination);
    if (destination.guid == 0) destination.guid = guidInLinkName(name, destination, source);
    auto width = link["width"].view();
    if (width.starts_with("IB_")) width.remove_prefix(3);
    SeenEnd from = addUfmEnd(builder, source);
    builder.report(std::move(from), addUfmEnd(builder, destination), width, 0);
  }
  return std::move(builder.seen());
}

}  // namespace rackform::cabling::dumps
