#pragma once

#include <stdexcept>
#include <string>
#include <vector>

namespace rackform {

/// A failure whose message is fit to show to the operator.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Lines and columns count from 1; line 0 stands for the file as a whole.
struct SourcePosition {
  std::string file;
  int line = 0;
  int column = 0;

  std::string text() const;
  bool operator==(const SourcePosition&) const = default;
};

struct Diagnostic {
  SourcePosition position;
  std::string message;

  bool operator==(const Diagnostic&) const = default;
};

/// Every mistake that one pass over the operator's files found.
class InvalidInput : public Error {
 public:
  explicit InvalidInput(std::vector<Diagnostic> diagnostics);
  const std::vector<Diagnostic>& diagnostics() const { return diagnostics_; }

 private:
  std::vector<Diagnostic> diagnostics_;
};

/// "what: " followed by the system's words for the current errno.
Error systemError(const std::string& what);

}  // namespace rackform
