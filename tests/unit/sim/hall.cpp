#include "tests/unit/sim/hall.hpp"

#include <doctest/doctest.h>

#include "engine/base/text.hpp"

namespace rackform::sim {

Hall::Hall(const Faults& faults)
    : devices{{"c1", Hardware::Gb300Tray},   {"c2", Hardware::Gb300Tray},
              {"d1", Hardware::Dpu},         {"s1", Hardware::SwitchTray},
              {"p1", Hardware::PowerShelf},  {"p2", Hardware::PowerShelf},
              {"p3", Hardware::PowerShelf},  {"p4", Hardware::LiteOnShelf},
              {"cdu", Hardware::CoolingUnit}},
      bundles_{{"delta-pmc", {{"FW_PMC_primary", "3.3.0"}}, "delta-pmc"},
               {"delta-psu", {{"FW_PSU_*", "01060106"}}, "delta-psu"},
               {"liteon-pmc", {{"pmc_*", "r1.4.0"}}, "liteon-pmc"},
               {"dpu", {{"BMC_Firmware", "BF-25.04-7"}}, "dpu-bmc"}} {
  for (auto& device : devices) {
    if (device.name == "cdu") continue;
    device.rack = "r1";
    device.cooling = {"cdu"};
    if (device.name == "d1") device.parent = "c1";
  }
  restart(faults);
}

void Hall::restart(const Faults& faults) {
  bmcs_.clear();
  std::vector<Machine*> machines;
  const Surroundings surroundings{clock, record_, bundles_, folder.path, nullptr, dhcp};
  for (const auto& device : devices) {
    const Traps traps = faults.contains(device.name) ? faults.at(device.name) : Traps();
    Machine& machine =
        bmcs_.try_emplace(device.name, device, traps, surroundings).first->second.machine();
    machine.edit().accounts.front().mustChangePassword = false;
    machine.save();
    machines.push_back(&machine);
  }
  racks_ = wireRacks(machines);
}

Machine& Hall::machine(const std::string& name) {
  bmcs_.at(name).machine().catchUp();
  return bmcs_.at(name).machine();
}

Answer Hall::send(const std::string& name, Request request) {
  request.target = uriOf(request.target);
  request.headers.emplace("authorization", "Basic cm9vdDowcGVuQm1j");
  Answer answer{bmcs_.at(name).handle(request)};
  REQUIRE(answer.delivery == Delivery::Send);
  json::error_code ignored;
  answer.parsed = json::parse(answer.body, ignored);
  return answer;
}

Answer Hall::get(const std::string& name, const std::string& path) {
  return send(name, {"GET", path});
}

Answer Hall::write(const std::string& name, const std::string& method, const std::string& path,
                   const std::string& body) {
  return send(name, {method, path, {{"content-type", "application/json"}}, body, {}, body.size()});
}

void Hall::power(const std::string& name, bool on) {
  const std::string type = on ? "On" : "ForceOff";
  std::string path = "Systems/System_0/Actions/ComputerSystem.Reset";
  json::object body{{"ResetType", type}};
  const Hardware hardware = machine(name).description().hardware;
  if (hardware == Hardware::PowerShelf) {
    path = "PowerEquipment/PowerShelves/1/Oem/deltaenergysystems/Actions/PowerShelf.";
    path += on ? "TurnOnPSUs" : "TurnOffPSUs";
    body.clear();
  } else if (hardware == Hardware::LiteOnShelf) {
    path = "Chassis/powershelf/Actions/Chassis." + type;
    body = json::object{{type + "Type", type}};
  } else if (hardware == Hardware::CoolingUnit) {
    path = "ThermalEquipment/CDUs/1/Actions/CoolingUnit.SetMode";
    body = json::object{{"Mode", on ? "Enabled" : "Disabled"}};
  }
  REQUIRE(write(name, "POST", path, json::serialize(body)).status < 300);
}

void Hall::powerShelves(bool on) {
  for (const char* shelf : {"p1", "p2", "p3", "p4"}) power(shelf, on);
}

Answer Hall::push(const std::string& name, const std::string& path, const std::string& bundle) {
  return send(name, {.method = "POST",
                     .target = path,
                     .parts = {{"", "application/octet-stream", "", 1000, bundle}}});
}

Texts Hall::recorded(const std::string& event, const std::string& field) const {
  Texts found;
  for (const auto& line : split(readFile(folder.path / "record.jsonl", 1 << 24), '\n')) {
    if (line.empty()) continue;
    const json::value parsed = json::parse(line);
    const JsonView entry = parsed;
    if (entry["event"].view() != event) continue;
    found.push_back(entry["device"].text() + (field.empty() ? "" : ' ' + entry[field].text()));
  }
  return found;
}

}  // namespace rackform::sim
