#include "tests/unit/sim/cluster.hpp"

#include <doctest/doctest.h>

#include "engine/base/text.hpp"

namespace rackform::sim {

Cluster::Cluster(int count, std::map<int, Traps> faults, Hardware hardware) {
  for (int tray = 0; tray < count; ++tray) {
    site_.devices.push_back({.name = "t" + std::to_string(tray),
                             .hardware = hardware,
                             .rack = "r" + std::to_string(tray / 2),
                             .trayIndex = tray % 2,
                             .slot = tray % 2 + 1});
  }
  restart(std::move(faults));
  for (int tray = 0; tray < count; ++tray) {
    machine(tray).edit().accounts.front().mustChangePassword = false;
    machine(tray).powerOn();
    machine(tray).save();
  }
  clock.advance(kBootTime);
}

void Cluster::restart(std::map<int, Traps> faults) {
  hosts_.clear();
  bmcs_.clear();
  jobs_ = std::make_unique<Jobs>(folder.path / "jobs.jsonl", site_, clock, record_);
  for (const auto& device : site_.devices) {
    Bmc& bmc =
        bmcs_.emplace_back(device, faults[static_cast<int>(hosts_.size())],
                           Surroundings{clock, record_, site_.bundles, folder.path, jobs_.get()});
    jobs_->enroll(bmc.machine());
    hosts_.emplace_back(bmc.machine(), *jobs_, site_, hostFolders_);
  }
}

Machine& Cluster::machine(int tray) {
  bmcs_.at(tray).machine().catchUp();
  return bmcs_.at(tray).machine();
}

json::value Cluster::redfish(int tray, const std::string& path) {
  const Response response = bmcs_.at(tray).handle(
      {"GET", uriOf(path), {{"authorization", "Basic cm9vdDowcGVuQm1j"}}});  // The factory's.
  REQUIRE(response.status == 200);
  return json::parse(response.body);
}

std::string Cluster::start(const TestJob& job, std::size_t rank) {
  json::array nodes;
  for (const int tray : job.trays) nodes.emplace_back(site_.devices.at(tray).name);
  const json::object spec{{"version", 1},
                          {"id", job.id},
                          {"nodes", nodes},
                          {"rank", rank},
                          {"style", job.mpi ? "mpi" : "each-node"},
                          {"command", jsonArray(job.command)},
                          {"environment", job.environment},
                          {"timeoutSeconds", job.timeoutSeconds},
                          {"ranksPerNode", 4}};
  const auto upload = host(job.trays[rank]).stored(job.id + "+f00d");
  std::filesystem::create_directories(upload / "work");
  replaceFile(upload / "supervise.py", "");
  replaceFile(upload / "job.json", json::serialize(spec));
  return answer(job.trays[rank], job.id + "+f00d", "start");
}

void Cluster::launch(const TestJob& job) {
  for (std::size_t rank = 0; rank < job.trays.size(); ++rank) start(job, rank);
}

std::string Cluster::ask(const TestJob& job, std::size_t rank, const std::string& verb) {
  return answer(job.trays[rank], job.id, verb);
}

std::string Cluster::answer(int tray, const std::string& jobFolder, const std::string& verb) {
  REQUIRE(host(tray).boot());
  const Completed done = host(tray).run("'python3' '-IS' '" + jobFolder + "/supervise.py' " + verb);
  if (done.status == 2 && holdsText(done.errors, "[Errno 2]")) return "no folder";
  REQUIRE(done.status == 0);
  const json::value state = json::parse(done.output);
  const auto code = JsonView(state)["code"].integer().value_or(0);
  return JsonView(state)["state"].text() + (code == 0 ? "" : " " + std::to_string(code));
}

std::string Cluster::log(const TestJob& job, std::size_t rank) {
  return readFile(host(job.trays[rank]).stored(job.id + "/log"), 1 << 24);
}

std::string Cluster::finish(TestJob& job) {
  job.id = "job-" + std::to_string(++finished_);
  launch(job);
  clock.advance(durationOf(job.timeoutSeconds));
  return log(job);
}

Texts Cluster::recorded(const std::string& event, const std::string& field) const {
  Texts found;
  for (const auto& line : split(readFile(folder.path / "record.jsonl", 1 << 24), '\n')) {
    const json::value entry = json::parse(line);
    if (JsonView(entry)["event"].view() == event) found.push_back(JsonView(entry)[field].text());
  }
  return found;
}

}  // namespace rackform::sim
