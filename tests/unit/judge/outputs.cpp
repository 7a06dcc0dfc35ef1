#include "tests/unit/judge/outputs.hpp"

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "engine/base/files.hpp"
#include "engine/kinds/load_site.hpp"

namespace rackform::testing {
namespace {

std::filesystem::path capturesFolder() {
  return std::filesystem::path(RACKFORM_SOURCE_DIR) / "../shared/data/validation";
}

bool haveCaptures() {
  if (std::filesystem::exists(capturesFolder())) return true;
  fmt::print("SKIP: needs the captures in ../shared/data/validation\n");
  return false;
}

}  // namespace

const Catalog& builtInCatalog() {
  static const Catalog catalog = loadBuiltIns().catalog;
  return catalog;
}

Judgement judged(Tool tool, const std::string& output, const Expectation& expected) {
  const auto judge = makeJudge(tool, builtInCatalog(), expected);
  judge->feed(output);
  return judge->finish();
}

Judgement judgedNodes(Tool tool, const NodeOutputs& outputs, const Expectation& expected) {
  const auto judge = makeJudge(tool, builtInCatalog(), expected);
  for (const auto& [node, output] : outputs) {
    judge->beginNode(node);
    judge->feed(output);
  }
  return judge->finish();
}

std::string described(const Judgement& judgement) {
  auto text =
      fmt::format("{} {} {}\n", judgement.tool, nameOf(judgement.grade), judgement.headline);
  for (const auto& finding : judgement.findings) {
    text += fmt::format("{} {} {} {} {}\n", nameOf(finding.grade), finding.node, finding.text,
                        finding.action, finding.conclusive);
  }
  for (const auto& metric : judgement.metrics) {
    text += fmt::format("{}={} {} {}\n", metric.name, metric.value, metric.floor.value_or(0),
                        metric.basis);
  }
  for (const auto& [name, value] : judgement.facts) text += fmt::format("{}: {}\n", name, value);
  return text + fmt::format("{}", fmt::join(judgement.notTested, "\n"));
}

bool mentions(const Judgement& judgement, const std::string& text) {
  return described(judgement).find(text) != std::string::npos;
}

Finding gravest(const Judgement& judgement) {
  const auto found = std::ranges::find(judgement.findings, judgement.grade, &Finding::grade);
  return found == judgement.findings.end() ? Finding{} : *found;
}

std::string with(std::string text, const std::string& old, const std::string& fresh) {
  REQUIRE_MESSAGE(text.find(old) != std::string::npos, old);
  for (auto at = text.find(old); at != std::string::npos; at = text.find(old, at + fresh.size())) {
    text.replace(at, old.size(), fresh);
  }
  return text;
}

std::string capture(const std::string& name) {
  return haveCaptures() ? readFile(capturesFolder() / name, 1U << 20U) : "";
}

std::vector<std::string> capturesIn(const std::string& folder) {
  std::vector<std::string> names;
  if (!std::filesystem::exists(capturesFolder())) return names;
  for (const auto& entry : std::filesystem::directory_iterator(capturesFolder() / folder)) {
    names.push_back(folder + "/" + entry.path().filename().string());
  }
  std::ranges::sort(names);
  return names;
}

std::string ncclText(const NcclShape& shape) {
  auto text = fmt::format(
      "# Collective test starting: {}\n# nThread 1 nGpus 1 minBytes {} maxBytes {} step: 2(factor) "
      "warmup iters: 1 iters: 20 agg iters: 1 validation: 1 graph: 0\n#\n# Using devices\n",
      shape.program, shape.maxBytes / 8, shape.maxBytes);
  for (int rank = 0; rank < shape.gpus; ++rank) {
    text += fmt::format("#  Rank {:2} Group  0 Pid 7 on n{} device {} [0008:06:00] {}\n", rank,
                        rank / shape.gpusPerNode, rank % shape.gpusPerNode, shape.gpu);
  }
  text +=
      "#  size  count  type  redop  root  time   algbw   busbw #wrong  time   algbw   busbw "
      "#wrong\n";
  const bool reduces = shape.program == "all_reduce_perf";
  const double ratio = (reduces ? 2.0 : 1.0) * (shape.gpus - 1) / shape.gpus;
  for (int part = 8; part >= 1; part /= 2) {
    const double busbw = shape.busbw * (1 - 0.02 * (part - 1));
    const auto half = fmt::format("{:.0f}  {:.2f}  {:.2f}", 1e4 / part, busbw / ratio, busbw);
    text += fmt::format("  {}  {}  float  {}  -1  {}  0  {}  {}\n", shape.maxBytes / part,
                        shape.maxBytes / part / 4, reduces ? "sum" : "none", half, half,
                        reduces ? "0" : "N/A");
  }
  return text + "# Out of bounds values : 0 OK\n# Avg bus bandwidth    : 12.5\n#\n";
}

std::string ncclJson(const std::string& busbw, const std::string& wrong) {
  std::string devices;
  for (int rank = 0; rank < 4; ++rank) {
    devices +=
        fmt::format(R"({}{{"rank":{},"group":0,"hostname":"n0","device_info":"NVIDIA GB300"}})",
                    rank == 0 ? "" : ",", rank);
  }
  const auto half =
      fmt::format(R"({{"time":18804.1,"alg_bw":456.8,"bus_bw":{},"nwrong":{}}})", busbw, wrong);
  return R"({"version":1,"args":["/opt/all_reduce_perf","-e","8G"],)"
         R"("env":["TOKEN=hunter2 Permission denied"],"nccl_version":22807,"config":{"devices":[)" +
         devices +
         R"(]},"results":[{"size":8589934592,"type":"float","redop":"sum","root":"    -1",)" +
         R"("out_of_place":)" + half + R"(,"in_place":)" + half +
         R"(}],"out_of_bounds":{"count":0,"okay":"true"},)"
         R"("average_bus_bandwidth":{"bandwidth":600.1,"okay":"unchecked"},"errors":[]})";
}

std::string smiXml(int gpus) {
  auto text = fmt::format(
      "<?xml version=\"1.0\" ?>\n<nvidia_smi_log>\n<driver_version>580.1"
      "</driver_version>\n<attached_gpus>{}</attached_gpus>\n",
      gpus);
  for (int gpu = 0; gpu < gpus; ++gpu) {
    text += R"(<gpu id="0">
  <product_name>NVIDIA GB200</product_name>
  <platformInfo><slot_number>14</slot_number><tray_index>4</tray_index></platformInfo>
  <gpu_recovery_action>None</gpu_recovery_action>
  <clocks_event_reasons>
    <clocks_event_reason_hw_thermal_slowdown>Not Active</clocks_event_reason_hw_thermal_slowdown>
  </clocks_event_reasons>
  <fb_memory_usage><total>189471 MiB</total></fb_memory_usage>
  <ecc_mode><current_ecc>Enabled</current_ecc></ecc_mode>
  <ecc_errors>
    <volatile><dram_uncorrectable>0</dram_uncorrectable></volatile>
    <aggregate><dram_uncorrectable>0</dram_uncorrectable></aggregate>
  </ecc_errors>
  <remapped_rows><remapped_row_failure>No</remapped_row_failure></remapped_rows>
  <fabric>
    <state>Completed</state><status>Success</status>
    <cliqueId>7</cliqueId><clusterUuid>0000abcd-0000</clusterUuid>
  </fabric>
</gpu>
)";
  }
  return text + "</nvidia_smi_log>\n";
}

