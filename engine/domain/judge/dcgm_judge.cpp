#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "engine/base/text.hpp"
#include "engine/domain/judge/scan.hpp"
#include "engine/domain/judge/tool_judge.hpp"

namespace rackform::judging {
namespace {

constexpr int kIsolateSeverity = 2;
constexpr int kConfigurationSeverity = 5;
constexpr int kResetSeverity = 6;

struct DcgmWarning {
  std::string text;
  std::optional<double> severity;
};

/// One string in 3.1, and later a list of objects.
std::vector<DcgmWarning> dcgmWarningsOf(JsonView result) {
  const JsonView warnings = result["warnings"];
  if (!warnings.view().empty()) return {{excerpt(warnings.view())}};
  std::vector<DcgmWarning> found;
  for (const JsonView warning : warnings.items()) {
    if (found.size() == Tally::kMostFindings) break;
    auto text = excerpt(warning.view().empty() ? warning["warning"].view() : warning.view());
    if (const auto id = warning["error_id"].integer()) text += fmt::format(" (error {})", *id);
    found.push_back({std::move(text), jsonNumber(warning["error_severity"])});
  }
  return found;
}

/// "0", or "0,1,2,3" from the engine. Empty for a result of the whole node.
std::string dcgmEntityOf(JsonView result) {
  for (const char* key : {"entity_id", "gpu_id", "gpu_ids"}) {
    if (const auto id = result[key].integer()) return std::to_string(*id);
    if (!result[key].view().empty()) return printable(result[key].view(), 64);
  }
  return {};
}

class DcgmJudge final : public ToolJudge {
 public:
  DcgmJudge(const Catalog& catalog, const Expectation& expected)
      : ToolJudge(Tool::Dcgmi, Reads::LinesAndJson, catalog, expected) {}

 private:
  struct Test {
    std::string name;
    bool ofDeployment = false;
  };

  void readLine(std::string_view line, bool /*whole*/) override {
    if (!has(lowercase(line.substr(0, 200)), "unable to connect to host engine")) return;
    answered_ = true;
    report(Grade::Configuration, "the diagnostic could not start: " + excerpt(line),
           "start nv-hostengine");
  }

  void readDocument(JsonView document) override {
    for (const JsonView iteration : document["iterations"].items()) readDocument(iteration);
    if (document["result"].view() == "Fail" && tally().grade() == Grade::Pass) {
      report(Grade::Unmeasured, "an iteration failed: " + excerpt(document["warning"].view()));
    }
    JsonView root = document["DCGM Diagnostic"];
    if (!root.exists()) root = document["DCGM GPU Diagnostic"];
    for (const JsonView place : {document, root, document["metadata"]}) {
      tally().fact("driver", place["Driver Version Detected"].view());
      if (root.exists()) tally().fact("dcgm", place["version"].view());
      if (const auto error = place["runtime_error"].view(); !error.empty()) {
        answered_ = true;
        report(Grade::Configuration, "the diagnostic could not run: " + excerpt(error));
      }
    }
    bool loadsHardware = false;
    for (const JsonView category : root["test_categories"].items()) {
      const bool ofDeployment = category["category"].view() == "Deployment";
      for (const JsonView test : category["tests"].items()) {
        loadsHardware = loadsHardware || !ofDeployment;
        readTest({printable(test["name"].view(), 64), ofDeployment}, test);
      }
    }
    if (root["test_categories"].items().empty()) return;
    if (!loadsHardware) tally().notTested("the hardware: level 1 checks only the deployment");
    countGpus(document);
  }

