#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "engine/domain/judge.hpp"

namespace rackform {

/// A judge of output that is read line by line.
class LineJudge : public Judge {
 public:
  static constexpr std::size_t kLongestLine = std::size_t{256} << 10U;

  void beginNode(const std::string& node) final;
  void feed(std::string_view bytes) final;
  Judgement finish() final;

 protected:
  /// Without its line ending, and cut at kLongestLine. `whole` is false if the output ended within
  /// it, so that a number at its end may have lost digits.
  virtual void readLine(std::string_view line, bool whole) = 0;
  /// After the last line of each node, or of a file.
  virtual void endNode() {}
  virtual Judgement conclude() = 0;

  /// Empty for a file of unknown origin.
  const std::string& node() const { return node_; }

 private:
  void endOutput();

  std::string node_;
  std::string partial_;
  bool begun_ = false;
};

}  // namespace rackform
