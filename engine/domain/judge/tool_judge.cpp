#include "engine/domain/judge/tool_judge.hpp"

#include <fmt/format.h>

#include "engine/domain/judge/scan.hpp"
#include "engine/domain/line_judge.hpp"

namespace rackform::judging {

class ToolJudge::Lines final : public LineJudge {
 public:
  explicit Lines(ToolJudge& owner) : owner_(owner) {}

 private:
  void readLine(std::string_view line, bool whole) override {
    if (owner_.firstLine_.empty()) owner_.firstLine_ = excerpt(line);
    owner_.readLine(line, whole);
  }
  void endNode() override {
    if (owner_.sieve_) owner_.sieve_->end();
    owner_.endNode();
  }
  Judgement conclude() override { return {}; }

  ToolJudge& owner_;
};

ToolJudge::ToolJudge(Tool tool, Reads reads, const Catalog& catalog, Expectation expected)
    : tool_(tool),
      catalog_(catalog),
      expected_(std::move(expected)),
      lines_(std::make_unique<Lines>(*this)) {
  if (reads == Reads::Lines) return;
  sieve_ = std::make_unique<JsonSieve>(
      JsonSieve::Sinks{.text = [this](std::string_view text) { lines_->feed(text); },
                       .document = [this](JsonView document) { readDocument(document); },
                       .broken = [this](std::string_view why) { jsonTrouble_ = why; }});
}

ToolJudge::~ToolJudge() = default;

void ToolJudge::beginNode(const std::string& node) {
  lines_->beginNode(node);
  node_ = node;
  nodes_.push_back(node);
  firstLine_.clear();
  jsonTrouble_ = {};
}

void ToolJudge::feed(std::string_view bytes) {
  if (sieve_) {
    sieve_->feed(bytes);
  } else {
    lines_->feed(bytes);
  }
}

Judgement ToolJudge::finish() {
  lines_->finish();
  conclude();
  auto judgement = tally_.take();
  judgement.tool = nameOf(tool_);
  return judgement;
}

const GpuModel* ToolJudge::modelOf(std::string_view shownName) const {
  return catalog_.findGpu(expected_.gpuModel.empty() ? shownName : expected_.gpuModel);
}

void ToolJudge::report(Grade grade, std::string text, std::string action) {
  tally_.add({grade, std::move(text), node_, std::move(action)});
}

void ToolJudge::prove(std::string text, std::string action) {
  tally_.add({Grade::Hardware, std::move(text), node_, std::move(action), true});
}

void ToolJudge::reportNothing(std::string_view what) {
  if (!jsonTrouble_.empty()) {
    report(Grade::Unmeasured, fmt::format("the JSON {}", jsonTrouble_));
  } else if (firstLine_.empty()) {
    report(Grade::Unmeasured, fmt::format("the output holds no {}", what));
  } else {
    report(Grade::Unmeasured,
           fmt::format("the output holds no {}; it begins: {}", what, firstLine_));
  }
}

}  // namespace rackform::judging
