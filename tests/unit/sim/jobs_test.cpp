#include <doctest/doctest.h>

#include <fstream>
#include <random>

#include "engine/base/error.hpp"
#include "engine/base/text.hpp"
#include "providers/sim/host/command_line.hpp"
#include "tests/unit/sim/cluster.hpp"

namespace rackform::sim {

TEST_CASE("a host answers from the end of its boot to the start of its shutdown") {
  Cluster cluster(1);
  const auto first = cluster.host(0).boot();
  REQUIRE(first);
  cluster.machine(0).reboot(true);
  CHECK_FALSE(cluster.host(0).boot());
  cluster.clock.advance(45s + kBootTime - 1s);
  CHECK_FALSE(cluster.host(0).boot());
  cluster.clock.advance(1s);
  CHECK(cluster.host(0).boot() > first);
}

TEST_CASE("a job waits for all its nodes, and its log grows with time") {
  Cluster cluster(2);
  const TestJob job = trainingOn({0, 1});
  CHECK(cluster.ask(job, 0) == "no folder");
  CHECK(cluster.start(job, 0) == "running");
  cluster.clock.advance(20min);
  CHECK(cluster.start(job, 1) == "running");
  cluster.clock.advance(5min);
  const std::string early = cluster.log(job, 1);
  CHECK(holdsText(early, R"("type":"steps","node":"t1")"));
  CHECK(cluster.ask(job, 0, "remove") == "running");

  cluster.clock.advance(6min);
  CHECK(cluster.ask(job, 0) == "exited");
  CHECK(cluster.log(job, 1).starts_with(early));
  CHECK(holdsText(cluster.log(job, 1).substr(early.size()), R"("result":"finished")"));
  cluster.ask(job, 0, "tidy");
  CHECK_FALSE(exists(cluster.host(0).stored("train/work")));
  cluster.ask(job, 0, "remove");
  CHECK(cluster.ask(job, 0) == "no folder");
  CHECK(cluster.recorded("job-end", "state") == Texts{"exited", "exited"});
}

TEST_CASE("a job ends at its timeout, or when it is stopped") {
  Cluster cluster(2);
  TestJob job = trainingOn({0, 1});
  job.timeoutSeconds = 100;
  CHECK_FALSE(holdsText(cluster.finish(job), R"("type":"end")"));
  CHECK(cluster.ask(job, 1) == "timed-out");

  const TestJob other = trainingOn({0, 1});
  cluster.launch(other);
  CHECK(cluster.ask(other, 0, "stop") == "stopped");
  CHECK(cluster.ask(other, 1) == "running");
  cluster.clock.advance(1min);
  CHECK(cluster.ask(other, 1) == "exited 1");
}

TEST_CASE("a job survives the simulator, with its faults, and is not started twice") {
  Cluster cluster(1, {{0, {Trap::Xid}}});
  const TestJob job = trainingOn({0});
  cluster.launch(job);
  cluster.clock.advance(2min);
  const std::string before = cluster.log(job);
  std::ofstream(cluster.folder.path / "jobs.jsonl", std::ios::app) << R"({"run":0,"no)";

  cluster.restart();
  CHECK(cluster.start(job, 0) == "running");
  CHECK(cluster.log(job) == before);
  cluster.clock.advance(1h);
  CHECK(cluster.ask(job, 0) == "exited 1");
  cluster.restart();
  CHECK(cluster.ask(job, 0) == "exited 1");
  CHECK(cluster.recorded("job-start", "program") == Texts{"rackform_train"});
  CHECK(cluster.recorded("job-end", "job") == Texts{"train"});

  std::ofstream(cluster.folder.path / "jobs.jsonl", std::ios::app) << "{}\n";
  cluster.restart();
  CHECK_THROWS_WITH_AS(cluster.ask(job, 0), doctest::Contains("jobs.jsonl is damaged"), Error);
}

TEST_CASE("a reboot loses the job, fails its peers, and is a broken promise") {
  Cluster cluster(2);
  const TestJob job = trainingOn({0, 1});
  cluster.launch(job);
  cluster.clock.advance(1min);
  cluster.machine(1).reboot(false);
  cluster.clock.advance(kBootTime);
  CHECK(cluster.ask(job, 1) == "lost");
  CHECK(cluster.ask(job, 0) == "exited 1");
  CHECK(holdsText(cluster.log(job), R"("kind":"peer")"));
  cluster.machine(0).reboot(false);
  CHECK(cluster.recorded("violation", "what") == Texts{"a reboot under a running job"});
}

TEST_CASE("an MPI job occupies all its nodes, and ends on them together") {
  Cluster cluster(2);
  const TestJob job = allReduceOn({0, 1});
  CHECK(cluster.start(job, 0) == "running");
  CHECK(cluster.start(job, 1) == "exited");
  CHECK(cluster.log(job, 1).empty());
  cluster.launch({"second", {1}, {"ibstat"}});
  CHECK(cluster.recorded("violation", "what") ==
        Texts{"job second started while job nccl was running"});
  cluster.ask(job, 0, "stop");
  CHECK(cluster.recorded("job-end", "device") == Texts{"t0", "t1"});

  cluster.restart({{0, {Trap::Xid}}});
  cluster.clock.advance(1s);
  const TestJob dying{"dying", job.trays, job.command, true};
  cluster.launch(dying);
  while (cluster.ask(dying, 0) == "running") cluster.clock.advance(1s);
  cluster.launch({"next", {1}, {"ibstat"}});
  CHECK(cluster.recorded("violation", "what").size() == 1);
}

TEST_CASE("what a host does not know") {
  Cluster cluster(1);
  CHECK(cluster.host(0).run("'my-check' 'now'").status == 127);
  CHECK(cluster.host(0).run("ibstat; dmesg").status == 2);
  CHECK(cluster.host(0).run("nvidia-smi topo -m").status == 2);
  TestJob job{.trays = {0}, .command = {"./my-check"}};
  CHECK(cluster.finish(job) == "./my-check was not simulated: nothing ran.\n");
  CHECK(cluster.ask(job, 0) == "exited");
  CHECK(cluster.start({"empty", {0}, {}}, 0) == "not-started");
}

TEST_CASE("no path leads out of a host's files") {
  Cluster cluster(1);
  for (const char* path : {"../../../x", "/../x", "//x", "/a/./../../x/"}) {
    CHECK(cluster.host(0).stored(path) == cluster.folder.path / "hosts/t0/x");
  }
}

TEST_CASE("any quoted words are split as they were") {
  std::mt19937 random(9);
  const std::string letters = "ab '\"\\$;*#~\n\t-";
  for (int round = 0; round < 500; ++round) {
    Texts words(1 + random() % 4);
    std::string line;
    for (auto& word : words) {
      for (auto count = random() % 6; count > 0; --count)
        word += letters[random() % letters.size()];
      line += shellWord(word) + ' ';
    }
    CHECK(splitCommandLine(line) == words);
  }
  for (const char* line : {"a 'b", "a $HOME", "a \"$b\"", "a > b", "a *", "a ~"}) {
    CHECK_FALSE(splitCommandLine(line));
  }
}

}  // namespace rackform::sim
