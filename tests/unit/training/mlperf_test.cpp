#include "engine/domain/training/mlperf_score.hpp"
#include "tests/unit/base/scratch_folder.hpp"
#include "tests/unit/training/framework_logs.hpp"

namespace rackform::testing::frameworks {
namespace {

using doctest::Approx;

Judgement scored(const std::vector<std::string>& runs, const char* scaling = nullptr,
                 const Expectation& expected = {}) {
  const ScratchFolder folder;
  for (std::size_t at = 0; at < runs.size(); ++at) {
    folder.write(fmt::format("result_{}.txt", at), runs[at]);
  }
  folder.write("system.json", R"j({"number_of_nodes": "128", "accelerators_per_node": 4,
                                  "accelerator_model_name": "NVIDIA Blackwell GPU (GB200)"})j");
  if (scaling != nullptr) folder.write("scaling.json", scaling);
  return training::judgeMlperfFolder(folder.path(), builtInCatalog(), expected);
}

void checkNoScore(const Judgement& judgement, const char* why) {
  CAPTURE(judgement.reason());
  CHECK(judgement.grade == Grade::Unmeasured);
  CHECK(judgement.metric("minutes") == nullptr);
  CHECK(says(judgement, why));
}

TEST_CASE("a score leaves out the fastest and the slowest run, and is scaled") {
  const auto score = scored({mlperfRun(50), mlperfRun(10), mlperfRun(4), mlperfRun(12)},
                            R"({"scaling_factor": 1.5})");
  CHECK(score.grade == Grade::Pass);
  CHECK(valueIn(score, "minutes") == Approx(16.5));
  CHECK(score.metric("minutes")->published == 121.09);
  CHECK(valueIn(score, "run2Minutes") == 4);
  CHECK(valueIn(score, "gpus") == 512);
  CHECK(valueIn(score, "goodputPercent") == Approx(100 * 40 * 19.31 / (76 * 60)));
}

TEST_CASE("the verdict goes by the steady step, not by the time to train") {
  CHECK(scored({mlperfRun(900), mlperfRun(900), mlperfRun(900)}).grade == Grade::Pass);
  const auto slow = mlperfRun(100, "success", 22);
  CHECK(scored({slow, slow, slow}).grade == Grade::Hardware);
}

TEST_CASE("one run that misses its target stands as the slowest, and two leave no score") {
  const auto aborted = mlperfRun(1, "aborted");
  const auto one = scored({mlperfRun(10), aborted, mlperfRun(12)});
  CHECK(one.grade == Grade::Pass);
  CHECK(valueIn(one, "minutes") == 12);
  CHECK(says(one, "result_1.txt: the run ended with the status 'aborted'"));
  checkNoScore(scored({mlperfRun(10), aborted, aborted, mlperfRun(12)}), "only one may fail");
}

TEST_CASE("a folder with a cut-off or empty log never passes") {
  for (const auto& broken : {mlperfRun(1, ""), std::string()}) {
    const auto score = scored({broken, mlperfRun(10), mlperfRun(12)});
    CHECK(score.grade == Grade::Unmeasured);
    CHECK(score.reason() == "result_0.txt: the log is cut off: it has no run_stop");
  }
}

TEST_CASE("what cannot be scored has no score") {
  const auto run = mlperfRun(10);
  checkNoScore(scored({}), "no result_*.txt");
  checkNoScore(scored({run, run}), "it takes 3 runs");
  checkNoScore(scored({run, run, mlperfRun(10, "success", 19.31, 1152)}), "differs");
  for (const char* scaling : {"", "{}", R"({"scaling_factor": 0})", R"({"scaling_factor": "2"})"}) {
    checkNoScore(scored({run, run, run}, scaling), "scaling.json");
  }
  auto small = run;
  small.replace(small.find("405b"), 4, "8b");
  checkNoScore(scored({small, small, small}, nullptr, {.minimum = 1}), "it takes 10 runs");
  CHECK_THROWS_AS(training::judgeMlperfFolder("/nonexistent", builtInCatalog(), {}), Error);
}

TEST_CASE("a flag that contradicts system.json is a mistake of configuration") {
  const auto run = mlperfRun(10);
  CHECK(scored({run, run, run}, nullptr, {.gpuModel = "gb300"}).reason() ==
        "it ran on gb200, and gb300 was expected");
}

TEST_CASE("one run has minutes but no score, and its word on the GPU is not taken") {
  const Expectation expected{.gpuModel = "gb200", .gpusPerNode = 4};
  const auto run = judged(Tool::Mlperf, mlperfRun(10), expected);
  CHECK(run.grade == Grade::Pass);
  CHECK(valueIn(run, "runMinutes") == 10);
  CHECK(run.metric("minutes") == nullptr);
  CHECK(says(judged(Tool::Mlperf, mlperfRun(10), {.gpusPerNode = 4}), "GPU model is unknown"));
  for (const auto& log : {mlperfRun(10, "aborted"), mlperfRun(10, ""),
                          mlperfRun(10) + mlperfEvent(9000, "run_start", "null")}) {
    CHECK(judged(Tool::Mlperf, log, expected).grade == Grade::Unmeasured);
  }
}

}  // namespace
}  // namespace rackform::testing::frameworks
