#include "providers/redfish/bmc.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "engine/contract/provider.hpp"

namespace rackform::redfish {
namespace {

constexpr int kMostPages = 64;
constexpr std::size_t kMostMembers = 1000;

std::string below(std::string uri, const std::string& name) {
  if (!uri.ends_with('/')) uri += '/';
  return uri + name;
}

/// ETags come weak, empty or doubly quoted, and some BMCs take only "*" or none at all.
std::vector<std::string> preconditionsFor(std::string etag, bool required) {
  if (etag.starts_with("\"\"") && etag.size() > 4) etag = etag.substr(1, etag.size() - 2);
  if (etag.empty() || etag == "\"\"" || etag != printable(etag)) {
    if (required) return {"*", ""};
    return {"", "*"};
  }
  if (etag.starts_with("W/")) return {etag, etag.substr(2), "*", ""};
  return {etag, "*", ""};
}

/// System_0 by name, since some trays list their GPU baseboard first; else the first that can be
/// reset.
int hostRank(const json::value& system) {
  const JsonView view = system;
  if (view["Id"].view() == "System_0") return 0;
  if (view["Id"].view().starts_with("HGX_")) return 3;
  return view["Actions"]["#ComputerSystem.Reset"].exists() ? 1 : 2;
}

/// LiteOn lists an alias first, which has no sensors or supplies behind its links.
int shelfRank(const json::value& chassis) {
  const JsonView view = chassis;
  if (view["Id"].view() == "powershelf") return 0;
  if (!view["PowerSubsystem"].exists()) return 3;
  return lowercase(view["Id"].view()).starts_with("powershelf") ? 1 : 2;
}

Builder::Match makerOf(JsonView resource) {
  return {deviceText(resource["Manufacturer"]), deviceText(resource["Model"])};
}

}  // namespace

std::string lastSegment(std::string_view uri) {
  if (uri.ends_with('/')) uri.remove_suffix(1);
  return printable(uri.substr(uri.rfind('/') + 1), 100);
}

Bmc::Bmc(const Context& context, const Device& device)
    : context_(context),
      device_(device),
      intent_(context.site.machines.at(device.name)),
      session_(context, device, *intent_.access) {}

std::optional<json::value> Bmc::find(const std::string& uri) {
  if (uri.empty()) return std::nullopt;
  const auto path = session_.link().pathOf(uri);
  Reply reply = session_.send({.path = path});
  if (reply.status() == 404) return std::nullopt;
  if (!reply.ok()) throw Error(fmt::format("GET {} answered {}", path, reply.describe()));
  return std::move(reply.body);
}

json::value Bmc::get(const std::string& uri) {
  auto found = find(session_.link().pathOf(uri));
  // Resources come and go while a controller starts up.
  if (!found) throw Unreachable(fmt::format("GET {} answered 404", uri), {});
  return std::move(*found);
}

bool Bmc::isAmi() {
  const JsonView root = session_.root();
  return root["Vendor"].view() == "AMI" || root["Oem"]["Ami"].exists();
}

bool Bmc::expands() {
  const JsonView offer = session_.root()["ProtocolFeaturesSupported"]["ExpandQuery"];
  // AMI's $expand drops properties, and there is no telling which.
  return offer["NoLinks"].boolean().value_or(false) && !isAmi() && !expandRefused_;
}

std::optional<json::value> Bmc::firstPage(const std::string& uri) {
  if (!expands() || uri.empty()) return find(uri);

  const JsonView offer = session_.root()["ProtocolFeaturesSupported"]["ExpandQuery"];
  const bool levels = offer["Levels"].boolean().value_or(false);
  const auto path = session_.link().pathOf(uri) + (levels ? "?$expand=.($levels=1)" : "?$expand=.");
  Reply reply = session_.send({.path = path});
  if (reply.ok()) return std::move(reply.body);
  auto plain = find(uri);
  expandRefused_ = plain.has_value();
  return plain;
}

std::vector<json::value> Bmc::allPages(const std::string& uri, std::optional<json::value> page) {
  std::vector<json::value> listed;
  for (int pages = 1; page; ++pages) {
    if (auto* list = page->as_object().if_contains("Members");
        list != nullptr && list->is_array()) {
      std::ranges::move(list->get_array(), std::back_inserter(listed));
    }
    const auto next = JsonView(*page)["Members@odata.nextLink"].text();
    if (listed.size() > kMostMembers || (!next.empty() && pages == kMostPages)) {
      throw Unreachable(fmt::format("{} does not end within {} pages and {} members", uri,
                                    kMostPages, kMostMembers),
                        {.transient = false});
    }
    if (next.empty()) break;
    page.emplace(get(next));
  }
  return listed;
}

std::vector<std::string> Bmc::memberUris(const std::string& uri) {
  std::vector<std::string> uris;
  for (const auto& member : allPages(uri, find(uri))) uris.push_back(linkIn(member));
  return uris;
}

std::optional<std::vector<json::value>> Bmc::members(const std::string& uri,
                                                     std::string_view complete) {
  auto page = firstPage(uri);
  if (!page) return std::nullopt;
  std::vector<json::value> full;
  for (auto& member : allPages(uri, std::move(page))) {
    const auto link = linkIn(member);
    if (!link.empty()) session_.link().pathOf(link);
    if (member.is_object() && member.get_object().contains(complete)) {
      full.push_back(std::move(member));
    } else if (auto read = find(link)) {
      full.push_back(std::move(*read));
    }
  }
  return full;
}

// A builder in the catalog keeps the standard's URIs, which saves reading each parent for its link.
// If one turns out not to, the links are followed after all.

std::optional<std::vector<json::value>> Bmc::membersBelow(const std::string& parent,
                                                          const std::vector<std::string>& path,
                                                          std::string_view complete) {
  if (parent.empty()) return std::nullopt;
  if (builder() != nullptr) {
    if (auto found = members(below(parent, joined(path, "/")), complete)) return found;
  }
  std::string uri = parent;
  for (const auto& name : path) {
    const auto resource = find(uri);
    uri = resource ? linkIn(JsonView(*resource)[name]) : "";
  }
  return members(uri, complete);
}

std::optional<json::value> Bmc::findBelow(const std::string& parent, const std::string& name) {
  if (!parent.empty() && builder() != nullptr) {
    if (auto found = find(below(parent, name))) return found;
  }
  const auto resource = find(parent);
  return resource ? find(linkIn(JsonView(*resource)[name])) : std::nullopt;
}

void Bmc::patch(const std::string& uri, const json::object& body) {
  const auto path = session_.link().pathOf(uri);
  std::string etag;
  try {
    const Reply current = session_.send({.path = path});
    etag = current.response.header("etag");
    if (etag.empty()) etag = JsonView(current.body)["@odata.etag"].text();
  } catch (
      const PasswordChangeRequired&) {  // NOLINT(bugprone-empty-catch): it may still be written.
  }
  std::string refusal;
  for (const auto& precondition : preconditionsFor(etag, isAmi())) {
    http::Request request{.method = "PATCH", .path = path, .body = json::serialize(body)};
    if (!precondition.empty()) request.headers.emplace_back("If-Match", precondition);
    const Reply reply = session_.send(request);
    if (reply.ok()) return;
    refusal = reply.describe();
    if (reply.status() != 412 && reply.status() != 428) break;
  }
  throw Error(fmt::format("PATCH {} answered {}", path, refusal));
}

void Bmc::post(const std::string& uri, const json::object& body) {
  const auto path = session_.link().pathOf(uri);
  const Reply reply =
      session_.send({.method = "POST", .path = path, .body = json::serialize(body)});
  if (!reply.ok()) throw Error(fmt::format("POST {} answered {}", path, reply.describe()));
}

json::value Bmc::system() {
  if (!systemUri_.empty()) return get(systemUri_);
  auto systems = members(rootLink("Systems"), "PowerState").value_or(std::vector<json::value>{});
  const auto host = std::ranges::min_element(systems, {}, hostRank);
  if (host == systems.end() || hostRank(*host) == 3) {
    if (device_.role == Role::Compute) throw Unreachable("the BMC lists no host system", {});
    return nullptr;
  }
  systemUri_ = linkIn(*host);
  maker_ = makerOf(*host);
  const auto& managers = JsonView(*host)["Links"]["ManagedBy"].items();
  if (!managers.empty()) managerUri_ = linkIn(managers.front());
  return std::move(*host);
}

json::value Bmc::equipment() {
  if (!equipmentUri_.empty()) return get(equipmentUri_);
  const bool cooling = device_.role == Role::Cooling;
  std::string collection = rootLink("Chassis");
  if (cooling) {
    const auto thermal = find(rootLink("ThermalEquipment")).value_or(nullptr);
    collection = linkIn(JsonView(thermal)["CDUs"]);
  }
  auto found = members(collection, "Status").value_or(std::vector<json::value>{});
  if (found.empty()) {
    throw Unreachable(cooling ? "it lists no cooling unit under ThermalEquipment/CDUs"
                              : "it lists no chassis, as a power shelf does",
                      {});
  }
  json::value& chosen = cooling ? found.front() : *std::ranges::min_element(found, {}, shelfRank);
  equipmentUri_ = linkIn(chosen);
  maker_ = makerOf(chosen);
  return std::move(chosen);
}

std::string Bmc::managerUri() {
  if (managerUri_.empty())
    managerUri_ = linkIn(session_.root()["Links"]["ManagerProvidingService"]);
  if (managerUri_.empty()) system();
  if (managerUri_.empty()) {
    const auto managers = memberUris(rootLink("Managers"));
    if (!managers.empty()) managerUri_ = managers.front();
  }
  return managerUri_;
}

std::string Bmc::chassisUri(const std::string& id) {
  const auto collection = rootLink("Chassis");
  return id.empty() || collection.empty() ? "" : below(collection, id);
}

const Builder* Bmc::builderMatching(const Builder::Match& maker) const {
  for (const auto& [name, candidate] : context_.site.builders) {
    // A compute tray on a bench is declared as a server.
    const bool benched = device_.role == Role::Server && candidate.device == Role::Compute;
    if (candidate.device != device_.role && !benched) continue;
    for (const auto& match : candidate.matches) {
      if (globMatches(lowercase(match.vendor), lowercase(maker.vendor)) &&
          globMatches(lowercase(match.product), lowercase(maker.product))) {
        return &candidate;
      }
    }
  }
  return nullptr;
}

const Builder* Bmc::builder() {
  if (!intent_.builder.empty()) return &context_.site.builders.at(intent_.builder);
  const Builder::Match root{session_.root()["Vendor"].text(), session_.root()["Product"].text()};
  if (const Builder* found = builderMatching(root)) return found;
  // LiteOn's root names nobody, and AMI's names the author of the firmware.
  if (!root.vendor.empty() && !isAmi()) return nullptr;
  if (!maker_) isEquipment(device_) ? equipment() : system();
  if (!maker_) maker_.emplace();
  if (const Builder* found = builderMatching(*maker_)) return found;
  // One that has no way to be recognised is taken on the rack model's word.
  const auto usual = context_.site.builders.find(intent_.defaultBuilder);
  return usual != context_.site.builders.end() && usual->second.matches.empty() ? &usual->second
                                                                                : nullptr;
}

const Builder* Bmc::layout() {
  if (const Builder* known = builder()) return known;
  const auto usual = context_.site.builders.find(intent_.defaultBuilder);
  return usual == context_.site.builders.end() ? nullptr : &usual->second;
}

}  // namespace rackform::redfish