std::string nvlinkText(int gpus) {
  std::string text;
  for (int gpu = 0; gpu < gpus; ++gpu) {
    text += fmt::format("GPU {}: NVIDIA GB200 (UUID: GPU-{})\n", gpu, gpu);
    for (int link = 0; link < 18; ++link) text += fmt::format("\t Link {}: 53.125 GB/s\n", link);
  }
  return text;
}

std::string dcgmJson(const std::string& memoryResult) {
  return R"({
  "DCGM Diagnostic": {"test_categories": [{"category": "Hardware", "tests": [
    {"name": "memory", "results": [{"entity_group": "GPU", "entity_id": 2, )" +
         memoryResult + R"(}], "test_summary": {"status": "Pass"}}]}]},
  "entity_groups": [{"entity_group": "GPU", "entities": [{"entity_id": 2}]}],
  "metadata": {"version": "4.5.2"}
}
)";
}

std::string nvbandwidthJson(const std::string& peerCell) {
  return R"json({
  "nvbandwidth": {"GPU Device list": ["0: NVIDIA GB200 (00000008:01:00)"], "testcases": [
    {"name": "host_to_device_memcpy_ce", "status": "Passed", "sum": 400.5,
     "bandwidth_matrix": [["200.2", "200.3"]]},
    {"name": "device_to_device_memcpy_read_ce", "status": "Passed", "sum": 1536,
     "bandwidth_matrix": [["N/A", "768.4"], [")json" +
         peerCell + R"(", "N/A"]]}]}
}
)";
}

std::string ibWriteText(const std::string& device, const std::string& gbps) {
  return fmt::format(
      "# rackform: device {0}\n  RDMA_Write BW Test\n Dual-port : OFF\t\tDevice : {0}\n"
      " #bytes  #iterations  BW peak[Gb/sec]  BW average[Gb/sec]  MsgRate[Mpps]\n"
      " 65536   4000000      0.00             {1}  \t\t 0.740000\n------\n",
      device, gbps);
}

std::string ibstatPort(const std::string& device, const std::string& state,
                       const std::string& physical, int gbps) {
  return fmt::format(
      "CA '{}'\n\tNumber of ports: 1\n\tPort 1:\n\t\tState: {}\n\t\tPhysical state: {}\n"
      "\t\tRate: {}\n\t\tPort GUID: 0x1\n\t\tLink layer: InfiniBand\n",
      device, state, physical, gbps);
}

std::string fioJson(int error, int kibPerSecond) {
  const auto way = fmt::format(R"({{"bw": {}, "iops": {}}})", kibPerSecond, kibPerSecond / 1024.0);
  return fmt::format(
      "{{\n  \"fio version\": \"fio-3.33\",\n"
      "  \"jobs\": [{{\"jobname\": \"j\", \"error\": {0}, \"read\": {1}, \"write\": {1}}}]\n}}\n",
      error, way);
}

std::string xidLine(double seconds, int code, const std::string& text) {
  return fmt::format("[{:12.6f}] NVRM: Xid (PCI:0008:01:00): {}, {}\n", seconds, code, text);
}

}  // namespace rackform::testing
