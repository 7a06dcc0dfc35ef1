#include <doctest/doctest.h>

#include "engine/base/text.hpp"
#include "tests/unit/judge/outputs.hpp"

namespace rackform::testing {
namespace {

Judgement nccl(const std::string& text, const Expectation& expected = {}) {
  return judged(Tool::NcclTests, text, expected);
}

double busbwFloor(const NcclShape& shape, const Expectation& expected) {
  const auto judgement = nccl(ncclText(shape), expected);
  REQUIRE(judgement.metric("busbwGBps") != nullptr);
  return *judgement.metric("busbwGBps")->floor;
}

TEST_CASE("the largest size is judged, and plotted with the others") {
  const auto good = nccl(ncclText({}));
  CHECK(good.grade == Grade::Pass);
  CHECK(good.headline == "busbwGBps");
  CHECK(good.metric("busbwGBps")->value == 930);
  CHECK(good.metric("busbwGBps")->published == 937);
  REQUIRE(good.series.size() == 1);
  CHECK(good.series[0].points.size() == 4);

  const auto slow = nccl(ncclText({.busbw = 600}));
  CHECK(slow.grade == Grade::Hardware);
  CHECK_FALSE(gravest(slow).conclusive);
  CHECK(nccl(ncclText({.busbw = 600}), {.minimum = 590}).grade == Grade::Pass);
  CHECK(nccl(ncclText({}), {.minimum = 931}).grade == Grade::Hardware);
}

TEST_CASE("a floor follows the model, the collective and the shape") {
  CHECK(busbwFloor({.gpus = 4}, {}) == 0.75 * 685);
  CHECK(busbwFloor({.gpus = 4, .gpu = "NVIDIA GB200"}, {}) == 0.75 * 663);
  CHECK(busbwFloor({.gpus = 36}, {}) == 0.75 * 840);  // Between 8 and 64 GPUs.
  CHECK(busbwFloor({.gpus = 8, .gpu = "NVIDIA B200", .gpusPerNode = 8}, {}) == 405);
  CHECK(busbwFloor({.gpus = 128, .program = "alltoall_perf"}, {}) == 36);
  CHECK(busbwFloor({.gpus = 8}, {.racks = 2, .portsPerNode = 4, .portGbps = 800}) == 200);
  CHECK(busbwFloor({.gpus = 8}, {.racks = 2}) == 100);
  CHECK(busbwFloor({}, {.nvlinkAcrossNodes = false, .portsPerNode = 4, .portGbps = 400}) == 150);
  CHECK(busbwFloor({}, {.nvlinkAcrossNodes = false, .portsPerNode = 2, .portGbps = 200}) == 25);
  CHECK(busbwFloor({.maxBytes = 2LL << 30}, {}) == 405);  // Nothing is published for 2 GiB.

  const auto unknown = nccl(ncclText({.gpus = 4, .gpu = "Acme X"}));
  CHECK(unknown.metric("busbwGBps")->floor == 135);
  CHECK(mentions(unknown, "the GPU model is unknown"));
}

TEST_CASE("every shape has a floor that the slowest healthy figure clears, and TCP does not") {
  for (const std::string model : {"gb200", "gb300"}) {
    for (const int racks : {1, 2, 3, 20}) {
      for (const int trays : {1, 2, 9, 16, 17, 18}) {
        for (const bool nvlink : {true, false}) {
          const int nodes = racks * trays;
          CAPTURE(nodes);
          const Expectation expected{.gpuModel = model,
                                     .gpusPerNode = 4,
                                     .nodes = nodes,
                                     .racks = racks,
                                     .nvlinkAcrossNodes = nvlink,
                                     .portsPerNode = 4,
                                     .portGbps = 400};
          const bool local = nodes == 1 || (nvlink && racks == 1);
          const double reduce = busbwFloor({.gpus = 4 * nodes}, expected);
          const double exchange = busbwFloor({4 * nodes, 50, "alltoall_perf"}, expected);
          const bool wholeRacks = nvlink && trays >= 16;
          const double published = nodes == 1 ? 663 : (racks == 1 ? 840 : (racks < 20 ? 739 : 405));
          CHECK(reduce < 0.9 * (local || wholeRacks ? published : 200));
          CHECK(exchange < (local ? 600 : 47));
          CHECK(reduce >= (local ? 400 : 100));
          CHECK(exchange >= (local ? 400 : 12));
        }
      }
    }
  }
}

TEST_CASE("launchers' prefixes and NCCL's own lines change nothing") {
  const auto plain = ncclText({.gpus = 8});
  for (const std::string prefix : {" 0: ", "[1,0]<stdout>:", "2026-01-02T03:04:05.678Z "}) {
    std::string text;
    for (const auto& line : split(plain, '\n')) {
      text += prefix + std::string(trimmed(line)) + "\r\n" + prefix +
              "n0:7:9 [0] NCCL INFO comm 8 float\n";
    }
    CHECK(described(nccl(text)) == described(nccl(plain)));
  }
  const auto broken =
      with(plain, "sum  -1  10000", "sum  -1n0:7:9 [0] NCCL INFO Connected\n  10000");
  CHECK(described(nccl(broken)) == described(nccl(plain)));
}

TEST_CASE("columns are taken from the header") {
  const std::string text =
      "# size count type redop root time algbw busbw #wrong i_min i_max i_p99 i_cv% "
      "time algbw busbw #wrong i_min i_max i_p99 i_cv% timestamp\n"
      "8589934592 2147483648 float sum -1 1.9e+04 456.80 685.20 0 1 2 3 4 "
      "1.9e+04 456.00 684.00 0 1 2 3 4 2026-01-02 03:04:05\n# Out of bounds values : 0 OK\n";
  const auto judgement = nccl(text);
  CHECK(judgement.grade == Grade::Pass);
  CHECK(judgement.metric("inPlaceBusbwGBps")->value == 684);
  CHECK(judgement.metric("gpus")->value == 4);
  CHECK(nccl(with(text, "684.00 0", "684.00 3")).grade == Grade::Hardware);
  CHECK(nccl(with(text, "685.20", "nan")).grade == Grade::Unmeasured);
}

TEST_CASE("the JSON form is read, and its environment is never copied") {
  const auto good = nccl(ncclJson());
  CHECK(good.grade == Grade::Pass);
  CHECK(good.metric("busbwGBps")->value == doctest::Approx(685.2));
  CHECK(good.facts.at("nccl") == "2.28.7");
  CHECK(nccl(ncclJson("\"nan\"")).grade == Grade::Unmeasured);
  CHECK(nccl(ncclJson("685.2", "4.0")).grade == Grade::Hardware);
  CHECK(nccl(ncclJson("685.2", "null")).notTested.size() == 1);
  const auto text = ncclJson();
  for (std::size_t size = 0; size <= text.size(); ++size) {
    CHECK_FALSE(mentions(nccl(text.substr(0, size)), "hunter2"));
  }
  CHECK_FALSE(mentions(nccl(with(text, "\"args\":", "\"args\";")), "hunter2"));
}

TEST_CASE("a fall-back to TCP is a setting, of the host that says so") {
  const std::string fallback = "n1.example:7:9 [0] NCCL INFO Using network Socket\n";
  const Expectation expected{.nodes = 2, .racks = 1};
  const auto slow =
      judgedNodes(Tool::NcclTests,
                  {{"n0", ncclText({.gpus = 8, .busbw = 3}) + fallback}, {"n1", ""}}, expected);
  CHECK(slow.grade == Grade::Configuration);
  CHECK(gravest(slow).node == "n1");
  CHECK(nccl(fallback + ncclText({})).grade == Grade::Configuration);
  CHECK(nccl(fallback + ncclText({.gpus = 8}), expected).grade == Grade::Pass);
}

TEST_CASE("a run that fails is told from one that never started") {
  const auto whole = ncclText({.gpus = 8});
  const auto half = whole.substr(0, whole.find("  8589934592  "));
  const std::string failure = "n1: Test NCCL failure common.cu:9 'unhandled system error'\n";
  CHECK(nccl(half).grade == Grade::Unmeasured);
  CHECK(nccl(half + failure).grade == Grade::Hardware);
  CHECK(nccl(failure).grade == Grade::Configuration);
  CHECK(nccl("sh: 1: all_reduce_perf: not found\n").grade == Grade::Unmeasured);
  CHECK(nccl("x: error while loading shared libraries: libnccl.so.2: No such file\n").grade ==
        Grade::Configuration);
  const auto ecc = judgedNodes(
      Tool::NcclTests,
      {{"n0", half + "n1: Test CUDA failure a.cu:1 'uncorrectable ECC error encountered'\n"},
       {"n1", ""}});
  CHECK(gravest(ecc).node == "n1");
}

TEST_CASE("a run that is not the one expected blames no hardware") {
  CHECK(nccl(ncclText({.gpus = 4, .busbw = 9}), {.gpusPerNode = 4, .nodes = 18}).grade ==
        Grade::Configuration);
  CHECK(nccl(ncclText({}), {.collective = "all-to-all"}).grade == Grade::Configuration);
  CHECK(nccl(ncclText({.busbw = 90, .maxBytes = 32 << 20})).grade == Grade::Unmeasured);
}

TEST_CASE("a host with no RDMA network is still judged on its NVLinks") {
  const std::string socket = "n0:7:9 [0] NCCL INFO Using network Socket\n";
  CHECK(nccl(socket + ncclText({.gpus = 4, .busbw = 685})).grade == Grade::Pass);
  CHECK(nccl(socket + ncclText({.gpus = 4, .busbw = 340})).grade == Grade::Hardware);
  CHECK(nccl(socket + ncclText({.busbw = 400}), {.nodes = 18, .racks = 1}).grade ==
        Grade::Hardware);
  CHECK(nccl(socket + ncclText({.gpus = 4, .busbw = 4})).grade == Grade::Configuration);
  CHECK(nccl(socket + ncclText({.gpus = 4, .busbw = 20}), {.minimum = 15}).grade == Grade::Pass);
  for (const std::string line :
       {"NCCL INFO Using network Socket\n",
        "n0:7:9 [0] NCCL INFO Channel 00/0 : 3[3] -> 4[0] [send] via NET/Socket/0\n"}) {
    CHECK(nccl(line + ncclText({.busbw = 4})).grade == Grade::Configuration);
  }
}

TEST_CASE("a run that names no GPU passes only if it would on every model") {
  const auto unnamed = [](double busbw, const Expectation& expected = {}) {
    return nccl(ncclText({.gpus = 4, .busbw = busbw, .gpu = "NVIDIA Graphics Device"}), expected);
  };
  CHECK(unnamed(663).grade == Grade::Pass);
  CHECK(unnamed(330).grade == Grade::Unmeasured);
  CHECK(unnamed(100).grade == Grade::Hardware);
  CHECK(unnamed(330, {.gpuModel = "gb200"}).grade == Grade::Hardware);
  CHECK(unnamed(330, {.gpuModel = "h100"}).grade == Grade::Pass);
  CHECK(unnamed(330, {.minimum = 300}).grade == Grade::Pass);
}

TEST_CASE("an excerpt that ends within a row is cut off") {
  const std::string row = "4294967296 1 float sum -1 9801.3 438.20 657.31 0 9809.9 437.82 656.73 0";
  CHECK(nccl(row).grade == Grade::Pass);
  CHECK(nccl(row + "\n858993").grade == Grade::Unmeasured);
  CHECK(nccl(row + "\n[1,0]<stdout>: 8589934592 2147").grade == Grade::Unmeasured);
}

TEST_CASE("a good run does not hide a later one that gave no row") {
  const auto whole = ncclText({.gpus = 8});
  const auto both = whole + whole.substr(0, whole.find("#  size"));
  CHECK(nccl(both).grade == Grade::Unmeasured);
  CHECK(nccl(both + "n1: Test NCCL failure common.cu:9 'invalid usage'\n").grade ==
        Grade::Configuration);
}

TEST_CASE("each run in a log is judged") {
  const auto both = nccl(ncclText({}) + ncclText({.busbw = 200, .program = "alltoall_perf"}));
  CHECK(both.reason().starts_with("all-to-all reached 200"));
}

}  // namespace
}  // namespace rackform::testing
