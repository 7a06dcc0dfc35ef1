// The logs here are synthetic. tests/e2e/test_training.py judges the real job's.

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <random>
#include <set>
#include <utility>

#include "engine/domain/training/judges.hpp"

namespace rackform::training {
namespace {
namespace own_job {

using Names = std::set<std::string>;

/// Writes a run's logs, node by node. A step takes as long as its slowest rank's compute, or 1 s.
struct Run {
  int nodes = 4;
  int gpus = 1;
  std::string size = "tray";
  std::string device = "cuda";
  std::function<double(int, int)> compute = [](int, int) { return 1.0; };  // By rank and step.
  std::function<double(int)> loss = [](int step) { return 2 + (8.0 / step); };
  std::function<std::string(int)> gradients = [](int) { return "aa"; };
  std::function<std::string(int)> weights = [](int) { return "bb"; };
  std::string checkExtra = R"("transfers":true)";
  double checkSeconds = 0;

  std::vector<std::string> logs;
  double time = 0;
  int attempt = 0;

  int ranks() const { return nodes * gpus; }
  void write(int node, std::string_view type, const std::string& members) {
    logs.at(static_cast<std::size_t>(node)) +=
        fmt::format(R"(RACKFORM-TRAIN {{"v":1,"type":"{}","node":"n{}","t":{},{}}})"
                    "\n",
                    type, node, time, members);
  }
  Run& say(int rank, std::string_view type, const std::string& members) {
    write(rank / gpus, type, fmt::format(R"("rank":{},"attempt":{},{})", rank, attempt, members));
    return *this;
  }
  Run& error(int rank, std::string_view kind, std::string_view more = "") {
    say(rank, "error", fmt::format(R"("kind":"{0}","message":"{0} trouble"{1})", kind, more));
    return exit(rank, "waiting", R"("code":1)");
  }
  Run& exit(int rank, std::string_view state, std::string_view how) {
    return say(rank, "exit", fmt::format(R"("step":15,"state":"{}",{})", state, how));
  }
  Run& stall(int rank, std::string_view state) { return exit(rank, state, R"("ended":"stalled")"); }

  Run& launch() {
    logs.resize(static_cast<std::size_t>(nodes));
    for (int node = 0; node < nodes; ++node) {
      write(node, "launch",
            fmt::format(R"("nodeRank":{},"nodes":{},"model":"dense","size":"{}")", node, nodes,
                        size));
    }
    return *this;
  }

  Run& train(int done, int last) {
    if (logs.empty()) launch();
    for (int rank = 0; rank < ranks(); ++rank) {
      say(rank, "start",
          fmt::format(R"("ranks":{},"device":"{}","gpu":"{}","precision":"bf16","step":{},)"
                      R"("flopsPerToken":5e10,"tokensPerStep":20000)",
                      ranks(), device, device == "cuda" ? "gb200" : "", done));
    }
    for (int step = done + 1; step <= last; ++step) {
      const int length = std::max(1, static_cast<int>(std::bit_floor(unsigned(step))) / 8);
      if (step % length == 0 || step == last) window(std::exchange(done, step) + 1, step);
    }
    return *this;
  }

  void window(int from, int to) {
    std::vector<double> computes(static_cast<std::size_t>(ranks()));
    int next = 0;
    std::ranges::generate(computes, [&] { return compute(next++, to); });
    const double seconds = std::max(1.0, std::ranges::max(computes));
    time += (seconds * (to - from + 1)) + checkSeconds;
    for (int rank = 0; rank < ranks(); ++rank) {
      say(rank, "steps",
          fmt::format(R"("from":{},"to":{},"seconds":{},"compute":{},"loss":{},"checkSeconds":{})",
                      from, to, seconds, computes[static_cast<std::size_t>(rank)], loss(to),
                      checkSeconds));
    }
  }

  Run& end(std::string_view result) {
    for (int node = 0; node < nodes; ++node) {
      write(node, "end", fmt::format(R"("result":"{}")", result));
    }
    return *this;
  }

  Run& finish(int done = 0, int last = 40) {
    train(done, last);
    for (int rank = 0; rank < ranks(); ++rank) {
      say(rank, "check",
          fmt::format(R"("step":{},"gradients":"{}","weights":"{}",{})", last, gradients(rank),
                      weights(rank), checkExtra));
      exit(rank, "done", R"("code":0)");
    }
    return end("finished");
  }

