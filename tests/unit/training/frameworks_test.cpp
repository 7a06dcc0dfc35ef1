#include <cmath>
#include <random>

#include "tests/unit/training/framework_logs.hpp"

namespace rackform::testing::frameworks {
namespace {

using doctest::Approx;

constexpr const char* kArguments =
    "  encoder_num_layers .............................. 7\n"
    "  fp8 ............................................. hybrid\n"
    "  num_layers ...................................... 32\n"
    "  seq_length ...................................... 8192\n"
    "  world_size ...................................... 72\n";
constexpr const char* kTraceback =
    "Traceback (most recent call last):\n  File \"train.py\", line 1, in <module>\n";

std::string titanLog(std::string_view loss = " 3.4370") {
  std::string log =
      "[titan] Trainer is initialized with local batch size 1, global batch size 72, gradient "
      "accumulation steps 1, sequence length 8192, total steps 40 (warmup 2)\n";
  for (const auto* time : {"00:00,000", "00:30,000", "01:00,000", "02:00,000"}) {
    const auto step = 10 * ((std::ranges::count(log, '\n') + 1) / 2);
    for (int rank = 0; rank < 2; ++rank) {
      log += fmt::format(
          "[rank{}]:[titan] 2025-12-14 05:{} - root - INFO - \x1b[31mstep: {}  \x1b[32mloss: {}  "
          "\x1b[38;2;180;60;0mgrad_norm:  4.4551  \x1b[34mtps: 23,000  \x1b[36mtflops: 1,331.70  "
          "\x1b[35mmfu: 53.27%\x1b[39m\n",
          rank, time, step, loss);
    }
  }
  return log;
}

std::string nemoLine(int step, std::string_view loss = "11.03") {
  return fmt::format(
      "0: Training epoch 0, iteration {0}/2 | lr: 2.699e-06 | global_batch_size: 36 | global_step: "
      "{0} | reduced_train_loss: {1} | train_step_timing in s: 0.18 | consumed_samples: 2304\n",
      step, loss);
}

TEST_CASE("a run at the published speed passes, and stands beside it") {
  const auto run =
      judged(Tool::Megatron, kArguments + megatronLine(0, 20, "9000.0") + megatronLog(20, 20),
             {.gpuModel = "NVIDIA GB200", .workload = "llama31-8b"});
  CHECK(run.grade == Grade::Pass);
  CHECK(run.findings.empty());
  const Metric& speed = *run.metric(run.headline);
  CHECK(speed.value == Approx(23939.2));
  CHECK(speed.published == 23940);
  CHECK(*speed.floor == Approx(21546));
  CHECK(speed.basis == "MLPerf Training v5.1, NVIDIA, on 72 gb200; the floor is 90% of that");
  CHECK(run.metric("stepSeconds")->published == 0.1711);
  CHECK(valueIn(run, "tflopsPerGpu") == Approx(1232).epsilon(0.001));
  CHECK(valueIn(run, "mfuPercent") == Approx(25.15).epsilon(0.001));
  CHECK(run.metric("mfuPercent")->basis.find("assumed") == std::string::npos);
}

TEST_CASE("the floor parts slow runs from good ones, and the site's replaces it") {
  CHECK(judged(Tool::Megatron, megatronLog(9, 9, "190.0")).grade == Grade::Pass);
  const auto slow = judged(Tool::Megatron, megatronLog(9, 9, "190.2"));
  CHECK(slow.grade == Grade::Hardware);
  CHECK_FALSE(slow.findings.at(0).conclusive);

  auto expected = oneRack();
  expected.minimum = 20000;
  CHECK(judged(Tool::Megatron, megatronLog(9, 9, "190.2"), expected).grade == Grade::Pass);
  expected.minimum = 24000;
  CHECK(judged(Tool::Megatron, megatronLog(9, 9), expected).grade == Grade::Hardware);
}

TEST_CASE("a shortfall on far more GPUs than are published blames no hardware") {
  auto expected = oneRack();
  expected.nodes = 36;
  CHECK(judged(Tool::Megatron, megatronLog(9, 9), expected).grade == Grade::Hardware);
  expected.nodes = 37;
  CHECK(judged(Tool::Megatron, megatronLog(9, 9), expected).grade == Grade::Unmeasured);
  expected.minimum = 20000;
  CHECK(judged(Tool::Megatron, megatronLog(9, 9), expected).grade == Grade::Hardware);
}

TEST_CASE("another size is named as only the nearest, and its step time is not compared") {
  auto expected = oneRack();
  expected.nodes = 16;
  const auto run = judged(Tool::Megatron, megatronLog(3, 3), expected);
  CHECK(run.metric(run.headline)->basis.find("nearest published size to 64") != std::string::npos);
  CHECK_FALSE(run.metric("stepSeconds")->published);
}

TEST_CASE("with no floor there are figures and no pass, and it says what to give") {
  const auto check = [](const Expectation& expected, const char* advice) {
    const auto run = judged(Tool::Megatron, megatronLog(3, 3), expected);
    CAPTURE(run.reason());
    CHECK(run.grade == Grade::Unmeasured);
    CHECK(says(run, advice));
    CHECK(valueIn(run, "stepSeconds") == Approx(0.1711));
  };
  check({.gpusPerNode = 4, .nodes = 18, .workload = "llama31-8b"}, "--gpu)");
  check({.gpuModel = "gb200", .gpusPerNode = 4, .nodes = 18, .workload = "lama"}, "--workload");
  check({.gpuModel = "gb200", .workload = "llama31-8b", .minimum = 1}, "--nodes");
  check({.gpuModel = "gb200", .gpusPerNode = 4, .nodes = 1, .workload = "gpt-oss-20b"},
        "no speed is published");
}

TEST_CASE("a log that contradicts its description blames no hardware") {
  const auto log = kArguments + megatronLog(3, 3, "9999.0");
  auto expected = oneRack();
  expected.nodes = 16;
  CHECK(judged(Tool::Megatron, log, expected).reason() ==
        "it ran on 72 GPUs, and 64 were expected");
  expected = oneRack();
  expected.minimum = 20000;
  expected.workload = "llama31-405b";
  CHECK(judged(Tool::Megatron, log, expected).grade == Grade::Configuration);
}

TEST_CASE("a NaN is a finding of hardware that proves nothing") {
  const auto good = megatronLog(3, 4);
  auto counted = megatronLine(4, 4);
  counted[counted.rfind('0')] = '1';
  for (const auto& run :
       {judged(Tool::Megatron, good + megatronLine(4, 4, "171.1", "NAN")),
        judged(Tool::Megatron, good + megatronLine(3, 4, "171.1", "INF")),
        judged(Tool::Megatron, good + counted),
        judged(Tool::Megatron, good + "Rank 7: found NaN in local forward loss calculation\n"),
        judged(Tool::Nemo, nemoLine(1) + nemoLine(2, "nan")),
        judged(Tool::Nemo, R"(DLLL {"step": 3, "data": {"reduced_train_loss": NaN, )"
                           R"("train_step_timing in s": 0.17}})"),
        judged(Tool::Torchtitan, titanLog("    nan")),
        judged(Tool::Mlperf,
               mlperfRun(5) + mlperfEvent(9, "tracked_stats", R"({"reduced_train_loss": NaN})"))}) {
    CHECK(run.reason().starts_with("the loss is not a number"));
    CHECK(run.grade == Grade::Hardware);
    CHECK(std::ranges::none_of(run.findings, &Finding::conclusive));
  }
}

TEST_CASE("how a run ends decides what is blamed") {
  const auto grade = [](const std::string& log) { return judged(Tool::Megatron, log).grade; };
  const auto missing = std::string(kTraceback) + "ModuleNotFoundError: No module named 'apex'\n";
  const auto timeout = std::string(kTraceback) + "Watchdog caught collective operation timeout\n";
  CHECK(grade("") == Grade::Unmeasured);
  CHECK(judged(Tool::Megatron, missing).reason() ==
        "it failed before its first step: ModuleNotFoundError: No module named 'apex'");
  CHECK(grade(missing) == Grade::Configuration);
  CHECK(grade(timeout) == Grade::Configuration);
  CHECK(grade("torch.OutOfMemoryError: CUDA out of memory.\n") == Grade::Configuration);
  CHECK(grade("CUDA error: uncorrectable ECC error encountered\n") == Grade::Hardware);
  CHECK(grade(megatronLog(3, 9) + missing) == Grade::Unmeasured);
  CHECK(grade(megatronLog(3, 9) + timeout) == Grade::Hardware);
  CHECK(grade(missing + megatronLog(3, 9)) == Grade::Pass);
  CHECK(grade(megatronLog(9, 9) + missing) == Grade::Pass);
}

TEST_CASE("one node's steps do not hide another's crash") {
  const auto judge = training::makeFrameworkJudge(Tool::Megatron, builtInCatalog(), oneRack());
  judge->beginNode("a");
  judge->feed("CUDA error: unspecified launch failure\n");
  judge->beginNode("b");
  judge->feed(megatronLog(3, 9));
  CHECK(judge->finish().grade == Grade::Hardware);
}

TEST_CASE("a whole log that is cut anywhere before its last step never passes") {
  const auto check = [](Tool tool, const std::string& log, std::size_t lastStepAt) {
    REQUIRE(judged(tool, log).grade == Grade::Pass);
    for (std::size_t size = 0; size < lastStepAt; ++size) {
      CAPTURE(size);
      CHECK(judged(tool, log.substr(0, size)).grade == Grade::Unmeasured);
    }
  };
  const auto megatron = kArguments + megatronLog(3, 3);
  check(Tool::Megatron, megatron, megatron.rfind("171.1") + 6);
  check(Tool::Torchtitan, titanLog(), titanLog().find("step: 40") + 60);
  CHECK(
      judged(Tool::Megatron, kArguments + megatronLog(3, 9) + "[exiting program after 9 minutes]\n")
          .grade == Grade::Pass);
}

TEST_CASE("an unreadable step time is unmeasured, unless it is one among very many") {
  CHECK(judged(Tool::Megatron, megatronLog(9, 10) + megatronLine(10, 10, "1x1.1")).grade ==
        Grade::Unmeasured);
  CHECK(judged(Tool::Megatron, megatronLog(200, 201) + megatronLine(201, 201, "nan")).grade ==
        Grade::Pass);
}

TEST_CASE("torchtitan: a step counts once, and a stall lowers goodput but not speed") {
  const auto run = judged(Tool::Torchtitan, titanLog(), {.minimum = 22000});
  CHECK(run.grade == Grade::Pass);
  CHECK(valueIn(run, "tokensPerSecondPerGpu") == 23000);
  CHECK(valueIn(run, "loggedSteps") == 3);
  CHECK(valueIn(run, "stepSeconds") == 3);
  CHECK(valueIn(run, "goodputPercent") == 75);
  CHECK(valueIn(run, "tflopsPerGpu") == 1331.7);
  CHECK(valueIn(run, "mfuPercent") == 53.27);
  CHECK(run.metric("mfuPercent")->basis.find("k = 6") != std::string::npos);
}

TEST_CASE("Megatron-Bridge is read with or without its iteration lines, and NeMo's console too") {
  const std::string bridge = "job/0 Step Time : 0.17s GPU utilization: 1234.5MODEL_TFLOP/s/GPU\n";
  const auto alone = judged(Tool::Megatron, bridge + bridge, {});
  CHECK(valueIn(alone, "stepSeconds") == 0.17);
  CHECK(valueIn(alone, "tflopsPerGpu") == 1234.5);
  const auto both = judged(Tool::Megatron, bridge + megatronLine(1, 1));
  CHECK(valueIn(both, "loggedSteps") == 1);
  CHECK(valueIn(both, "stepSeconds") == Approx(0.1711));

  const auto nemo = judged(Tool::Nemo, nemoLine(1) + nemoLine(2));
  CHECK(nemo.grade == Grade::Pass);
  CHECK(valueIn(nemo, "tokensPerSecondPerGpu") == Approx(36 * 8192 / 0.18 / 72));

  CHECK(training::frameworkOfLine(bridge) == Tool::Megatron);
  CHECK(training::frameworkOfLine(nemoLine(1)) == Tool::Nemo);
  CHECK(training::frameworkOfLine("step: 1  loss: 2.0  tps: 3") == Tool::Torchtitan);
  CHECK(training::frameworkOfLine(mlperfEvent(0, "seed", "1")) == Tool::Mlperf);
  CHECK_FALSE(training::frameworkOfLine("step: 1 of the iteration, loss: none"));
}

TEST_CASE("a damaged log gives finite figures, and the same ones however it is fed") {
  const std::vector<std::pair<Tool, std::string>> logs{
      {Tool::Megatron, kArguments + megatronLog(6, 6)},
      {Tool::Nemo, nemoLine(1) + nemoLine(2)},
      {Tool::Torchtitan, titanLog()},
      {Tool::Mlperf, mlperfRun(5)}};
  const std::vector<std::string> damage{"\n", "-", "e308", "99999999999", "0", "\xff",
                                        "{",  ",", ""};
  std::mt19937 random(3);
  for (int round = 0; round < 600; ++round) {
    auto [tool, log] = logs[random() % logs.size()];
    for (auto edits = random() % 12; edits > 0; --edits) {
      log.replace(random() % log.size(), random() % 4, damage[random() % damage.size()]);
    }
    const auto whole = judged(tool, log);
    const auto judge = training::makeFrameworkJudge(tool, builtInCatalog(), oneRack());
    for (std::size_t at = 0, size = 0; at < log.size(); at += size) {
      size = 1 + random() % 90;
      judge->feed(std::string_view(log).substr(at, size));
    }
    const auto pieces = judge->finish();
    CAPTURE(round);
    CHECK(pieces.reason() == whole.reason());
    CHECK(std::ranges::equal(pieces.metrics, whole.metrics, {}, &Metric::value, &Metric::value));
    for (const auto& metric : whole.metrics) CHECK(std::isfinite(metric.value));
    if (whole.grade == Grade::Pass) CHECK(valueIn(whole, whole.headline) >= 0.9 * 742);
  }
}

}  // namespace
}  // namespace rackform::testing::frameworks