  void readTest(const Test& test, JsonView body) {
    answered_ = true;
    std::map<std::string, std::vector<std::string>> entitiesByStatus;
    for (const JsonView result : body["results"].items()) {
      const auto status = lowercase(printable(result["status"].view(), 16));
      const auto entity = dcgmEntityOf(result);
      auto& entities = entitiesByStatus[status];
      if (!entity.empty()) entities.push_back(entity);
      auto warnings = dcgmWarningsOf(result);
      if (warnings.empty()) warnings = dcgmWarningsOf(body["test_summary"]);
      const auto group = result["entity_group"].exists() ? result["entity_group"].view() : "GPU";
      readResult(test, status,
                 entity.empty() ? "" : fmt::format(" on {} {}", excerpt(group), entity),
                 std::move(warnings));
    }
    // A failure of the whole node is in the summary alone.
    const auto summary = lowercase(printable(body["test_summary"]["status"].view(), 16));
    if (entitiesByStatus.empty() || (summary == "fail" && !entitiesByStatus.contains(summary))) {
      entitiesByStatus[summary];
      readResult(test, summary, "", dcgmWarningsOf(body["test_summary"]));
    }
    summarise(test, entitiesByStatus);
  }

  void readResult(const Test& test, const std::string& status, const std::string& where,
                  std::vector<DcgmWarning> warnings) {
    if (status != "fail" && status != "warn") return;
    if (warnings.empty()) warnings.emplace_back();
    for (const auto& [reason, severity] : warnings) {
      const auto text =
          fmt::format("{} {}{}{}{}", test.name, status == "fail" ? "failed" : "warned", where,
                      reason.empty() ? "" : ": ", reason);
      // Before severities, only two of the deployment's tests looked at the hardware.
      const bool ofSettings =
          test.ofDeployment && !hasAny(test.name, {"Page Retirement", "Inforom"});
      if (status == "warn") {
        report(Grade::Pass, text);
      } else if (severity ? severity == kConfigurationSeverity : ofSettings) {
        report(Grade::Configuration, text);
      } else if (severity == kIsolateSeverity) {
        prove(text, "take the GPU out of service, and run NVIDIA's field diagnostics");
      } else if (severity == kResetSeverity) {
        prove(text, "reset the GPU");
      } else {
        report(Grade::Hardware, text);
      }
    }
  }

  void summarise(const Test& test,
                 const std::map<std::string, std::vector<std::string>>& byStatus) {
    std::vector<std::string> parts;
    bool skipped = false;
    for (const auto& [status, entities] : byStatus) {
      const auto where = entities.empty() ? "" : " on " + printable(joined(entities, ","), 200);
      parts.push_back(status + where);
      if (isAnyOf(status, {"pass", "fail", "warn"})) continue;
      skipped = true;
      const auto what = test.name + (where.empty() ? "" : " on GPU" + where.substr(3));
      tally().notTested(what);
      report(Grade::Unmeasured, status == "skip"
                                    ? "skipped: " + what
                                    : fmt::format("the status is '{}': {}", status, what));
    }
    tally().fact("test " + test.name, joined(parts, "; "));
    const bool failed = byStatus.contains("fail");
    const bool warned = !failed && !skipped && byStatus.contains("warn");
    tally().count("testsPassed", failed || skipped || warned ? 0 : 1);
    tally().count("testsFailed", failed ? 1 : 0);
    tally().count("testsWarned", warned ? 1 : 0);
    tally().count("testsSkipped", !failed && skipped ? 1 : 0);
  }

  void countGpus(JsonView document) {
    for (const JsonView group : document["entity_groups"].items()) {
      if (group["entity_group"].view() != "GPU") continue;
      const auto count = group["entities"].items().size();
      tally().lowest({"gpus", static_cast<double>(count)});
      if (std::cmp_less(count, expected().gpusPerNode)) {
        report(Grade::Unmeasured,
               fmt::format("only {} of {} GPUs were tested", count, expected().gpusPerNode));
      }
    }
  }

  void endNode() override {
    if (!std::exchange(answered_, false) || !jsonTrouble().empty()) {
      reportNothing("results of dcgmi diag -j");
    }
  }

  bool answered_ = false;
};

}  // namespace

std::unique_ptr<Judge> makeDcgmJudge(const Catalog& catalog, const Expectation& expected) {
  return std::make_unique<DcgmJudge>(catalog, expected);
}

}  // namespace rackform::judging