  std::string joined() const { return fmt::format("{}", fmt::join(logs, "")); }
};

const Catalog& catalog() {
  static const Catalog one = [] {
    Catalog made;
    GpuModel& gpu = made.gpus["gb200"];
    gpu.name = "gb200";
    gpu.peakTflops = {{"bf16", 2500}};
    gpu.trainingMfuFloors = {{"dense", 0.25}};
    return made;
  }();
  return one;
}

Judgement judge(std::string_view log, const Expectation& expected = {}) {
  const auto reader = makeOwnJobJudge(catalog(), expected);
  reader->feed(log);
  return reader->finish();
}

Judgement judge(const Run& run, const Expectation& expected = {}) {
  return judge(run.joined(), expected);
}

Names blamed(const Judgement& judgement) {
  Names names;
  for (const auto& finding : judgement.findings) {
    if (finding.grade == Grade::Hardware) names.insert(finding.node);
  }
  return names;
}

double figure(const Judgement& judgement, std::string_view name) {
  const Metric* metric = judgement.metric(name);
  return metric != nullptr ? metric->value : NAN;
}

bool says(const Judgement& judgement, Grade grade, std::string_view words) {
  if (judgement.grade == grade && judgement.reason().find(words) != std::string::npos) return true;
  MESSAGE(nameOf(judgement.grade), ": ", judgement.reason());
  return false;
}

TEST_CASE("own job: a healthy run passes, with its figures") {
  const auto judgement = judge(Run{.gpus = 4, .checkSeconds = 0.5}.finish());
  CHECK(judgement.grade == Grade::Pass);
  CHECK(judgement.headline == kTokensPerSecondPerGpu);
  CHECK(figure(judgement, kStepSeconds) == 1);
  CHECK(figure(judgement, kTokensPerSecondPerGpu) == 20000);
  CHECK(*judgement.metric(kTokensPerSecondPerGpu)->floor == doctest::Approx(12500));
  CHECK(figure(judgement, kTflopsPerGpu) == doctest::Approx(1000));
  CHECK(figure(judgement, kMfuPercent) == doctest::Approx(40));
  CHECK(figure(judgement, kGoodputPercent) == doctest::Approx(100));
  CHECK(figure(judgement, kGpus) == 16);
  CHECK(figure(judgement, "lossFirst") == 10);
  CHECK(figure(judgement, "lossLast") == doctest::Approx(2.2));
  CHECK(figure(judgement, "restarts") == 0);
  CHECK(judgement.facts.at(kWorkloadFact) == "dense-tray");
  CHECK(judgement.facts.at("gpu") == "gb200");
  REQUIRE(judgement.series.size() == 2);
  CHECK(judgement.series[1].points.size() == 26);
}

TEST_CASE("own job: peers alone never pass") {
  CHECK(says(judge(Run{.compute = [](int, int) { return 2.0; }}.finish()), Grade::Hardware,
             "10000 tokens/s/GPU is under the floor of 12500"));
  CHECK(says(judge(Run{.size = "tiny"}.finish()), Grade::Unmeasured, "too small"));

  const Run onCpu = Run{.size = "tiny", .device = "cpu"}.finish();
  CHECK(says(judge(onCpu), Grade::Unmeasured, "a CPU has no floor"));
  CHECK(figure(judge(onCpu), kTokensPerSecondPerGpu) == 20000);
  CHECK(judge(onCpu).metric(kMfuPercent) == nullptr);
  CHECK(judge(onCpu, {.minimum = 19999}).grade == Grade::Pass);
  CHECK(judge(onCpu, {.minimum = 20001}).grade == Grade::Hardware);
  CHECK(says(judge(onCpu, {.gpuModel = "gb200", .minimum = 1e9}), Grade::Configuration, "CPU"));
  CHECK(says(judge(Run{}.finish(), {.gpuModel = "gb200", .gpusPerNode = 4}), Grade::Unmeasured,
             "only 1 of 4 GPUs"));
}

TEST_CASE("own job: a rank that is 10% slow is named among quiet peers, and nobody else") {
  for (unsigned seed = 0; seed < 30; ++seed) {
    std::mt19937 random(seed);
    std::normal_distribution noise(1.0, 0.015);
    Run run{.nodes = 2 + static_cast<int>(seed % 9), .gpus = seed % 2 == 0 ? 4 : 1};
    const int slow = static_cast<int>(random() % static_cast<unsigned>(run.ranks()));
    run.compute = [&](int rank, int) { return noise(random) * (rank == slow ? 1.1 : 1); };
    CAPTURE(seed);
    CHECK(blamed(judge(run.finish(0, 100))) == Names{fmt::format("n{}", slow / run.gpus)});
  }
}

TEST_CASE("own job: noise, a slow start and a passing stall name nobody") {
  for (unsigned seed = 0; seed < 30; ++seed) {
    std::mt19937 random(seed);
    std::lognormal_distribution noise(-2.0, 0.3);
    const auto noisy = [&](int rank, int) { return noise(random) * (rank == 1 ? 1.15 : 1); };
    CAPTURE(seed);
    CHECK(blamed(judge(Run{.compute = noisy}.finish())).empty());
  }
  const auto early = [](int rank, int step) { return rank == 2 && step < 60 ? 1.5 : 1; };
  CHECK(blamed(judge(Run{.compute = early}.finish(0, 400))).empty());
}

TEST_CASE("own job: slowness counts by steps, not by records") {
  const auto hot = [](int rank, int step) { return rank == 2 && step > 1024 ? 1.2 : 1; };
  CHECK(blamed(judge(Run{.compute = hot}.finish(0, 4000))) == Names{"n2"});
}

TEST_CASE("own job: many slow ranks do not hide each other") {
  const auto third = [](int rank, int) { return (rank < 8 ? 1.15 : 1) + (0.001 * (rank % 5)); };
  CHECK(blamed(judge(Run{.nodes = 6, .gpus = 4, .compute = third}.finish())) == Names{"n0", "n1"});
}

TEST_CASE("own job: a majority names a corrupt rank") {
  const auto odd = [](int rank) { return rank == 1 ? "ff" : "aa"; };
  const auto judgement = judge(Run{.gradients = odd}.finish());
  CHECK(blamed(judgement) == Names{"n1"});
  CHECK(judgement.findings.at(0).conclusive);
  CHECK(blamed(judge(Run{.weights = odd}.finish())) == Names{"n1"});

  const auto pair = judge(Run{.nodes = 2, .gradients = odd}.finish());
  CHECK(blamed(pair) == Names{""});
  CHECK_FALSE(pair.findings.at(0).conclusive);

  const auto lone =
      judge(Run{.nodes = 1, .checkExtra = R"("transfers":true,"repeat":"f")"}.finish());
  CHECK(blamed(lone) == Names{"n0"});
  CHECK_FALSE(lone.findings.at(0).conclusive);
  CHECK(blamed(judge(Run{.checkExtra = R"("transfers":false)"}.finish())) == Names{""});
}

TEST_CASE("own job: software that cannot repeat itself blames no hardware") {
  const auto own = [](int rank) { return std::to_string(rank); };
  CHECK(says(judge(Run{.gradients = own}.finish()), Grade::Unmeasured, "not deterministic"));

  Run run = Run{.gradients = [](int rank) { return rank == 1 ? "ff" : "aa"; }}.finish();
  run.logs[1].insert(run.logs[1].find(R"("gpu")"), R"("software":"older",)");
  CHECK(says(judge(run), Grade::Configuration, "differ in GPU or software"));
}

TEST_CASE("own job: a killed rank is named alone, and the restart costs goodput") {
  Run run;
  run.train(0, 15).exit(2, "computing", R"("signal":9)");
  run.error(0, "peer").stall(1, "waiting").exit(3, "computing", R"("signal":6)");
  run.time += 5;
  run.attempt = 1;
  const auto judgement = judge(run.finish(10));
  CHECK(blamed(judgement) == Names{"n2"});
  CHECK(says(judgement, Grade::Hardware, "rank 2 was killed by signal 9 after step 15"));
  CHECK(figure(judgement, "restarts") == 1);
  CHECK(figure(judgement, kStepSeconds) == 1);
  CHECK(figure(judgement, kGoodputPercent) == doctest::Approx(100.0 * 40 / 50));
}

TEST_CASE("own job: the first cause of a failure") {
  Run run;
  run.train(0, 15).stall(0, "waiting").error(1, "peer");
  Names expected{"n3"};
  SUBCASE("stuck in its own work") {
    run.stall(2, "waiting").stall(3, "computing");
  }
  SUBCASE("stopped within a collective") {
    run.stall(2, "silent").stall(3, "stopped");
  }
  SUBCASE("a GPU's error") {
    run.stall(2, "computing").error(3, "device");
  }
  SUBCASE("an exit without a word") {
    run.error(2, "peer").exit(3, "computing", R"("code":7)");
  }
  SUBCASE("all wait, so it lies between them") {
    run.stall(2, "waiting").stall(3, "waiting");
    expected = {""};
  }
  SUBCASE("out of memory") {
    run.error(2, "peer").error(3, "memory");
    expected = {};
    CHECK(says(judge(Run(run).end("failed")), Grade::Configuration, "n3 ran out of memory"));
  }
  SUBCASE("a node that vanished") {
    run.stall(2, "waiting");
    expected = {};
    run.write(0, "end", R"("result":"failed")");
    CHECK(judge(run).grade == Grade::Unmeasured);
    return;
  }
  CHECK(blamed(judge(run.end("failed"))) == expected);
}

TEST_CASE("own job: a rank that exits while it starts blames no hardware") {
  Run run;
  run.launch();
  run.exit(3, "starting", R"("code":127)");
  CHECK(judge(run.end("failed")).grade == Grade::Configuration);
}

TEST_CASE("own job: what every node suffers names none") {
  Run run;
  run.train(0, 15);
  for (int rank = 0; rank < 4; ++rank) run.error(rank, "device");
  CHECK(blamed(judge(run.end("failed"))) == Names{""});
}

TEST_CASE("own job: a loss that is not finite, or does not fall") {
  Run run;
  run.train(0, 15);
  for (int rank = 0; rank < 4; ++rank) {
    run.error(rank, "nan", rank == 2 ? R"(,"own":true)" : R"(,"own":false)");
  }
  CHECK(blamed(judge(run.end("failed"))) == Names{"n2"});
  CHECK(
      says(judge(Run{.loss = [](int) { return 9.0; }}.finish()), Grade::Hardware, "did not fall"));
  CHECK(says(judge(Run{}.finish(0, 5)), Grade::Unmeasured, "10 steps"));
}

TEST_CASE("own job: a launch that fails blames no hardware") {
  Run run;
  run.launch().error(0, "rendezvous").error(1, "rendezvous").error(2, "rendezvous");
  CHECK(says(judge(Run(run).error(3, "rendezvous").end("failed")), Grade::Configuration, "meet"));
  run.write(3, "error", R"("kind":"pytorch","message":"no PyTorch")");
  CHECK(says(judge(run.end("failed")), Grade::Unmeasured, "no PyTorch"));

  Run stopped;
  stopped.train(0, 15).error(0, "peer").exit(1, "computing", R"("ended":"stopped")");
  CHECK(says(judge(stopped.end("stopped")), Grade::Unmeasured, "stopped"));
}

TEST_CASE("own job: nodes have the names that they are fed under") {
  const Run run = Run{.gradients = [](int rank) { return rank == 1 ? "ff" : "aa"; }}.finish();
  const auto reader = makeOwnJobJudge(catalog(), {});
  for (std::size_t node = 0; node < 4; ++node) {
    reader->beginNode(fmt::format("tray{}", node));
    const std::string log =
        node == 3 ? "python3: No module named rackform_train\n" : run.logs[node];
    for (const char byte : log) reader->feed({&byte, 1});
  }
  const auto judgement = reader->finish();
  CHECK(blamed(judgement) == Names{"tray1"});
  CHECK(judgement.findings.at(1).node == "tray3");
  CHECK(judgement.findings.at(1).text.ends_with("No module named rackform_train"));
}

TEST_CASE("own job: an incomplete log is unmeasured") {
  Run run = Run{}.finish();
  const std::string log = run.joined();
  for (std::size_t length = 0; length + 1 < log.size(); length += 97) {
    CAPTURE(length);
    CHECK(judge(log.substr(0, length)).grade == Grade::Unmeasured);
  }
  CHECK(says(judge(log + log), Grade::Unmeasured, "more than one run"));
  CHECK(says(judge(log, {.nodes = 5}), Grade::Unmeasured, "only 4 of 5 nodes"));
  CHECK(says(judge(log + "RACKFORM-TRAIN {\"v\":2}\n"), Grade::Unmeasured, "format"));
  CHECK(says(judge(log + "RACKFORM-TRAIN {\"v\":1,\n"), Grade::Unmeasured, "could not be read"));
  CHECK(says(judge(Run{}.train(0, 40).end("finished")), Grade::Unmeasured, "no checksums"));
  run.write(0, "novelty", R"("what":1)");
  CHECK(judge("NCCL INFO\n0: " + run.joined()).grade == Grade::Pass);
}

TEST_CASE("own job: no damage to a log throws or gives a figure that is not finite") {
  const std::string log = Run{.nodes = 3}.finish(0, 12).joined();
  const std::vector<std::string> splinters{"-", "9999999999", "e308", "0", "\"", "\n", "null", "}"};
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    std::string damaged = log;
    for (int count = 0; count < 12; ++count) {
      const auto colon = damaged.find(':', random() % (damaged.size() / 10 * 9));
      damaged.replace(colon + 1 + (random() % 2), random() % 2,
                      splinters[random() % splinters.size()]);
    }
    const auto metrics = judge(damaged).metrics;
    CHECK(std::ranges::all_of(metrics, [](const auto& one) { return std::isfinite(one.value); }));
  }
}

}  // namespace own_job
}  // namespace
}  // namespace rackform::training
