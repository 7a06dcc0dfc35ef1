#include <doctest/doctest.h>
#include <fmt/format.h>

#include <map>

#include "engine/base/text.hpp"
#include "tests/unit/judge/outputs.hpp"

namespace rackform::testing {
namespace {

std::string xidAdvice(const std::string& log) {
  return gravest(judged(Tool::Xid, log)).action;
}

std::string recoveryLine(double seconds, const std::string& asked) {
  return xidLine(seconds, 154,
                 "GPU recovery action changed from 0x0 (None) to 0x1 (" + asked + ")");
}

std::vector<std::vector<std::string>> tableOf(const std::string& text) {
  std::vector<std::vector<std::string>> rows;
  for (const auto& line : split(text, '\n')) rows.push_back(split(line + "\t.", '\t'));
  if (!rows.empty()) rows.erase(rows.begin());
  return rows;
}

TEST_CASE("every code has the action in NVIDIA's catalogue") {
  const std::map<std::string, std::string> ours{{"IGNORE", "ignore"},
                                                {"RESTART_APP", "restartJob"},
                                                {"RESET_GPU", "resetGpu"},
                                                {"RESTART_BM", "restartHost"},
                                                {"RESTART_VM", "restartVm"},
                                                {"UPDATE_SWFW", "updateSoftware"},
                                                {"CHECK_UVM", "checkUvm"},
                                                {"CONTACT_SUPPORT", "contactSupport"},
                                                {"CHECK_MECHANICALS", "checkPowerCabling"},
                                                {"WORKFLOW_NVLINK_ERR", "checkNvlink"},
                                                {"WORKFLOW_NVLINK5_ERR", "decodeNvlink"},
                                                {"WORKFLOW_XID_45", "restartFabricManager"},
                                                {"WORKFLOW_XID_48", "resetGpu"},
                                                {"XID_154", "followRecoveryAction"},
                                                {"", "unspecified"}};
  const auto rows = tableOf(capture("xid/catalog.tsv"));
  if (rows.empty()) return;
  CHECK(rows.size() == 109);
  std::size_t specified = 0;
  for (const auto& row : rows) {
    INFO(row[0]);
    CHECK(std::string(nameOf(builtInCatalog().xids.actionOf(std::stoi(row[0])))) ==
          ours.at(row[2]));
    specified += row[2].empty() ? 0 : 1;
  }
  CHECK(builtInCatalog().xids.actions.size() == specified);
}

TEST_CASE("every NVLink 5 rule holds, in both layouts and whatever the free bits are") {
  const std::map<std::string, std::string> advice{
      {"IGNORE", "ignore it"}, {"RESET_GPU", "reset the GPU"}, {"XID_154_EVAL", "restart the job"}};
  const auto rows = tableOf(capture("xid/nvlink5-decode.tsv"));
  if (rows.empty()) return;
  CHECK(rows.size() == 94);
  for (const auto& row : rows) {
    for (const auto& pattern : {row[2], row[3]}) {
      for (const char* free : {"0", "1"}) {
        const auto line = xidLine(
            1, std::stoi(row[0]),
            fmt::format("{} {} XC0 i0 Link 03 (0x{:08x} {} 0x00000000)", split(row[1], '/')[0],
                        row[5].starts_with("Non") ? "Nonfatal" : "Fatal",
                        std::stoul(with(pattern, "-", free), nullptr, 2), row[4]));
        INFO(line);
        CHECK(xidAdvice(line) == advice.at(row[6]));
      }
    }
  }
}

TEST_CASE("an incident has one action") {
  CHECK(xidAdvice(xidLine(1, 45)).starts_with("restart Fabric Manager"));
  CHECK(xidAdvice(xidLine(1, 45) + xidLine(2, 31)) == "restart the job");
  CHECK(xidAdvice(xidLine(1, 48)) == "reset the GPU");
  CHECK(xidAdvice(xidLine(1, 48) + xidLine(1, 63)) == "drain the node, then reset the GPU");
  CHECK(xidAdvice(xidLine(1, 48) + xidLine(1, 171)) == "reset the GPU");
  const auto track =
      xidLine(1, 145, "RLW_SRC_TRACK Nonfatal XC1 i0 Link 12 (0x04098007 0x00000008)");
  CHECK(xidAdvice(track) == "restart the job");
  CHECK(xidAdvice(track + recoveryLine(2, "Node Reboot Required")) == "restart the host");
  CHECK(xidAdvice(xidLine(1, 119) + recoveryLine(2, "None")) == "reset the GPU");
}

TEST_CASE("only an Xid that needs a reset proves the node bad") {
  const auto verdict = [](int code) {
    const auto judgement = judgedNodes(Tool::Xid, {{"n0", xidLine(1, code)}});
    CHECK(gravest(judgement).node == "n0");
    return std::pair(judgement.grade, gravest(judgement).conclusive);
  };
  CHECK(verdict(13) == std::pair(Grade::Pass, false));
  CHECK(verdict(78) == std::pair(Grade::Configuration, false));
  CHECK(verdict(74) == std::pair(Grade::Hardware, false));
  CHECK(verdict(79) == std::pair(Grade::Hardware, true));
  CHECK(verdict(999) == std::pair(Grade::Unmeasured, false));
}

TEST_CASE("Xids far apart are separate incidents") {
  const auto incidents = [](const std::string& log) {
    return judged(Tool::Xid, log).metric("incidents")->value;
  };
  CHECK(incidents(xidLine(1, 119) + xidLine(400, 119)) == 1);
  CHECK(incidents(xidLine(1, 119) + xidLine(4000, 119)) == 2);
  CHECK(incidents(xidLine(1, 13) + xidLine(400, 119)) == 2);
}

TEST_CASE("a flood of harmless Xids does not hide a grave one") {
  std::string log;
  for (int at = 0; at < 2000; ++at) log += xidLine(at * 1000, 200 + at % 700);
  const auto judgement = judged(Tool::Xid, log + xidLine(3e6, 79));
  CHECK(judgement.findings.size() < 300);
  CHECK(gravest(judgement).action == "restart the host");
}

TEST_CASE("a kernel log passes only if it could be read") {
  CHECK(judged(Tool::Xid, "[    0.000000] Booting Linux\n").grade == Grade::Pass);
  CHECK(judged(Tool::Xid, "Aug  7 06:18:01 h kernel: eth0: up\n").grade == Grade::Pass);
  CHECK(judged(Tool::Xid, "dmesg: read kernel buffer failed: Operation not permitted\n").grade ==
        Grade::Unmeasured);
  CHECK(judged(Tool::Xid, "[    1.000000] NVRM: Xid (PCI:0008:01:00): 11").grade ==
        Grade::Unmeasured);
  CHECK(judged(Tool::Xid, "NVRM: Xid (0000:01:00): 79\n").grade == Grade::Hardware);
}

}  // namespace
}  // namespace rackform::testing
