#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "engine/domain/judge/decoder.hpp"
#include "engine/domain/judge/recognise.hpp"
#include "tests/unit/judge/outputs.hpp"

namespace rackform::testing {
namespace {

struct Sample {
  std::string name;
  Tool tool;
  std::string text;
  Expectation expected;
};

/// A list of ports or GPUs has no end mark, so these say how long it must be.
std::vector<Sample> syntheticSamples() {
  const Expectation two{.gpusPerNode = 2, .portsPerNode = 2, .portGbps = 400};
  return {
      {"nccl", Tool::NcclTests, ncclText({.gpus = 8})},
      {"slow nccl", Tool::NcclTests, with(ncclText({.gpus = 8}), "930.00", "93.00")},
      {"nccl json", Tool::NcclTests, ncclJson("68.5")},
      {"xml", Tool::NvidiaSmi, with(smiXml(2), "Completed", "In Progress")},
      {"csv", Tool::NvidiaSmi, "index, remapped_rows.pending\n0, No\n1, Yes\n", two},
      {"nvlink", Tool::NvidiaSmi,
       with(nvlinkText(2), "Link 17: 53.125 GB/s", "Link 17: <inactive>"), two},
      {"dcgm", Tool::Dcgmi, dcgmJson(R"("status": "Fail")")},
      {"nvbandwidth", Tool::Nvbandwidth, nvbandwidthJson("76.8")},
      {"ib_write_bw", Tool::IbWriteBw, ibWriteText("a") + ibWriteText("b", "38.82"), two},
      {"ibstat", Tool::Ibstat, ibstatPort("a") + ibstatPort("b", "Down", "Polling"), two},
      {"fio", Tool::Fio, "note: a warning\n" + fioJson(EIO)},
      {"xid", Tool::Xid, "NVRM: Xid (PCI:0008:01:00): 119, Timeout\n"},
  };
}

const std::vector<Sample>& allSamples() {
  static const auto samples = [] {
    auto all = syntheticSamples();
    for (const std::string folder : {"nccl-tests", "nvidia-smi", "dcgmi", "nvbandwidth",
                                     "ib_write_bw", "ibstat", "fio", "xid"}) {
      for (const auto& name : capturesIn(folder)) {
        auto text = capture(name);
        if (text.size() < 30'000 && !name.ends_with(".tsv")) {
          all.push_back({name, *toolNamed(folder), std::move(text)});
        }
      }
    }
    return all;
  }();
  return samples;
}

Judgement recognised(const std::string& text, const Expectation& expected = {}) {
  const auto judge = makeRecognisingJudge(builtInCatalog(), expected);
  judge->feed(text);
  return judge->finish();
}

TEST_CASE("any chunking gives the same judgement, and so does recognising the tool") {
  std::mt19937 random(1);
  for (const auto& [name, tool, text, expected] : allSamples()) {
    INFO(std::string(name));
    const auto whole = described(judged(tool, text, expected));
    CHECK(described(recognised(text, expected)) == whole);
    for (const std::size_t longest : {1U, 7U, 500U}) {
      const auto judge = makeJudge(tool, builtInCatalog(), expected);
      for (std::size_t at = 0, size = 0; at < text.size(); at += size) {
        size = 1 + random() % longest;
        judge->feed(std::string_view(text).substr(at, size));
      }
      CHECK(described(judge->finish()) == whole);
    }
  }
}

TEST_CASE("no cut turns a failure into a pass") {
  for (const auto& [name, tool, text, expected] : syntheticSamples()) {
    if (name == "nccl") continue;
    REQUIRE(judged(tool, text, expected).grade == Grade::Hardware);
    for (std::size_t size = 0; size < text.size(); ++size) {
      INFO(std::string(name), " cut at ", size);
      CHECK(judged(tool, text.substr(0, size), expected).grade != Grade::Pass);
    }
  }
}

TEST_CASE("a cut table gives the whole table's figure, or none") {
  std::mt19937 random(2);
  for (const auto& [name, tool, text, expected] : allSamples()) {
    const auto whole = judged(tool, text, expected);
    // Without its settings or its footer, a table does not say where it should have ended.
    const bool saysItsEnd = tool != Tool::NcclTests || text.find("maxBytes") != std::string::npos;
    if (whole.headline.empty() || !saysItsEnd || name == "ib_write_bw") continue;
    for (int trial = 0; trial < 60; ++trial) {
      const auto size = text.size() - 1 - random() % std::min<std::size_t>(text.size(), 600);
      const auto cut = judged(tool, text.substr(0, size), expected);
      const Metric* const figure = cut.metric(whole.headline);
      INFO(std::string(name), " cut at ", size);
      if (figure != nullptr) CHECK(figure->value == whole.metric(whole.headline)->value);
      if (cut.grade == Grade::Pass) CHECK(figure != nullptr);
    }
  }
}

TEST_CASE("damaged output gives a well-formed judgement") {
  std::mt19937 random(3);
  const std::vector<std::string> pieces{
      "nan", "-1", "1e308", "99999999999999999999", "\n", " ", ":", ",", "{",
      "\"",  "<",  "\xff",  std::string(1, '\0'),   "0",  "(", "#"};
  for (const auto& [name, tool, text, expected] : allSamples()) {
    for (int trial = 0; trial < (text.size() < 3000 ? 100 : 15); ++trial) {
      auto damaged = text;
      for (auto edits = 1 + random() % 8; edits > 0; --edits) {
        const auto at = random() % (damaged.size() + 1);
        const auto length = random() % 12;
        damaged.replace(at, length, pieces[random() % pieces.size()]);
      }
      INFO(std::string(name), " trial ", trial);
      const auto judgement = judged(tool, damaged, expected);
      CHECK(gravest(judgement).grade == judgement.grade);
      CHECK(std::ranges::all_of(judgement.metrics, [](const Metric& metric) {
        return std::isfinite(metric.value + metric.floor.value_or(0));
      }));
    }
  }
}

TEST_CASE("of two tools' outputs in one file, the graver is given") {
  const auto both = recognised(smiXml() + ncclText({.busbw = 90}));
  CHECK(both.tool == "nccl-tests");
  CHECK(mentions(both, "also holds output of nvidia-smi, whose verdict is pass"));
  CHECK(recognised(ncclText({}) + xidLine(1, 79)).tool == "xid");
  CHECK(recognised(ncclText({}) + "[    0.000000] Booting Linux\n").tool == "nccl-tests");
  CHECK(recognised("plain words, and nothing else\n").tool == std::string(kUnknownTool));
}

TEST_CASE("UTF-16 is decoded wherever it is cut") {
  const std::string utf16(
      "\xff\xfe"
      "a\0\x3d\xd8\x00\xde\n\0",
      10);
  std::string input = utf16;
  std::string wanted = "a\xf0\x9f\x98\x80\n";
  for (int copy = 0; copy < 100; ++copy) {
    input += utf16.substr(2);
    wanted += wanted.substr(0, 6);
  }
  std::string text;
  LogDecoder decoder([&](std::string_view piece) { text += piece; });
  for (const char byte : input) decoder.feed({&byte, 1});
  decoder.end();
  CHECK(text == wanted);
  CHECK_FALSE(decoder.binary());
}

}  // namespace
}  // namespace rackform::testing
