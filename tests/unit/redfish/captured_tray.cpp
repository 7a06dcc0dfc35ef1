#include "tests/unit/redfish/captured_tray.hpp"

#include <fmt/format.h>

#include <cstdio>

#include "engine/base/text.hpp"
#include "engine/kinds/load_site.hpp"
#include "providers/clients/process.hpp"
#include "providers/redfish/redfish_provider.hpp"
#include "tests/unit/clients/fixtures.hpp"

namespace rackform::testing {
namespace {

constexpr const char* kCaptures = RACKFORM_SOURCE_DIR "/../shared/data/redfish";
constexpr const char* kRoot = "/redfish/v1/";

std::filesystem::path unpacked(const std::string& capture) {
  static const ScratchDirectory scratch;
  auto folder = scratch.path() / capture;
  if (!exists(folder)) {
    const auto archive = fmt::format("{}/{}.tar.gz", kCaptures, capture);
    REQUIRE(process::run({{"tar", "-xzf", archive, "-C", scratch.path()}}).succeeded());
  }
  return folder;
}

}  // namespace

doctest::skip withoutCaptures() {
  static const bool absent = [] {
    if (std::filesystem::exists(kCaptures)) return false;
    std::puts("SKIP: redfish: needs the Redfish captures in ../shared/data/redfish");
    return true;
  }();
  return doctest::skip(absent);
}

CapturedTray::CapturedTray(const std::string& capture)
    : folder_(unpacked(capture)),
      site_(loadBuiltIns()),
      server_([this](const Received& request, Wire& wire) { answer(request, wire); }) {
  site_.inventory = Inventory({}, {{.name = "tray",
                                    .role = Role::Compute,
                                    .gpus = 4,
                                    .bmc = {false, "127.0.0.1", server_.port()}}});
  site_.machines["tray"] = {.access = std::make_shared<BmcAccess>(BmcAccess{.username = "root"}),
                            .defaultBuilder = "nvidia-gb200"};
  provider_ = redfish::makeProvider(site_, *this, *this, clock);
}

std::vector<Sensors::Reading> CapturedTray::read() {
  requests_ = 0;
  return Providers({provider_.get()}).capability<Sensors>("tray")->readSensors("tray");
}

json::value* CapturedTray::resource(const std::string& path) {
  const auto key = path.substr(0, path.find_last_not_of('/') + 1);
  if (!resources_.contains(key)) {
    const auto file = folder_.string() + key + "/index.json";
    if (!std::filesystem::exists(file)) return nullptr;
    resources_[key] = json::parse(readFile(file, 10'000'000));
  }
  return &resources_[key];
}

void CapturedTray::set(const std::string& uri, std::string_view pointer, const json::value& value) {
  json::value* edited = resource(kRoot + uri);
  REQUIRE(edited != nullptr);
  edited->at_pointer(pointer) = value;
}

void CapturedTray::setReading(const std::string& sensor, const json::value& value) {
  set(sensor, "/Reading", value);
  const auto repeat = [&](const std::string& uri, const char* list, const char* source,
                          const char* field, const json::value& repeated) {
    json::value* summary = resource(kRoot + uri);
    if (summary == nullptr) return;
    for (auto& entry : summary->at(list).as_array()) {
      if (JsonView(entry)[source].view() == kRoot + sensor) entry.at(field) = repeated;
    }
  };
  for (const std::string prefix : {"", "HGX_"}) {
    repeat("TelemetryService/MetricReports/" + prefix + "PlatformEnvironmentMetrics_0",
           "MetricValues", "MetricProperty", "MetricValue",
           json::value(value.is_null() ? "nan" : std::to_string(value.to_number<double>())));
  }
  repeat(sensor.substr(0, sensor.find("/Sensors/")) + "/ThermalSubsystem/ThermalMetrics",
         "TemperatureReadingsCelsius", "DataSourceUri", "Reading", value);
}

/// A capture holds no expanded collection, so $expand is done here as the standard describes it.
void CapturedTray::answer(const Received& request, Wire& wire) {
  ++requests_;
  const auto refuseWith = [&](int status) {
    wire.write(fmt::format("HTTP/1.1 {} No\r\nContent-Length: 0\r\n\r\n", status));
  };
  const auto words = split(request.line(), ' ');
  if (words[0] != "GET" && !contains(words[1], "/Sessions"))
    writes_.push_back(words[0] + " " + words[1] + " " + request.body);
  if (words[0] != "GET") return wire.reply("{}", "X-Auth-Token: token\r\n");
  const auto path = words[1].substr(0, words[1].find('?'));
  for (const auto& [part, status] : refusals_) {
    if (status != 200 && contains(path, part)) return refuseWith(status);
  }
  // A capture's first page holds the members of all its pages.
  if (contains(words[1], "$skip")) return wire.reply(R"({"Members": []})");
  const json::value* found = resource(path);
  if (found == nullptr) return refuseWith(404);
  json::value body = *found;
  if (contains(words[1], "$expand")) {
    for (auto& member : body.at("Members").as_array()) {
      if (const auto* full = resource(JsonView(member)["@odata.id"].text())) member = *full;
    }
  }
  wire.reply(json::serialize(body));
}

}  // namespace rackform::testing
