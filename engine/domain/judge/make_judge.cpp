#include "engine/domain/line_judge.hpp"

namespace rackform {
namespace {

class UnreadJudge final : public LineJudge {
 public:
  explicit UnreadJudge(Tool tool) : tool_(tool) {}

 private:
  void readLine(std::string_view /*line*/, bool /*whole*/) override {}
  Judgement conclude() override { return {.tool = std::string(nameOf(tool_))}; }

  Tool tool_;
};

}  // namespace

std::unique_ptr<Judge> makeJudge(Tool tool, const Catalog& /*catalog*/,
                                 const Expectation& /*expected*/) {
  return std::make_unique<UnreadJudge>(tool);
}

}  // namespace rackform
