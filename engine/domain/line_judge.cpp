#include "engine/domain/line_judge.hpp"

namespace rackform {

void LineJudge::beginNode(const std::string& node) {
  if (begun_) endOutput();
  begun_ = true;
  node_ = node;
}

void LineJudge::feed(std::string_view bytes) {
  begun_ = true;
  for (auto end = bytes.find('\n'); end != std::string_view::npos; end = bytes.find('\n')) {
    auto line = bytes.substr(0, std::min(end, kLongestLine - partial_.size()));
    if (!partial_.empty()) line = partial_.append(line);
    if (line.ends_with('\r')) line.remove_suffix(1);
    readLine(line, true);
    partial_.clear();
    bytes.remove_prefix(end + 1);
  }
  partial_.append(bytes.substr(0, kLongestLine - partial_.size()));
}

Judgement LineJudge::finish() {
  endOutput();
  return conclude();
}

void LineJudge::endOutput() {
  if (!partial_.empty()) readLine(partial_, false);
  partial_.clear();
  endNode();
}

}  // namespace rackform
