#include "tests/unit/firmware/flash_bench.hpp"

#include <cstdio>

#include "engine/base/digest.hpp"
#include "engine/base/text.hpp"
#include "engine/kinds/load_site.hpp"
#include "providers/clients/artifacts_bundles.hpp"
#include "providers/clients/process.hpp"
#include "providers/redfish/redfish_provider.hpp"

namespace rackform::testing {
namespace {

constexpr const char* kRedfishCaptures = RACKFORM_SOURCE_DIR "/../shared/data/redfish/";
constexpr const char* kServiceRoot = "/redfish/v1/";

std::filesystem::path captureFolder(const std::string& capture) {
  if (std::filesystem::exists(kRedfishCaptures + capture)) return kRedfishCaptures + capture;
  static const ScratchDirectory scratch;
  if (!exists(scratch.path() / capture)) {
    const auto archive = kRedfishCaptures + capture + ".tar.gz";
    REQUIRE(process::run({{"tar", "-xzf", archive, "-C", scratch.path()}}).succeeded());
  }
  return scratch.path() / capture;
}

void layOver(json::value& resource, const json::value& patch) {
  if (!resource.is_object() || !patch.is_object()) {
    resource = patch;
    return;
  }
  for (const auto& member : patch.as_object())
    layOver(resource.as_object()[member.key()], member.value());
}

}  // namespace

doctest::skip withoutRedfishCaptures() {
  static const bool absent = [] {
    if (std::filesystem::exists(kRedfishCaptures)) return false;
    std::puts("SKIP: flashing: needs the Redfish captures in ../shared/data/redfish");
    return true;
  }();
  return doctest::skip(absent);
}

FlashBench::FlashBench(const std::string& capture, Role role, const std::string& builder)
    : site(loadBuiltIns()),
      folder_(captureFolder(capture)),
      server_([this](const Received& request, Wire& wire) { answer(request, wire); }) {
  // The captured GB300 is the last tray of its rack.
  site.inventory = Inventory(
      {},
      {{.name = "unit", .role = role, .number = 18, .bmc = {false, "127.0.0.1", server_.port()}}});
  site.machines["unit"] = {.access = std::make_shared<BmcAccess>(BmcAccess{.username = "root"}),
                           .firmware = "baseline",
                           .builder = builder};
  provider_ = redfish::makeProvider(site, *this, *this, clock);
}

void FlashBench::addBundle(const std::string& role, const std::string& bytes,
                           const Values& versions) {
  const Role device = site.inventory.at("unit").role;
  auto& baseline = site.baselines["baseline"];
  baseline.bundles.push_back({.role = role,
                              .file = files_.write(role + ".bin", bytes),
                              .sha256 = sha256(bytes),
                              .versions = versions,
                              .device = device});
  describeBundles(baseline, BundleCheck::Download);
}

json::value* FlashBench::find(const std::string& path) {
  const auto key = path.substr(0, path.find_last_not_of('/') + 1);
  if (!resources_.contains(key)) {
    const auto file = folder_.string() + key + "/index.json";
    if (!std::filesystem::exists(file)) return nullptr;
    resources_[key] = json::parse(readFile(file, 10'000'000));
  }
  return &resources_[key];
}

json::value& FlashBench::resource(const std::string& uri) {
  json::value* found = find(kServiceRoot + uri);
  return found != nullptr ? *found : resources_[kServiceRoot + uri];
}

void FlashBench::addShelfServices(const Values& inventory) {
  resource("UpdateService") = json::parse(R"({"HttpPushUri": "/redfish/v1/UpdateService/update",
      "HttpPushUriOptions": {"HttpPushUriApplyTime": {"ApplyTime": "OnReset"}}})");
  resource("TaskService/Tasks") = json::parse(R"({"Members": []})");
  json::array members;
  for (const auto& [id, version] : inventory) {
    const auto uri = "UpdateService/FirmwareInventory/" + id;
    resource(uri) = json::object{{"Id", id}, {"Version", version}};
    members.emplace_back(json::object{{"@odata.id", kServiceRoot + uri}});
  }
  resource("UpdateService/FirmwareInventory") = json::object{{"Members", members}};
}

Diff FlashBench::diff() {
  const Resource unit{"redfish", "unit"};
  return provider_->diff(unit, provider_->observe(unit, Provider::Depth::Declared));
}

std::vector<Received> FlashBench::writes() const {
  auto requests = server_.requests();
  std::erase_if(requests, [](const Received& request) {
    return request.head.starts_with("GET") || contains(request.line(), "/Sessions");
  });
  return requests;
}

Attempt FlashBench::after(const Report& report, Attempt::Stage stage) const {
  return {
      .stage = stage, .writes = 1, .firstLook = began_, .startedAt = began_, .token = report.token};
}

void FlashBench::answer(const Received& request, Wire& wire) {
  if (silent) return wire.hangUp();
  const auto words = split(request.line(), ' ');
  const auto path = words[1].substr(0, words[1].find('?'));
  if (words[0] == "POST" || words[0] == "DELETE")
    return wire.reply(contains(path, "/Sessions") ? "{}" : postReply, "X-Auth-Token: token\r\n");
  json::value* found = find(path);
  if (found == nullptr) {
    wire.write("HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n");
    return;
  }
  if (words[0] == "PATCH" && keepsPatches) layOver(*found, json::parse(request.body));
  wire.reply(contains(words[1], "$skip") ? R"({"Members": []})" : json::serialize(*found));
}

}  // namespace rackform::testing
