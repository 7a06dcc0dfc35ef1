#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <set>

#include "cli/commands.hpp"
#include "cli/views/judgement_view.hpp"
#include "cli/views/output.hpp"
#include "engine/base/files.hpp"
#include "engine/base/text.hpp"
#include "engine/config/diagnostics.hpp"
#include "engine/domain/judge/decoder.hpp"
#include "engine/domain/judge/recognise.hpp"
#include "engine/domain/training/figures.hpp"
#include "engine/domain/training/judges.hpp"
#include "engine/domain/training/mlperf_score.hpp"
#include "engine/kinds/load_site.hpp"

namespace rackform::cli {
namespace {

struct JudgedFile {
  std::string file;
  Judgement judgement;
};

void checkChoice(const char* flag, const std::string& value,
                 const std::vector<std::string>& known) {
  if (value.empty() || std::ranges::count(known, value) > 0) return;
  auto hint = config::suggestion(value, known);
  if (hint.empty()) hint = "; expected " + config::alternatives(known);
  throw Error(fmt::format("{} cannot be {}{}", flag, config::inQuotes(value), hint));
}

template <typename Value>
std::vector<std::string> catalogNames(const std::map<std::string, Value>& entries) {
  std::vector<std::string> names;
  names.reserve(entries.size());
  for (const auto& entry : entries) names.push_back(entry.first);
  return names;
}

Expectation checkedExpectation(const Options& options, const Catalog& catalog) {
  Expectation expected = options.expected;
  if (const GpuModel* const model = catalog.findGpu(expected.gpuModel)) {
    expected.gpuModel = model->name;
  }
  std::set<std::string> precisions;
  for (const auto& entry : catalog.gpus) {
    for (const auto& peak : entry.second.peakTflops) precisions.insert(peak.first);
  }
  checkChoice("--tool", options.tool, toolNames());
  checkChoice("--gpu", expected.gpuModel, catalogNames(catalog.gpus));
  checkChoice("--collective", expected.collective,
              {"all-reduce", "all-to-all", "all-gather", "reduce-scatter"});
  checkChoice("--workload", expected.workload, catalogNames(catalog.workloads));
  checkChoice("--precision", expected.precision, {precisions.begin(), precisions.end()});
  if (!std::isfinite(expected.minimum.value_or(1) + expected.portGbps)) {
    throw Error("--minimum and --port-gbps must be numbers");
  }
  if (expected.nodes > 0 && expected.racks > expected.nodes) {
    throw Error("--racks is more than --nodes");
  }
  if (std::ranges::count(options.files, "-") > 1) throw Error("'-' can be read only once");
  return expected;
}

void readStandardInput(LogDecoder& decoder) {
  std::array<char, 65536> buffer{};
  while (const auto count = ::read(STDIN_FILENO, buffer.data(), buffer.size())) {
    if (count > 0) {
      decoder.feed({buffer.data(), static_cast<std::size_t>(count)});
    } else if (errno != EINTR) {
      throw systemError("cannot read the standard input");
    }
  }
}

Judgement judgeFile(const std::string& file, std::optional<Tool> tool, const Catalog& catalog,
                    const Expectation& expected) {
  std::error_code ignored;  // Opening the file will say what is wrong.
  if (file != "-" && std::filesystem::is_directory(file, ignored)) {
    if (tool.value_or(Tool::Mlperf) != Tool::Mlperf) {
      throw Error(file + " is a folder, which can only be an MLPerf result");
    }
    return training::judgeMlperfFolder(file, catalog, expected);
  }
  const auto judge =
      tool ? makeJudge(*tool, catalog, expected) : makeRecognisingJudge(catalog, expected);
  LogDecoder decoder([&](std::string_view text) { judge->feed(text); });
  if (file == "-") {
    readStandardInput(decoder);
  } else {
    readInChunks(file, [&](std::string_view bytes) { decoder.feed(bytes); });
  }
  decoder.end();
  if (!decoder.binary()) return judge->finish();
  Judgement binary{.tool = tool ? std::string(nameOf(*tool)) : kUnknownTool};
  binary.add({Grade::Unmeasured, "the file is not text", {}, "if it is compressed, unpack it"});
  return binary;
}

/// Each run against the smallest of the same workload.
void addScaling(std::vector<JudgedFile>& results) {
  for (auto& [file, larger] : results) {
    const JudgedFile* smallest = nullptr;
    const auto gpus = [](const JudgedFile& run) {
      return run.judgement.metric(training::kGpus)->value;
    };
    for (const auto& other : results) {
      if (!training::scalingEfficiencyPercent(other.judgement, larger)) continue;
      if (smallest == nullptr || gpus(other) < gpus(*smallest)) smallest = &other;
    }
    if (smallest == nullptr) continue;
    larger.metrics.push_back(
        {.name = "scalingEfficiencyPercent",
         .value = *training::scalingEfficiencyPercent(smallest->judgement, larger),
         .unit = "%",
         .basis = fmt::format("of the tokens/s/GPU on {:g} GPUs, in {}", gpus(*smallest),
                              smallest->file)});
  }
}

void printJudged(const std::vector<JudgedFile>& results, bool asJson) {
  json::array documents;
  std::vector<std::string> texts;
  for (const auto& [file, judgement] : results) {
    if (asJson) {
      json::object document;
      document["file"] = printable(file, 4096);
      for (auto& member : judgementJson(judgement)) document[member.key()] = member.value();
      documents.emplace_back(std::move(document));
    } else {
      texts.push_back(fmt::format("{}: {} ({})\n{}", printable(file, 4096), nameOf(judgement.grade),
                                  judgement.tool, judgementText(judgement)));
    }
  }
  if (asJson) return printJson({{"results", std::move(documents)}});
  printResult(joined(texts, "\n"));
}

}  // namespace

int runJudge(const Options& options) {
  const Site site = options.site.empty() ? loadBuiltIns() : loadSite(options.site);
  const Expectation expected = checkedExpectation(options, site.catalog);
  std::vector<JudgedFile> results;
  bool unreadable = false;
  for (const auto& file : options.files) {
    try {
      results.push_back({file, judgeFile(file, toolNamed(options.tool), site.catalog, expected)});
    } catch (const Error& error) {
      printError(error.what());
      unreadable = true;
    }
  }
  addScaling(results);
  printJudged(results, options.json);
  if (unreadable) return kExitError;
  const auto passed = [](const JudgedFile& result) {
    return result.judgement.grade == Grade::Pass;
  };
  return std::ranges::all_of(results, passed) ? kExitSuccess : kExitFound;
}

}  // namespace rackform::cli
