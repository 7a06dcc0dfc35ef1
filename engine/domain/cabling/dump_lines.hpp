#pragma once

// Reading the diagnostic tools' text, in which blanks may be tabs, spaces or lost.

#include <string_view>

#include "engine/domain/cabling/seen.hpp"

namespace rackform::cabling::dumps {

/// One line. A read that fails gives nothing, and the cursor stays failed.
class Cursor {
 public:
  explicit Cursor(std::string_view line) : rest_(line) {}

  /// Takes `word` if it is next.
  bool skip(std::string_view word);
  void expect(std::string_view word) { failed_ = !skip(word) || failed_; }
  int number();
  Guid hex();
  /// Up to the next blank.
  std::string_view word();
  /// These take `end` too, and give what is before it.
  std::string_view until(std::string_view end) { return takeTo(rest_.find(end), end); }
  std::string_view untilLast(std::string_view end) { return takeTo(rest_.rfind(end), end); }

  std::string_view rest() const { return rest_; }
  bool ok() const { return !failed_; }

 private:
  void skipBlanks();
  std::string_view takeTo(std::size_t at, std::string_view end);

  std::string_view rest_;
  bool failed_ = false;
};

/// The lines that are not blank, trimmed.
class Lines {
 public:
  explicit Lines(std::string_view text) : rest_(text) {}

  bool next();
  std::string_view line() const { return line_; }
  int number() const { return number_; }
  /// Throws the Error for a line that begins as the tool's do, and does not end so.
  [[noreturn]] void refuse() const;

 private:
  std::string_view rest_;
  std::string_view line_;
  int number_ = 0;
};

// Each reader has a test of whether a line is of its format. Other lines, such as a banner or a
// warning, are passed over. They throw Error without the dump's name.

bool isTopologyLine(std::string_view line);
Seen readTopology(std::string_view text);

bool isPortsLine(std::string_view line);
Seen readPorts(std::string_view text);

bool isLinkInfoLine(std::string_view line);
Seen readLinkInfo(std::string_view text);

}  // namespace rackform::cabling::dumps
