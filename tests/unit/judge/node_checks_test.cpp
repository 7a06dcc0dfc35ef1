#include <doctest/doctest.h>

#include "tests/unit/judge/outputs.hpp"

namespace rackform::testing {
namespace {

const Expectation kTray{.gpuModel = "gb200", .gpusPerNode = 4, .nvlinkDomain = true};

TEST_CASE("each fault that nvidia-smi shows has its grade, and only proof is conclusive") {
  struct Case {
    const char* old;
    const char* fresh;
    Grade grade;
    bool conclusive;
  };
  for (const auto& [old, fresh, grade, conclusive] :
       std::initializer_list<Case>{{"<volatile><dram_uncorrectable>0",
                                    "<volatile><dram_uncorrectable>2", Grade::Hardware, true},
                                   {"<aggregate><dram_uncorrectable>0",
                                    "<aggregate><dram_uncorrectable>2", Grade::Pass, false},
                                   {"<volatile><dram_uncorrectable>0",
                                    "<volatile><dram_uncorrectable>nan", Grade::Unmeasured, false},
                                   {"failure>No", "failure>Yes", Grade::Hardware, true},
                                   {">None<", ">Drain and Reset<", Grade::Hardware, true},
                                   {"189471 MiB", "GPU is lost", Grade::Hardware, true},
                                   {"189471 MiB", "150000 MiB", Grade::Hardware, false},
                                   {"Not Active", "Active", Grade::Hardware, false},
                                   {"Not Active", "Unknown Error", Grade::Unmeasured, false},
                                   {"Completed", "In Progress", Grade::Hardware, false},
                                   {"0000abcd", "00000000", Grade::Configuration, false},
                                   {"Enabled", "Disabled", Grade::Configuration, false},
                                   {"NVIDIA GB200", "NVIDIA B200", Grade::Configuration, false}}) {
    INFO(std::string(fresh));
    const auto judgement =
        judgedNodes(Tool::NvidiaSmi, {{"n0", with(smiXml(), old, fresh)}}, kTray);
    CHECK(judgement.grade == grade);
    CHECK(gravest(judgement).conclusive == conclusive);
    CHECK(gravest(judgement).node == "n0");
  }
  CHECK(judged(Tool::NvidiaSmi, smiXml(), kTray).findings.empty());
  CHECK(judged(Tool::NvidiaSmi, smiXml(3), kTray).grade == Grade::Hardware);
  CHECK(judged(Tool::NvidiaSmi, smiXml(5), kTray).grade == Grade::Configuration);
  CHECK(judged(Tool::NvidiaSmi, "NVIDIA-SMI has failed because\n").grade == Grade::Configuration);
}

TEST_CASE("a tray is in its slot by either numbering") {
  const auto inSlot = [](int slot) {
    return judged(Tool::NvidiaSmi, smiXml(), {.slot = slot}).grade;
  };
  CHECK(inSlot(14) == Grade::Pass);
  CHECK(inSlot(5) == Grade::Pass);
  CHECK(inSlot(6) == Grade::Configuration);
}

TEST_CASE("the nodes outside the common NVLink domain are named") {
  const auto odd = with(smiXml(), ">7<", ">8<");
  const auto three =
      judgedNodes(Tool::NvidiaSmi, {{"a", smiXml()}, {"b", odd}, {"c", smiXml()}}, kTray);
  REQUIRE(three.findings.size() == 1);
  CHECK(three.grade == Grade::Configuration);
  CHECK(three.findings[0].node == "b");
  const auto two = judgedNodes(Tool::NvidiaSmi, {{"a", smiXml()}, {"b", odd}}, kTray);
  CHECK(two.grade == Grade::Configuration);
  CHECK(gravest(two).node.empty());
  CHECK(judgedNodes(Tool::NvidiaSmi, {{"a", smiXml()}, {"b", odd}}).grade == Grade::Pass);
}

TEST_CASE("a query's rows are judged by the columns that it has") {
  const std::string csv =
      "index, remapped_rows.pending, temperature.gpu\n0, No, 40\n1, No, 41\n0, No, 55\n";
  const auto good = judged(Tool::NvidiaSmi, csv, {.gpusPerNode = 2});
  CHECK(good.grade == Grade::Pass);
  CHECK(good.metric("hottestCelsius")->value == 55);
  CHECK(judged(Tool::NvidiaSmi, with(csv, "1, No", "1, Yes")).reason() ==
        "GPU 1: a row remap is pending");
  CHECK(judged(Tool::NvidiaSmi, "name, temperature.gpu\nNVIDIA GB200, 40\n").grade ==
        Grade::Unmeasured);
}

TEST_CASE("NVLinks are counted and timed") {
  CHECK(judged(Tool::NvidiaSmi, nvlinkText(), kTray).grade == Grade::Pass);
  for (const char* bad : {"Link 5: <inactive>", "Link 5: 26.562 GB/s", ""}) {
    const auto judgement =
        judged(Tool::NvidiaSmi, with(nvlinkText(), "Link 5: 53.125 GB/s", bad), kTray);
    CHECK(judgement.grade == Grade::Hardware);
    CHECK_FALSE(gravest(judgement).conclusive);
  }
  CHECK(judged(Tool::NvidiaSmi, nvlinkText(3), kTray).grade == Grade::Hardware);
  const std::string list = "GPU 0: NVIDIA GB200 (UUID: GPU-0)\nGPU 1: NVIDIA GB200 (UUID: GPU-1)\n";
  CHECK(judged(Tool::NvidiaSmi, list).grade == Grade::Unmeasured);
}

TEST_CASE("DCGM's severity tells a setting from a fault") {
  const auto failed = [](int severity) {
    return judged(Tool::Dcgmi,
                  dcgmJson(R"("status": "Fail", "warnings": [{"warning": "w", "error_severity": )" +
                           std::to_string(severity) + "}]"));
  };
  CHECK(failed(5).grade == Grade::Configuration);
  CHECK(failed(1).grade == Grade::Hardware);
  CHECK_FALSE(gravest(failed(1)).conclusive);
  CHECK(gravest(failed(2)).conclusive);
  CHECK(gravest(failed(6)).action == "reset the GPU");
  const auto grade = [](const std::string& text) { return judged(Tool::Dcgmi, text).grade; };
  CHECK(grade(dcgmJson()) == Grade::Pass);
  CHECK(grade(dcgmJson(R"("status": "Skip")")) == Grade::Unmeasured);
  CHECK(grade(dcgmJson(R"("status": "Fail", "warnings": "as in 3.1")")) == Grade::Hardware);
  CHECK(grade(with(dcgmJson(), R"({"status": "Pass"})", R"({"status": "Fail"})")) ==
        Grade::Hardware);
  CHECK(grade(R"({"DCGM Diagnostic": {"runtime_error": "busy"}})") == Grade::Configuration);
  CHECK(grade(R"({"iterations": [)" + dcgmJson() + R"(, null], "result": "Fail"})") ==
        Grade::Unmeasured);
  CHECK(judged(Tool::Dcgmi, dcgmJson(), kTray).grade == Grade::Unmeasured);
}

TEST_CASE("nvbandwidth is judged by its lowest cell, whatever the sum") {
  const auto good = judged(Tool::Nvbandwidth, "a warning\n" + nvbandwidthJson());
  CHECK(good.grade == Grade::Pass);
  CHECK(good.headline == "peerCopyGBps");
  CHECK(good.metric("peerCopyGBps")->floor == 576);
  const auto slow = judged(Tool::Nvbandwidth, nvbandwidthJson("400"));
  CHECK(slow.grade == Grade::Hardware);
  CHECK(mentions(slow, "row 1, column 0"));
  CHECK(judged(Tool::Nvbandwidth, nvbandwidthJson("400"), {.minimum = 300}).grade == Grade::Pass);
  CHECK(judged(Tool::Nvbandwidth, nvbandwidthJson("nan")).grade == Grade::Unmeasured);
  CHECK(judged(Tool::Nvbandwidth, with(nvbandwidthJson(), "Passed", "Waived")).grade ==
        Grade::Unmeasured);
  CHECK(judged(Tool::Nvbandwidth, " Invalid value when checking the pattern at <0x1>\n").grade ==
        Grade::Hardware);
}

TEST_CASE("nvbandwidth does not pass the GPUs and pairs that it left out") {
  const auto reason = [](const std::string& text, const Expectation& expected = {}) {
    const auto judgement = judged(Tool::Nvbandwidth, text, expected);
    CHECK(judgement.grade == Grade::Unmeasured);
    return judgement.reason();
  };
  CHECK(reason(nvbandwidthJson("N/A")).ends_with("left out the pair in row 1, column 0"));
  const auto two = with(nvbandwidthJson(), R"(["0: NVIDIA)", R"(["1: NVIDIA GB200", "0: NVIDIA)");
  CHECK(judged(Tool::Nvbandwidth, two, {.gpusPerNode = 2}).grade == Grade::Pass);
  CHECK(reason(two, {.gpusPerNode = 4}) == "only 2 of 4 GPUs were tested");
  CHECK(reason(with(two, R"(read_ce", "status": "Passed)", R"(read_ce", "status": "Waived)")) ==
        "the copies between GPUs were waived");
  CHECK(
      reason("memcpy CE GPU(row) -> GPU(column) bandwidth (GB/s)\n 0 1\n 0 N/A N/A\n 1 768.00 N/A\n"
             "SUM device_to_device_memcpy_read_ce 768.00\n")
          .ends_with("row 0, column 1"));
}

TEST_CASE("a rack's GPUs in a file must share an NVLink domain, though none is declared") {
  const auto whole = smiXml();
  const auto good = judged(Tool::NvidiaSmi, whole);
  CHECK(good.grade == Grade::Pass);
  CHECK(mentions(good, "that no GPU is missing"));
  CHECK(judged(Tool::NvidiaSmi, with(whole, "0000abcd", "00000000")).grade == Grade::Configuration);
  auto apart = whole;
  apart.replace(apart.find("<cliqueId>7"), 11, "<cliqueId>8");
  CHECK(judged(Tool::NvidiaSmi, apart).grade == Grade::Configuration);
  CHECK(judged(Tool::NvidiaSmi, whole + with(whole, "abcd", "dcba")).grade == Grade::Pass);
}

TEST_CASE("ib_write_bw is judged by its slowest port, and every port must be measured") {
  const Expectation expected{.nodes = 2, .portsPerNode = 2, .portGbps = 400};
  const auto both = ibWriteText("mlx5_0") + ibWriteText("mlx5_1", "371.50");
  const auto pair = [&](const std::string& second) {
    return judgedNodes(Tool::IbWriteBw, {{"a", both}, {"b", second}}, expected);
  };
  CHECK(pair(both).grade == Grade::Pass);
  CHECK(pair(both).metric("bandwidthGbps")->value == 371.5);
  const auto slow = pair(with(both, "371.50", "190.00"));
  CHECK(slow.reason() == "mlx5_1 of b reached 190 Gb/s, under the floor of 360");
  CHECK(gravest(slow).node.empty());
  const auto first = ibWriteText("mlx5_0");
  const auto begun = first + "# rackform: device mlx5_1\n";
  const std::string failed = "# rackform: device mlx5_1 failed: ";
  CHECK(pair(first).grade == Grade::Unmeasured);
  CHECK(pair(begun).grade == Grade::Unmeasured);
  CHECK(pair(begun + failed + "Failed to modify QP\n").grade == Grade::Configuration);
  CHECK(pair(begun + " Completion with error at client\n" + failed + "x\n").grade ==
        Grade::Hardware);
  CHECK(judged(Tool::IbWriteBw, both, {.ports = {"mlx5_0", "mlx5_2"}}).grade == Grade::Unmeasured);
}

TEST_CASE("only the ports that are in use must be up") {
  const auto up = ibstatPort("mlx5_0") + ibstatPort("mlx5_1");
  const auto grade = [&](const std::string& third, const Expectation& expected) {
    return judged(Tool::Ibstat, up + third, expected).grade;
  };
  const auto polling = ibstatPort("mlx5_2", "Down", "Polling", 40);
  const auto disabled = ibstatPort("mlx5_2", "Down", "Disabled", 40);
  const Expectation three{.portsPerNode = 3, .portGbps = 400};
  CHECK(grade(disabled, {}) == Grade::Pass);
  CHECK(grade(polling, {}) == Grade::Hardware);
  CHECK(grade(polling, {.portsPerNode = 2}) == Grade::Pass);
  CHECK(grade(polling, {.ports = {"mlx5_0"}}) == Grade::Pass);
  CHECK(grade(disabled, {.ports = {"mlx5_2"}}) == Grade::Hardware);
  CHECK(grade("", {.ports = {"mlx5_0", "mlx5_2"}}) == Grade::Hardware);
  CHECK(grade("", {.ports = {"ibp0"}}) == Grade::Configuration);
  CHECK(grade(ibstatPort("mlx5_2"), three) == Grade::Pass);
  CHECK(grade(disabled, three) == Grade::Hardware);
  CHECK(grade(ibstatPort("mlx5_2", "Active", "LinkUp", 200), three) == Grade::Hardware);
  CHECK(grade(ibstatPort("mlx5_2", "Initializing"), three) == Grade::Configuration);
  CHECK(grade("", {.portsPerNode = 1, .portGbps = 800}) == Grade::Configuration);
}

TEST_CASE("five lost carriers count only within a day") {
  std::string burst;
  std::string week;
  for (const char day : {'1', '2', '3', '4', '5'}) {
    burst += std::string("Aug 17 06:18:0") + day + " h systemd-networkd[1]: ib0: Lost carrier\n";
    week += std::string("Aug 1") + day + " 06:18:01 h systemd-networkd[1]: ib0: Lost carrier\n";
  }
  CHECK(judged(Tool::Ibstat, burst).grade == Grade::Hardware);
  CHECK(judged(Tool::Ibstat, week).grade == Grade::Pass);
  CHECK(judged(Tool::Ibstat, with(burst, "ib0", "veth0")).grade == Grade::Pass);
}

TEST_CASE("fio's errors are the disk's or the job's") {
  CHECK(judged(Tool::Fio, fioJson()).metric("bandwidthMBps")->value == doctest::Approx(4194.304));
  CHECK(judged(Tool::Fio, fioJson()).grade == Grade::Pass);
  CHECK(judged(Tool::Fio, fioJson(), {.minimum = 5000}).grade == Grade::Hardware);
  CHECK(judged(Tool::Fio, fioJson(0, 10'240)).grade == Grade::Hardware);
  CHECK(judged(Tool::Fio, fioJson(0, 0)).grade == Grade::Unmeasured);
  CHECK(judged(Tool::Fio, fioJson(EIO)).grade == Grade::Hardware);
  CHECK(judged(Tool::Fio, fioJson(ENOSPC)).grade == Grade::Configuration);
}

TEST_CASE("no tool passes without output, or for a node that is silent") {
  for (const auto& name : toolNames()) {
    const Tool tool = *toolNamed(name);
    CHECK(nameOf(tool) == name);
    CHECK(judged(tool, "").grade == Grade::Unmeasured);
    CHECK(judged(tool, "sh: 1: " + name + ": not found\n").grade == Grade::Unmeasured);
  }
  const std::vector<std::pair<Tool, std::string>> healthy{
      {Tool::NvidiaSmi, smiXml()},
      {Tool::Dcgmi, dcgmJson()},
      {Tool::Nvbandwidth, nvbandwidthJson()},
      {Tool::IbWriteBw, ibWriteText("p")},
      {Tool::Ibstat, ibstatPort("p")},
      {Tool::Fio, fioJson()},
      {Tool::Xid, "[    0.000000] Booting Linux\n"}};
  for (const auto& [tool, output] : healthy) {
    const auto judgement = judgedNodes(tool, {{"a", output}, {"b", ""}, {"c", output}});
    CHECK(judgement.grade == Grade::Unmeasured);
    CHECK(gravest(judgement).node == "b");
  }
}

}  // namespace
}  // namespace rackform::testing
