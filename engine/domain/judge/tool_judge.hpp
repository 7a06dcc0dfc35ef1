#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/domain/judge.hpp"
#include "engine/domain/judge/json_sieve.hpp"
#include "engine/domain/judge/tally.hpp"

namespace rackform::judging {

/// What the judges of the field's tools share: lines, JSON documents, and a tally.
class ToolJudge : public Judge {
 public:
  enum class Reads : std::uint8_t { Lines, LinesAndJson };

  ToolJudge(Tool tool, Reads reads, const Catalog& catalog, Expectation expected);
  ~ToolJudge() override;

  void beginNode(const std::string& node) final;
  void feed(std::string_view bytes) final;
  Judgement finish() final;

 protected:
  /// As LineJudge::readLine. The lines of a JSON document do not come here.
  virtual void readLine(std::string_view line, bool whole) = 0;
  virtual void readDocument(JsonView /*document*/) {}
  /// After the last output of each node, or of a file.
  virtual void endNode() {}
  virtual void conclude() {}

  const Catalog& catalog() const { return catalog_; }
  const Expectation& expected() const { return expected_; }
  Tally& tally() { return tally_; }
  /// Empty for a file of unknown origin.
  const std::string& node() const { return node_; }
  const std::vector<std::string>& nodes() const { return nodes_; }
  /// Why some JSON of this node could not be read, such as "is cut off". Empty if all could.
  std::string_view jsonTrouble() const { return jsonTrouble_; }

  /// The expected model, or else the one that the output names. Null if it is not in the catalog.
  const GpuModel* modelOf(std::string_view shownName) const;

  /// A finding about the current node.
  void report(Grade grade, std::string text, std::string action = {});
  /// A fault that needs no second test.
  void prove(std::string text, std::string action);
  /// Reports that the node's output holds no `what`, and quotes how it began.
  void reportNothing(std::string_view what);

 private:
  class Lines;

  Tool tool_;
  const Catalog& catalog_;
  Expectation expected_;
  Tally tally_;
  std::string node_;
  std::vector<std::string> nodes_;
  std::string firstLine_;
  std::string_view jsonTrouble_;
  std::unique_ptr<Lines> lines_;
  std::unique_ptr<JsonSieve> sieve_;
};

std::unique_ptr<Judge> makeNvidiaSmiJudge(const Catalog& catalog, const Expectation& expected);
std::unique_ptr<Judge> makeDcgmJudge(const Catalog& catalog, const Expectation& expected);
std::unique_ptr<Judge> makeNcclJudge(const Catalog& catalog, const Expectation& expected);
std::unique_ptr<Judge> makeNvbandwidthJudge(const Catalog& catalog, const Expectation& expected);
std::unique_ptr<Judge> makeIbWriteBwJudge(const Catalog& catalog, const Expectation& expected);
std::unique_ptr<Judge> makePortsJudge(const Catalog& catalog, const Expectation& expected);
std::unique_ptr<Judge> makeFioJudge(const Catalog& catalog, const Expectation& expected);
std::unique_ptr<Judge> makeXidJudge(const Catalog& catalog, const Expectation& expected);

/// The RDMA interface that a line of a system log says has lost its carrier; else empty.
std::string_view lostCarrierOf(std::string_view line);
bool isKernelLine(std::string_view line);

}  // namespace rackform::judging
