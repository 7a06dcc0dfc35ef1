#include "tests/unit/sim/bench.hpp"

#include <doctest/doctest.h>

#include "engine/base/text.hpp"

namespace rackform::sim {

Bench::Bench(Hardware hardware, bool fresh)
    : device{.name = "r1-c03", .hardware = hardware, .rack = "r1", .trayIndex = 2, .slot = 3},
      bundles_{{"hmc-new", {{"HGX_FW_GPU_*", "97.10.4A.00.0C"}}},
               {"hmc-old", {{"HGX_FW_GPU_*", "97.00.01.00.00"}}},
               {"bmc-new", {{"FW_BMC_0", "70.02.00.01"}}}} {
  restart();
  if (fresh) return;
  const Answer login = logIn(kFactoryPassword);
  const std::string account =
      JsonView(login["@Message.ExtendedInfo"].items().at(0))["MessageArgs"].texts().at(0).substr(
          uriOf("").size() + 1);
  REQUIRE(write("PATCH", account, R"({"Password":"correct-horse"})", {{"if-match", "*"}}).status ==
          200);
  token.clear();
}

void Bench::restart(const Traps& traps) {
  bmc_ = std::make_unique<Bmc>(device, traps, Surroundings{clock, record_, bundles_, folder.path});
}

Answer Bench::logIn(const std::string& password, const std::string& user) {
  const json::object body{{"UserName", user}, {"Password", password}};
  Answer answer = write("POST", "SessionService/Sessions", json::serialize(body));
  if (answer.status == 201) token = answer.headers.at("X-Auth-Token");
  return answer;
}

Answer Bench::send(Request request) {
  request.target = uriOf(request.target);
  request.headers.emplace("authorization", "Basic cm9vdDpjb3JyZWN0LWhvcnNl");
  request.headers.emplace("x-auth-token", token);
  Answer answer{bmc_->handle(request)};
  json::error_code ignored;
  answer.parsed = json::parse(answer.body, ignored);
  return answer;
}

Answer Bench::get(const std::string& path) {
  return send({.method = "GET", .target = path});
}

Answer Bench::write(const std::string& method, const std::string& path, const std::string& body,
                    const Headers& headers) {
  Request request{method, path, headers, body, {}, body.size()};
  request.headers.emplace("content-type", "application/json");
  return send(request);
}

Answer Bench::reset(const std::string& type) {
  return write("POST",
               "Systems/" + profileOf(device.hardware).system + "/Actions/ComputerSystem.Reset",
               R"({"ResetType":")" + type + "\"}");
}

Answer Bench::auxCycle(const std::string& type) {
  return write("POST", "Chassis/BMC_0/Actions/Oem/NvidiaChassis.AuxPowerReset",
               R"({"ResetType":")" + type + "\"}");
}

Answer Bench::upload(const std::string& bundle, const std::string& parameters) {
  return send({.method = "POST",
               .target = "UpdateService/update-multipart",
               .parts = {{"UpdateParameters", "application/json", parameters},
                         {"UpdateFile", "application/octet-stream", "", 1000, bundle}}});
}

void Bench::activate() {
  reset("ForceOff");
  REQUIRE(auxCycle().status == 200);
  clock.advance(10min);
  reset("On");
}

std::string Bench::version(const std::string& id) {
  return get("UpdateService/FirmwareInventory/" + id)["Version"].text();
}

Texts Bench::recorded(const std::string& event, const std::string& field) const {
  Texts found;
  for (const auto& line : split(readFile(folder.path / "record.jsonl", 1 << 24), '\n')) {
    const json::value entry = json::parse(line);
    if (JsonView(entry)["event"].view() == event) found.push_back(JsonView(entry)[field].text());
  }
  return found;
}

}  // namespace rackform::sim
