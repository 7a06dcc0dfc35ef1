#pragma once

// Synthetic outputs in the tools' formats, and the real ones where they are at hand.

#include <string>
#include <utility>
#include <vector>

#include "engine/domain/judge.hpp"

namespace rackform::testing {

const Catalog& builtInCatalog();

Judgement judged(Tool tool, const std::string& output, const Expectation& expected = {});
using NodeOutputs = std::vector<std::pair<std::string, std::string>>;
Judgement judgedNodes(Tool tool, const NodeOutputs& outputs, const Expectation& expected = {});

/// Everything in a judgement, for comparing and for searching.
std::string described(const Judgement& judgement);
bool mentions(const Judgement& judgement, const std::string& text);
/// The first of its gravest findings.
Finding gravest(const Judgement& judgement);
/// Replaces every `old`, which must be there.
std::string with(std::string text, const std::string& old, const std::string& fresh);

/// A file of ../shared/data/validation. Empty, after a SKIP line, if that folder is absent.
std::string capture(const std::string& name);
/// Those of one of its folders, by name.
std::vector<std::string> capturesIn(const std::string& folder);

struct NcclShape {
  int gpus = 72;
  double busbw = 930;  // At the largest size.
  std::string program = "all_reduce_perf";
  std::string gpu = "NVIDIA GB300";
  int gpusPerNode = 4;
  long long maxBytes = 8LL << 30;
};
std::string ncclText(const NcclShape& shape);
std::string ncclJson(const std::string& busbw = "685.2", const std::string& wrong = "0.000000");
std::string smiXml(int gpus = 4);
std::string nvlinkText(int gpus = 4);
std::string dcgmJson(const std::string& memoryResult = R"("status": "Pass")");
std::string nvbandwidthJson(const std::string& peerCell = "768.1");
std::string ibWriteText(const std::string& device, const std::string& gbps = "388.20");
std::string ibstatPort(const std::string& device, const std::string& state = "Active",
                       const std::string& physical = "LinkUp", int gbps = 400);
std::string fioJson(int error = 0, int kibPerSecond = 2'048'000);
std::string xidLine(double seconds, int code, const std::string& text = "pid=7, name=x, text");

}  // namespace rackform::testing
